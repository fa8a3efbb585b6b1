"""Measurements through the public interfaces. `make bench` runs them; docs/performance.md has the results."""
