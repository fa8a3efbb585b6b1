"""Transcripts: a row per message, ordered by seq and edited by revision."""
