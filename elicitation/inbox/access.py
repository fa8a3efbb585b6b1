"""Whose questions a logged-in user may answer, and from which pages."""

import contextlib
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost, ImproperlyConfigured
from django.http import HttpRequest
from django.utils.module_loading import import_string

from vendostore.contract.errors import Invalid
from vendostore.core.auth.principals import Principal
from vendostore.core.conf import conf


def principals_of(user: Any) -> list[Principal]:
    """One for each subject that `USER_SUBJECTS` gives the user. They can only read and answer questions."""
    if not (user.is_authenticated and user.is_active):
        return []
    mapping = conf().user_subjects
    subjects = import_string(mapping)(user) if mapping else [f"user:{user.pk}"]
    if isinstance(subjects, str):  # Each of its letters would count as a subject.
        raise ImproperlyConfigured(f"USER_SUBJECTS: {mapping} must return a list of subjects, not a string.")
    principals = []
    for subject in sorted(set(subjects) - {None}):
        with contextlib.suppress(Invalid):  # A name that cannot be a subject has no questions.
            principals.append(Principal(subject, frozenset({"answer"}), f"user:{user.get_username()}"))
    return principals


def is_from_own_page(request: HttpRequest) -> bool:
    try:
        own = f"{request.scheme}://{request.get_host()}"
    except DisallowedHost:
        return False
    return request.headers.get("Origin") in (own, *settings.CSRF_TRUSTED_ORIGINS)
