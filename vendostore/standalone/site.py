"""The ready-made server's admin site."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest

# By what an operator comes for. Django's order, by app and alphabet, puts threads last.
_GROUPS = {
    "Agents": ["Thread", "Session", "Question", "Toolset", "Stream"],
    "Notifications": ["Notifier", "Delivery"],
    "Access": ["ApiKey", "User", "Group", "LoginCounter"],
}
_REST = "Other tables"


class Site(admin.AdminSite):
    site_header = site_title = "vendostore"
    index_title = "Admin"

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        if app_label:
            return apps
        models = {model["object_name"]: model for app in apps for model in app["models"]}
        groups = {
            title: [models.pop(name) for name in names if name in models] for title, names in _GROUPS.items()
        }
        groups[_REST] = list(models.values())
        return [
            {"name": title, "app_label": f"group{at}", "app_url": group[0]["admin_url"], "models": group}
            for at, (title, group) in enumerate(groups.items())
            if group
        ]


class SiteConfig(AdminConfig):
    default_site = "vendostore.standalone.site.Site"
