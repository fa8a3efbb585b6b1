from django.contrib import admin

from vendostore.core.admin.keys import ApiKeyAdmin
from vendostore.core.admin.sessions import SessionAdmin
from vendostore.core.models import ApiKey, Session

admin.site.register(ApiKey, ApiKeyAdmin)
admin.site.register(Session, SessionAdmin)
