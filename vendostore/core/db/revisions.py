"""Optimistic concurrency, the same for every row that can be edited."""

from typing import Any

from django.db import models

from vendostore.contract.errors import RevisionConflict
from vendostore.contract.fields import check_int
from vendostore.core.db.columns import Sharded


class Revised(Sharded):
    """A row whose `revision` rises with each change. It is born past any that its id has had, or at 1."""

    revision = models.BigIntegerField(db_default=1)

    class Meta:
        abstract = True

    def changes(self, values: dict[str, Any]) -> dict[str, Any]:
        """The columns of `values` that differ, with the revision they make. The caller holds the lock."""
        changed = {name: value for name, value in values.items() if getattr(self, name) != value}
        return {**changed, "revision": self.revision + bool(changed)}


class RevisedParent(Revised):
    """A thread or session. Its messages or entries are born at one past `revision_floor`."""

    # The highest revision that any of them has had.
    top_revision = models.BigIntegerField(db_default=0)
    # What `top_revision` was when one of them was last removed.
    revision_floor = models.BigIntegerField(db_default=0)

    class Meta:
        abstract = True


def check_expected(expected_revision: object) -> int | None:
    return None if expected_revision is None else check_int(expected_revision, "expected_revision", 1)


def require_revision(current: int | None, expected: int | None) -> None:
    """Refuse a write that expects another revision. `current` is None for an absent row."""
    if expected is not None and current != expected:
        found = "does not exist" if current is None else f"is at revision {current}"
        raise RevisionConflict(f"Expected revision {expected}, but the row {found}.", revision=current)
