"""The pages on which logged-in users answer questions."""
