"""For any ASGI server: `uvicorn vendostore.standalone.asgi:application`."""

import os

import django
from django.conf import ENVIRONMENT_VARIABLE

os.environ.setdefault(ENVIRONMENT_VARIABLE, "vendostore.standalone.settings")
django.setup()

from vendostore.standalone.server import build_application  # noqa: E402  # needs the models

application = build_application()
