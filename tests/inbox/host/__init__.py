"""Someone else's Django project, with the inbox in it."""
