import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django_application = get_asgi_application()

from vendostore.core.asgi import wrap  # noqa: E402  # needs the models

application = wrap(django_application)
