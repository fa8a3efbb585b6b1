"""Values that several domains share. A value's fields are also its form on the wire."""

import enum
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

Item = TypeVar("Item")


class Unset(enum.Enum):
    """The type of `UNSET`, the default of arguments for which None has a meaning."""

    UNSET = enum.auto()


UNSET: Final = Unset.UNSET


@dataclass(frozen=True, kw_only=True, slots=True)
class Page(Generic[Item]):
    """Part of a list. Pass `next_cursor` as `cursor` to go on; it is None at the end."""

    items: list[Item]
    next_cursor: str | None = None
