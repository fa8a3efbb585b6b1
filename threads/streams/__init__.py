"""Streams: their tables, the store, live readers, and the Durable Streams protocol."""
