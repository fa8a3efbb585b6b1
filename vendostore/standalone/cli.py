"""The `vendostore` command: Django's management commands on the ready-made settings."""

import os
import sys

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
        if _needs_tables(sys.argv[1:]):
            from vendostore.standalone.migrating import migrate_if_needed

            migrate_if_needed()
        management.execute_from_command_line()
    except (ImproperlyConfigured, VendostoreError) as error:
        sys.exit(f"vendostore: {error}")


def _needs_tables(arguments: list[str]) -> bool:
    """So that `create_key` works before the first `serve`. A host project migrates by itself."""
    if not arguments or {"-h", "--help"} & set(arguments) or not apps.is_installed("vendostore.standalone"):
        return False
    return management.get_commands().get(arguments[0], "").startswith(_NEEDS_TABLES)
