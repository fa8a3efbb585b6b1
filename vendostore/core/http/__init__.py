"""Serving over HTTP: REST, the MCP mount, lanes, CORS, probes and metrics."""
