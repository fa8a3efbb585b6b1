"""Waiting for news: the hub, the relay between processes, the socket, and stopping."""
