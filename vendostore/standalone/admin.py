from django.contrib import admin

from vendostore.core.admin.inspecting import Action, ReadOnlyAdmin
from vendostore.standalone.models import LoginCounter


@admin.register(LoginCounter)
class LoginCounterAdmin(ReadOnlyAdmin):
    list_display = ["kind", "failures", "expires"]
    ordering = ["-expires_at", "-pk"]
    row_actions = [
        Action.delete(
            lambda request, counter: LoginCounter.objects.filter(pk=counter.pk).delete(),
            "Logins that it holds back can be tried again at once.",
        )
    ]
