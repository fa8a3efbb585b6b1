"""Agents' text as HTML in which every character can be seen."""

import json
import re
from collections.abc import Callable
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from vendostore.contract.limits import KIB

# Python counts these as printable, but they draw nothing: fillers, variation selectors and blanks.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U00016fe4\U0001d159\U000e0100-\U000e01ef]"
)
# Ordinary writing needs these (emoji, Persian, French, Japanese), and none of them reorders text.
_NEEDED_IN_PROSE = "\n\t\u00a0\u202f\u3000\u200c\u200d\ufe0f"
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(:?)|([^"]+)')
# Indentation and markup multiply the size, so longer JSON goes without.
_MAX_DECORATED_LENGTH = 32 * KIB


def prose(text: str) -> SafeString:
    """A message, a title or a description."""
    return _html(text.replace("\r\n", "\n"), _NEEDED_IN_PROSE)


def exact(text: str) -> SafeString:
    """A name or an address, in which every character counts."""
    return _html(text, "")


def plain(text: str, keep: str = "") -> str:
    """For places that take no markup: hidden characters, but for those in `keep`, become JSON escapes."""
    return _spell_out(text, keep, str)


def json_line(value: Any) -> str:
    """JSON that decodes to `value` and holds no hidden character."""
    return plain(json.dumps(value, ensure_ascii=False))


def json_block(value: Any) -> str:
    """As `json_line`, but indented unless it is long."""
    line = json_line(value)
    if len(line) > _MAX_DECORATED_LENGTH:
        return line
    return plain(json.dumps(value, ensure_ascii=False, indent=2), keep="\n")


def json_html(value: Any) -> SafeString:
    """All of `value`. The text that a browser shows is JSON that decodes to it."""
    compact = json_line(value)
    if len(compact) > _MAX_DECORATED_LENGTH:
        return format_html('<bdo dir="ltr">{}</bdo>', compact)
    return mark_safe(_JSON_STRING.sub(_decorate, json.dumps(value, ensure_ascii=False, indent=2)))


def _decorate(token: re.Match[str]) -> str:
    string, colon, rest = token.groups()
    if rest:
        return escape(rest)
    # Isolated, so that right-to-left letters cannot make a key and its value change places.
    return format_html(
        '<bdi dir="ltr" class="{}">{}</bdi>{}', "key" if colon else "text", exact(string), colon
    )


def _html(text: str, keep: str) -> SafeString:
    return mark_safe(_spell_out(escape(text), keep, '<mark title="A hidden character">{}</mark>'.format))


def _spell_out(text: str, keep: str, wrap: Callable[[str], str]) -> str:
    hidden = [each for each in set(text).difference(keep) if not each.isprintable() or _BLANK.match(each)]
    return text.translate({ord(each): wrap(json.dumps(each)[1:-1]) for each in hidden}) if hidden else text
