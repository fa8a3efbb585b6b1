from django.contrib import admin

from vendostore.core.inspecting import ReadOnlyAdmin
from vendostore.core.models import ApiKey, Session


@admin.register(ApiKey)
class ApiKeyAdmin(ReadOnlyAdmin):
    exclude = ["digest"]
    list_display = ["name", "subject", "scopes", "created_at", "expires_at", "revoked_at"]
    ordering = ["-created_at"]


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "subject", "created_at", "expires_at"]
