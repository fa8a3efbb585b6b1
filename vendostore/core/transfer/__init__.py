"""Exporting a subject as JSON Lines, and importing it again."""
