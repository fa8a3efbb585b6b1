"""The one include: every installed vendostore app's URLs."""

from django.urls import include, path, re_path

from vendostore.core import health
from vendostore.core.domains import domains
from vendostore.core.rest import documentation
from vendostore.core.rest.replies import unknown_route
from vendostore.core.rest.viewsets import outside_transactions

app_name = "vendostore"

urlpatterns = [
    path("v1/", include([pattern for domain in domains() for pattern in domain.routes()])),
    re_path(r"^v1(?:/|$)", outside_transactions(unknown_route)),
    re_path(r"^healthz/?$", outside_transactions(health.healthz)),
    re_path(r"^readyz/?$", outside_transactions(health.readyz)),
    path("openapi.json", documentation.openapi, name="openapi"),
    path("docs/", documentation.browse, name="docs"),
    *(pattern for domain in domains() for pattern in domain.pages()),
]
