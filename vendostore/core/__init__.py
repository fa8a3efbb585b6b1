"""The Django app that the domains share: keys, sessions, revisions and REST plumbing."""
