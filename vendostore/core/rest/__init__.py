"""REST plumbing: what lets a viewset's method be one call to a store."""
