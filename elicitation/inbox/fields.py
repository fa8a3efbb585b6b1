"""The form field for one property of a question's schema.

A field turns what was entered into a JSON value. The store has the last word on whether that fits.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, TypeVar

from django import forms

from elicitation.answers import check_answer
from elicitation.inbox import visible
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid
from vendostore.core.conf import conf

# What an optional field that was left empty gives. None would be JSON's null.
ABSENT: Any = object()

_MAX_RADIO_BUTTONS = 8
_MAX_ONE_LINE_LENGTH = 200
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)(\.0*)?")

Day = TypeVar("Day", bound=date)
Options = list[tuple[Any, str]]


class Typed(forms.Field):
    """Text that `parse` turns into a value. With `blank`, leaving it empty gives that value."""

    def __init__(
        self, parse: Callable[[str], Any], problem: str = "", blank: Any = ABSENT, **kw: Any
    ) -> None:
        super().__init__(**kw)
        self._parse, self._problem, self._blank = parse, problem, blank

    def clean(self, value: Any) -> Any:
        if not (value or "").strip():
            if self._blank is ABSENT:
                self.validate(None)
            return self._blank
        try:
            return self._parse(value)
        except (ValueError, ArithmeticError):
            raise forms.ValidationError(self._problem) from None
        except Invalid as error:
            raise forms.ValidationError(self._problem or error.message) from None


class One(forms.ChoiceField):
    """Options are posted by position, so the value keeps its JSON type and every character."""

    def __init__(self, options: Options, default: Any, required: bool, no_choice: str) -> None:
        few = len(options) <= _MAX_RADIO_BUTTONS
        none = [] if required and few else [("", "Choose…" if required else no_choice)]
        super().__init__(
            choices=[*none, *_numbered(options)],
            initial=next(iter(_positions(options, [default])), ""),
            widget=forms.RadioSelect if few else forms.Select,
            required=required,
        )
        self.options = options

    def clean(self, value: Any) -> Any:
        position = super().clean(value)
        return self.options[int(position)][0] if position else ABSENT


class Several(forms.MultipleChoiceField):
    def __init__(self, options: Options, schema: JsonObject, required: bool) -> None:
        default = schema.get("default")
        super().__init__(
            choices=_numbered(options),
            initial=_positions(options, default if isinstance(default, list) else []),
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )
        self.options = options
        self._fewest, self._most = schema.get("minItems", 0), schema.get("maxItems", len(options))
        # Left out, the default would come back although its boxes were unticked.
        self._none_is_an_answer = required or bool(self.initial)

    def clean(self, value: Any) -> Any:
        chosen = [self.options[int(position)][0] for position in super().clean(value)]
        if not chosen and not self._none_is_an_answer:
            return ABSENT
        if not self._fewest <= len(chosen) <= self._most:
            raise forms.ValidationError(f"Choose {'more' if len(chosen) < self._fewest else 'fewer'}.")
        return chosen


def field_for(schema: JsonObject, required: bool, no_choice: str = "No answer") -> forms.Field | None:
    """None if the schema is richer than MCP's form fields, or its default cannot be shown faithfully."""
    kind, default = schema.get("type"), schema.get("default")
    if options := _options(schema):
        return One(options, schema.get("default", ABSENT), required, no_choice)
    if kind == "array" and (options := _options(schema.get("items"))):
        return Several(options, schema, required)
    if kind == "boolean":
        if isinstance(default, bool):
            return forms.BooleanField(initial=default, required=False)
        return One([(True, "Yes"), (False, "No")], ABSENT, required, no_choice)
    if kind in ("integer", "number"):
        initial = None if default is None else visible.json_line(default)
        problem = "Enter a whole number." if kind == "integer" else "Enter a number, such as 1250.5."
        # Not type="number", whose value a scroll wheel changes and whose typos are posted as nothing.
        widget = forms.TextInput({"class": "short", "inputmode": _keypad(schema)})
        parse = _whole_number if kind == "integer" else _number
        return Typed(parse, problem, initial=initial, widget=widget, required=required)
    if kind == "string" and (default is None or _is_plain_text(default)):
        return _text_field(schema, default, required)
    return None


def json_box(schema: JsonObject, required: bool) -> forms.Field:
    return Typed(
        lambda text: codec.parse(
            text.encode(), "This", conf(), parse_float=_exact, object_pairs_hook=_unrepeated
        ),
        initial=visible.json_block(schema["default"]) if "default" in schema else None,
        widget=forms.Textarea({"class": "code", "rows": 3, "spellcheck": "false", "autocapitalize": "off"}),
        required=required,
    )


def _text_field(schema: JsonObject, default: str | None, required: bool) -> forms.Field:
    common: JsonObject = {"initial": default, "required": required}
    match schema.get("format"):
        case "date":
            return Typed(_date, "Enter a date.", widget=forms.DateInput({"type": "date"}), **common)
        case "date-time":
            try:
                common["initial"] = default and _moment(default).removesuffix("Z")
            except (ValueError, OverflowError, forms.ValidationError):
                common["initial"] = None
            widget = forms.DateTimeInput({"type": "datetime-local", "step": "any", "max": "9999-12-31T00:00"})
            return Typed(_moment, "Enter a date and a time.", widget=widget, **common)
        case "email":
            # Not type="email", which rewrites a domain that is not ASCII.
            keyboard = {"inputmode": "email", "autocapitalize": "off", "spellcheck": "false"}
            return Typed(
                _formatted("email"), "Enter an email address.", widget=forms.TextInput(keyboard), **common
            )
        case "uri":
            return Typed(
                _formatted("uri"),
                "Enter an address, such as https://example.com.",
                widget=forms.URLInput,
                **common,
            )
    shown = default or ""
    long = "\n" in shown or len(shown) > 60 or schema.get("maxLength", 0) > _MAX_ONE_LINE_LENGTH
    may_be_empty = default is not None and not schema.get("minLength")
    return Typed(
        lambda text: text.replace("\r\n", "\n"),
        blank="" if may_be_empty else ABSENT,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}) if long else forms.TextInput({"dir": "auto"}),
        **common,
    )


def _is_plain_text(value: object) -> bool:
    return isinstance(value, str) and visible.plain(value, keep="\n") == value


def _keypad(schema: JsonObject) -> str:
    # A phone's number pad has no minus sign, and may have a comma for its point.
    return "numeric" if schema["type"] == "integer" and schema.get("minimum", -1) >= 0 else "text"


def _options(schema: object) -> Options:
    """The values and labels of any of MCP's enum shapes, or none."""
    if not isinstance(schema, dict):
        return []
    if values := schema.get("enum"):
        names = schema.get("enumNames")
        titles = names if isinstance(names, list) and len(names) == len(values) else values
        return [(value, label_of(value, title)) for value, title in zip(values, titles, strict=True)]
    branches = schema.get("oneOf") or schema.get("anyOf") or [schema]
    if all(isinstance(branch, dict) and "const" in branch for branch in branches):
        return [(branch["const"], label_of(branch["const"], branch.get("title"))) for branch in branches]
    return []


def label_of(value: Any, title: object) -> str:
    """The value is what gets sent, so a title never hides it."""
    shown = visible.plain(value) if isinstance(value, str) and value else visible.json_line(value)
    if not isinstance(title, str) or not title:
        return shown
    title = visible.plain(title)
    return (
        title if title.lower() == shown.lower().replace("_", " ") or title == shown else f"{title} ({shown})"
    )


def _numbered(options: Options) -> list[tuple[str, str]]:
    return [(str(position), label) for position, (_, label) in enumerate(options)]


def _positions(options: Options, wanted: list[Any]) -> list[str]:
    keys = set(map(repr, wanted))  # Unlike ==, it tells true from 1.
    return [str(position) for position, (value, _) in enumerate(options) if repr(value) in keys]


def _whole_number(text: str) -> int:
    if not (match := _WHOLE_NUMBER.fullmatch(text.strip())):
        raise ValueError
    return int(match[1])


def _number(text: str) -> float:
    if _WHOLE_NUMBER.fullmatch(text.strip()):
        return _whole_number(text)
    if "_" in text or not math.isfinite(float(text)):
        raise ValueError
    return _exact(text.strip())


def _exact(text: str) -> float:
    number = float(text)
    if Decimal(text) != Decimal(repr(number)):
        raise forms.ValidationError(f"{text:.40} has more digits than a number can keep.")
    return number


def _unrepeated(pairs: list[tuple[str, Any]]) -> JsonObject:
    """JSON's own rule would drop the first of two values without a word."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise forms.ValidationError(f"The key {visible.json_line(key):.60} is there twice.")
    return dict(pairs)


def _formatted(name: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        check_answer(text.strip(), {"format": name})
        return text.strip()

    return parse


def _date(text: str) -> str:
    return _with_whole_year(date.fromisoformat(text.strip())).isoformat()


def _with_whole_year(day: Day) -> Day:
    """A browser takes a typed "27" for the year 0027."""
    if day.year < 1000:
        raise forms.ValidationError("Enter the year with four digits.")
    return day


def _moment(text: str) -> str:
    """The page's script sends the zone. Without the script, the page says that times are in UTC."""
    moment = datetime.fromisoformat(text.strip().upper())
    moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return _with_whole_year(moment).isoformat().replace("+00:00", "Z")
