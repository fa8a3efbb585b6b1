"""The one include: every installed vendostore app's URLs."""

from django.urls import include, path, re_path

from vendostore.core.domains import domains
from vendostore.core.http import health, metrics, openapi
from vendostore.core.http.replies import unknown_route
from vendostore.core.http.viewsets import View, outside_transactions, url_patterns

app_name = "vendostore"


def _without_login(view: View) -> View:
    # What `login_not_required` sets. Importing it would need the auth app, which a host may lack.
    vars(view)["login_required"] = False
    return outside_transactions(view)


urlpatterns = [
    path("v1/", include(url_patterns())),
    re_path(r"^v1(?:/|$)", _without_login(unknown_route)),
    re_path(r"^healthz/?$", _without_login(health.healthz)),
    re_path(r"^readyz/?$", _without_login(health.readyz)),
    re_path(r"^metrics/?$", _without_login(metrics.metrics)),
    path("openapi.json", _without_login(openapi.openapi), name="openapi"),
    path("docs/", _without_login(openapi.browse), name="docs"),
    *(pattern for domain in domains() for pattern in domain.pages()),
]
