"""Ranking a corpus, in a worker's mirror or in the database."""
