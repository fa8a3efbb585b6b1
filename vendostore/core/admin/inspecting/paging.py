"""Pages that start at a row's key. With no count and no offset, the last costs what the first does."""

import itertools
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import BadRequest, ValidationError
from django.db.models import F, OrderBy, Q, QuerySet
from django.http import HttpRequest, QueryDict

from vendostore.contract.fields import storable

PAGE_ROWS = 50
_DIRECTIONS = ("after", "before")


@dataclass(frozen=True, slots=True)
class Page:
    rows: list[Any]
    # By label. A link that leads nowhere is None; a list that fits on one page has no links.
    links: dict[str, str | None]


def page_of(request: HttpRequest, rows: QuerySet[Any], *, max_bytes: int | None = None) -> Page:
    """The page that `after` or `before` names. An empty `before` is the last one.

    `rows` must be ordered, in one direction, by columns that are unique together. With `max_bytes` they
    need a `size`, and a page ends early to keep within it.
    """
    order = [column for column in rows.query.order_by if isinstance(column, str)]
    columns = [column.removeprefix("-") for column in order]
    backward = "before" in request.GET
    start = [text for text in request.GET.getlist(_DIRECTIONS[backward]) if text]
    if start:
        rows = rows.filter(
            _past(rows, columns, start, "lt" if order[0].startswith("-") != backward else "gt")
        )
    found = list((rows.reverse() if backward else rows)[: PAGE_ROWS + 1])
    kept = found[:PAGE_ROWS]
    if max_bytes:
        fitting = sum(total <= max_bytes for total in itertools.accumulate(row.size for row in kept))
        kept = kept[: max(1, fitting)]
    earlier, later = bool(start), len(kept) < len(found)
    if backward:
        kept.reverse()
        earlier, later = later, earlier

    def key(index: int) -> list[str]:
        return [str(getattr(kept[index], column)) for column in columns]

    links = {
        "First": _link(request.GET) if earlier else None,
        "Previous": _link(request.GET, before=key(0)) if earlier and kept else None,
        "Next": _link(request.GET, after=key(-1)) if later and kept else None,
        "Last": _link(request.GET, before=[""]) if later else None,
    }
    return Page(kept, links if earlier or later else {})


def within(rows: QuerySet[Any], column: str, value: object) -> QuerySet[Any]:
    """The rows with this value, read from the index on `column` and their order.

    Given `=`, the planner may walk the primary key instead, through all of the table that lies before them.
    """
    order = rows.query.order_by
    lead = OrderBy(F(column), descending=str(order[0]).startswith("-"))
    return rows.filter(**{f"{column}__gte": value, f"{column}__lte": value}).order_by(lead, *order)


def _past(rows: QuerySet[Any], columns: list[str], texts: list[str], comparison: str) -> Q:
    meta = rows.model._meta
    fields = [meta.pk if column == "pk" else meta.get_field(column) for column in columns]
    try:
        values = [field.clean(storable(text), None) for field, text in zip(fields, texts, strict=True)]
    except (ValidationError, ValueError):
        raise BadRequest("The link to this page is malformed.") from None
    past = Q(**{f"{columns[-1]}__{comparison}": values[-1]})
    for column, value in zip(columns[-2::-1], values[-2::-1], strict=True):
        # The first half is what lets the scan start at the key.
        past = Q(**{f"{column}__{comparison}e": value}) & (Q(**{f"{column}__{comparison}": value}) | past)
    return past


def _link(query: QueryDict, **position: list[str]) -> str:
    link = query.copy()
    for direction in _DIRECTIONS:
        link.setlist(direction, position.get(direction, []))
    return f"?{link.urlencode()}"
