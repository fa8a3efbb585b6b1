import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

from vendostore.standalone.asgi import application

__all__ = ["application"]
