"""The HTTP client: the methods, values and errors of the in-process store, with no Django."""
