"""Finds questions by their words. They are encrypted, so each is opened in turn, within a bound."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from elicitation.listing import Listed, Whose, list_stored
from vendostore.contract.limits import KIB, MIB
from vendostore.contract.questions import Question
from vendostore.core.conf import conf
from vendostore.core.db import borrowing

# What one request opens. Not a time, so that a live update covers the same questions as its page did.
MAX_QUESTIONS = 10_000
MAX_BYTES = 16 * MIB
MAX_INPUT_BYTES = 64 * KIB
MAX_FILTER_LENGTH = 200
_BATCH = 250
_SEARCHED = (
    *("message", "context", "tool_name", "url", "subject", "approver", "id", "session_id", "thread_id"),
    *("content", "reason", "answered_by", "person", "run_status"),
)


@dataclass
class Found:
    items: list[Question] = field(default_factory=list)
    next_cursor: str | None = None
    searched: int = 0
    # How many of those that did not match have an input that is too long to search.
    long_inputs: int = 0
    is_cut_short: bool = False


@borrowing
def search(
    whose: Whose, text: str, *, status: str, newest_first: bool, limit: int, cursor: str | None
) -> Found:
    """The next questions that hold every word of `text`."""
    words, found, size = set(_folded(text).split()), Found(), 0
    for row in _rows(whose, status, newest_first, cursor):
        is_full = len(found.items) == limit
        if is_full or found.searched >= MAX_QUESTIONS or size >= MAX_BYTES:
            found.next_cursor, found.is_cut_short = cursor, not is_full
            break
        record, question = row.record, row.record.question()
        values = [getattr(question, name) for name in _SEARCHED]
        values += [record.envelope.open(column, sealed) for column, sealed in row.inputs.items()]
        haystack = _folded("\n".join(_texts(values)))
        if all(word in haystack for word in words):
            found.items.append(question)
        elif record.has_input and not row.inputs["tool_input"]:
            found.long_inputs += 1
        found.searched += 1
        size += sum(
            len(part or b"") for part in (record.prompt, record.answer, record.reason, *row.inputs.values())
        )
        cursor = row.cursor
    return found


def _rows(whose: Whose, status: str, newest_first: bool, cursor: str | None) -> Iterator[Listed]:
    while True:
        page = list_stored(
            whose,
            status=status,
            newest_first=newest_first,
            limit=min(_BATCH, conf().max_page_items),
            cursor=cursor,
            max_input_bytes=MAX_INPUT_BYTES,
        )
        yield from page.items
        if not (cursor := page.next_cursor):
            return


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif value is not None:
        yield str(value)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
