"""The peer for REST: a stock `ModelViewSet` under Django's ASGI handler, pooled, with no authentication."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import django
import environ
from django.conf import settings

from benchmarks import data

settings.configure(
    SECRET_KEY="bench",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    DATABASES={
        "default": {
            **(url := environ.Env.db_url_config(os.environ["PEER_URL"])),
            "OPTIONS": {**url["OPTIONS"], "pool": {"max_size": 16}},
        }
    },
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "rest_framework"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
)
django.setup()

from django.core.handlers.asgi import ASGIHandler  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.urls import path  # noqa: E402
from rest_framework import serializers, viewsets  # noqa: E402


class Message(models.Model):  # noqa: DJ008
    thread = models.TextField()
    seq = models.IntegerField()
    revision = models.IntegerField(default=1)
    message = models.JSONField()

    class Meta:
        app_label = "stock"
        indexes = [models.Index(fields=["thread", "seq"], name="by_seq")]


class MessageSerializer(serializers.ModelSerializer[Message]):
    class Meta:
        model = Message
        fields = ["id", "seq", "revision", "message"]


class MessageViewSet(viewsets.ModelViewSet[Message]):
    serializer_class = MessageSerializer

    def get_queryset(self) -> Any:
        return list(Message._default_manager.filter(thread=self.kwargs["thread"]).order_by("-seq")[:50])[::-1]


def application() -> ASGIHandler:
    def fill() -> None:
        with connection.schema_editor() as editor:
            editor.create_model(Message)
        rows = [
            Message(thread="rest", seq=seq, message=each) for seq, each in enumerate(data.messages(1_000))
        ]
        Message._default_manager.bulk_create(rows)
        connection.cursor().execute("ANALYZE")
        connection.close()

    ThreadPoolExecutor().submit(fill).result()
    return ASGIHandler()


urlpatterns = [
    path("v1/threads/<thread>/messages", MessageViewSet.as_view({"get": "list"})),
    path("readyz", lambda request: HttpResponse()),
]
