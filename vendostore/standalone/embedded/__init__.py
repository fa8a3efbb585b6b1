"""PostgreSQL and Redis that install, start and stop themselves. Importing this starts nothing."""
