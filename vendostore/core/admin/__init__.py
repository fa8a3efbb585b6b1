from django.contrib import admin

from vendostore.core.admin.bookkeeping import MarkerAdmin, RequestAdmin, TombstoneAdmin
from vendostore.core.admin.keys import ApiKeyAdmin
from vendostore.core.admin.sessions import SessionAdmin
from vendostore.core.models import ApiKey, Marker, Request, Session, Tombstone

admin.site.register(ApiKey, ApiKeyAdmin)
admin.site.register(Session, SessionAdmin)
admin.site.register(Tombstone, TombstoneAdmin)
admin.site.register(Request, RequestAdmin)
admin.site.register(Marker, MarkerAdmin)
