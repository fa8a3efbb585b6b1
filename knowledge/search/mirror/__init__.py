"""A worker's copy of the corpora that it searches, checked against the database in every search."""
