"""The ready-made server's users: logging in and out, and whose questions they answer."""

from typing import Any

from django.contrib.auth import views
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.urls import path

from elicitation.inbox.pages import render_page

_GROUP = "group:"


def subjects_of(user: User) -> list[str]:
    """The username, and `group:<name>` for each of the user's groups."""
    groups = [_GROUP + name for name in user.groups.values_list("name", flat=True)]
    # Only forms keep colons out of usernames; `create_user` and single sign-on do not.
    return groups if user.username.startswith(_GROUP) else [user.username, *groups]


class LoginView(views.LoginView):
    """Any active user can log in here. The admin's own login takes only staff."""

    def render_to_response(self, context: dict[str, Any], **response_kwargs: Any) -> HttpResponse:
        return render_page(self.request, "login.html", context)


urlpatterns = [
    path("login/", LoginView.as_view(next_page="vendostore:inbox"), name="login"),
    path("logout/", views.LogoutView.as_view(next_page="login"), name="logout"),
]
