import uuid

import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test import Client


@pytest.fixture
def staff(database):
    """Makes a logged-in member of staff, who may view every model unless told otherwise, and no more."""
    made = []

    def log_in(*codenames, views_all=True):
        user = User.objects.create(username=uuid.uuid4().hex, is_staff=True)
        made.append(user.pk)
        granted = list(
            Permission.objects.filter(
                codename__in=codenames, content_type__app_label__startswith="vendostore"
            )
        )
        assert len(granted) == len(codenames)
        if views_all:
            granted += Permission.objects.filter(codename__startswith="view_")
        user.user_permissions.set(granted)
        client = Client(SERVER_NAME="localhost")
        client.force_login(user)
        client.user = user
        return client

    yield log_in
    User.objects.filter(pk__in=made).delete()
    connection.close()


@pytest.fixture
def viewer(staff):
    return staff()
