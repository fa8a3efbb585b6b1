"""The `vendostore` command: Django's management commands on the ready-made settings."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE
from django.core import management
from django.core.exceptions import ImproperlyConfigured

from vendostore.contract.errors import VendostoreError

_NEEDS_TABLES = ("vendostore", "threads", "knowledge", "elicitation", "django.contrib.auth")


def main(settings_module: str = "vendostore.standalone.settings") -> None:
    os.environ.setdefault(ENVIRONMENT_VARIABLE, settings_module)
    try:
        django.setup()
        with _database_ready(sys.argv[1:]):
            management.execute_from_command_line()
    except (ImproperlyConfigured, VendostoreError) as error:
        sys.exit(f"vendostore: {error}")


def _database_ready(arguments: list[str]) -> AbstractContextManager[None]:
    """So that `create_key` works before the first `serve`. A host project migrates by itself."""
    if not arguments or {"-h", "--help"} & set(arguments) or not apps.is_installed("vendostore.standalone"):
        return nullcontext()
    from vendostore.standalone.migrating import alone_in_steps, prepare_database

    if arguments[0] == "migrate":
        return alone_in_steps()
    if management.get_commands().get(arguments[0], "").startswith(_NEEDS_TABLES):
        prepare_database(upgrade=arguments[0] == "serve")
    return nullcontext()
