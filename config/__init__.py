"""The Django project of a checkout. It is not in the wheel."""
