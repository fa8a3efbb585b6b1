"""Checkpoints: the saved steps of a graph, kept beside its thread."""
