"""The embedders that come with vendostore, and the pool on which any embedder runs."""
