"""The ready-made server and library set-up, for those who have no Django project of their own."""
