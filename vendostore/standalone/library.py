"""`vendostore.open()`: finding or setting up a Django to run in."""

import functools
import logging
import os
import threading

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.core.exceptions import ImproperlyConfigured

from vendostore.contract.fields import check_subject
from vendostore.contract.store import Vendostore

logger = logging.getLogger("vendostore")

_setting_up = threading.Lock()


def open_store(subject: str) -> Vendostore:
    check_subject(subject)
    with _setting_up:
        _set_up()
    from vendostore.core.auth.principals import Principal
    from vendostore.core.store import LocalVendostore

    return LocalVendostore(Principal(subject, across_subjects=True))


@functools.cache
def _set_up() -> None:
    if not settings.configured and ENVIRONMENT_VARIABLE not in os.environ:
        from vendostore.standalone import settings as standalone

        # Unlike a settings module, this leaves the script's time zone, logging and environment alone.
        values = {name: value for name, value in vars(standalone).items() if name.isupper()}
        settings.configure(**values, LOGGING_CONFIG=None)
    if not apps.apps_ready:
        django.setup()
    if not apps.is_installed("vendostore.core"):
        raise ImproperlyConfigured("Add 'vendostore.core' and the apps that you use to INSTALLED_APPS.")
    if not apps.is_installed("vendostore.standalone"):
        logger.info("Using this Django project's database")
        return

    from vendostore.core.auth.principals import off_loop
    from vendostore.standalone import environment
    from vendostore.standalone.embedded.home import Home
    from vendostore.standalone.migrating import prepare_database

    logger.info(
        "Using %s",
        f"the embedded servers in {Home.locate().path}" if environment.is_embedded() else "DATABASE_URL",
    )
    off_loop(prepare_database)
