"""Telling others about questions: notifiers, their outbox, and the courier that empties it."""
