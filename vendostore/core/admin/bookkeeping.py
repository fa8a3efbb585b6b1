"""The tables that hold no content, only what the guarantees rest on."""

from vendostore.core.admin.inspecting import ReadOnlyAdmin


class TombstoneAdmin(ReadOnlyAdmin):
    list_display = ["key", "revision", "next_seq", "ttl_seconds", "expires"]


class RequestAdmin(ReadOnlyAdmin):
    list_display = ["key", "expires"]
    large_columns = ["result"]


class MarkerAdmin(ReadOnlyAdmin):
    list_display = ["name", "changed_at"]
    fields = ["value", "changed_at"]
