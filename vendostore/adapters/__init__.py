"""Adapters for agent frameworks. Each needs its extra, and works over `open()` and `connect()`."""
