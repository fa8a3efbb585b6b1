"""What staff can do to a row: one call to a store, behind a permission and a confirmation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import get_content_type_for_model
from django.db.models import Model
from django.http import HttpRequest

from vendostore.contract.store import Scope
from vendostore.core.auth.principals import Principal


@dataclass(frozen=True, kw_only=True, slots=True)
class Action:
    """It needs the permission `<verb>_<model>`. `done` is its past participle, as in "deleted"."""

    verb: str
    done: str
    consequence: str
    run: Callable[[HttpRequest, Any], object]
    applies: Callable[[Any], bool] = lambda row: True

    @classmethod
    def delete(cls, run: Callable[[HttpRequest, Any], object], consequence: str) -> "Action":
        return cls(verb="delete", done="deleted", consequence=consequence, run=run)


def acting_for(request: HttpRequest, subject: str, scope: Scope) -> Principal:
    """The staff member, with one scope on one subject."""
    return Principal(subject, frozenset({scope}), f"user:{request.user.get_username()}")


def record(request: HttpRequest, row: Model, flag: int, message: str) -> None:
    """Add to the admin's log. It outlives erasure, so it gets the row's id and never a title."""
    LogEntry.objects.create(
        user_id=str(request.user.pk),
        content_type=get_content_type_for_model(row),
        object_id=str(row.pk),
        object_repr=str(getattr(row, "public_id", row))[:200],
        action_flag=flag,
        change_message=message,
    )
