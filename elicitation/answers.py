"""Checks an answer against its question's schema, in bounded time."""

import itertools
import re
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from datetime import datetime
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators

from elicitation.schemas import plain_schema
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid, invalid
from vendostore.contract.form_fields import is_nullable

Keyword = Callable[[Any, Any, Any, JsonObject], Iterable[ValidationError] | None]

# Each keyword is linear, but a wide schema times a long answer is not. This is processor time, so
# a loaded machine refuses no more than an idle one.
MAX_CPU_SECONDS = 0.5
_MAX_PROBLEMS = 20
_MAX_PROBLEM_LENGTH = 200

_EMAIL = re.compile(r"[^@\s]+@(?:[^@\s.,;<>()]+\.)*[^@\s.,;<>()]+")
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)

_deadline: ContextVar[float] = ContextVar("deadline")
# The values of each list of choices met in this check, by the list's identity.
_choices: ContextVar[dict[int, frozenset[Hashable]]] = ContextVar("choices")


def check_answer(content: Any, schema: JsonObject | None, field: str = "content") -> None:
    """Raise `Invalid` unless `content` fits. `details["problems"]` lists each `path` with its `message`."""
    if schema is None:
        return
    validator = _Validator(plain_schema(schema), format_checker=_formats)
    _deadline.set(time.thread_time() + MAX_CPU_SECONDS)
    _choices.set({})
    # No content is an empty form.
    found = validator.iter_errors({} if content is None else content)
    try:
        errors = list(itertools.islice(itertools.chain.from_iterable(map(_causes, found)), _MAX_PROBLEMS))
    except TimeoutError:
        raise invalid(field, "takes too long to check against this schema; send a smaller answer") from None
    problems: list[JsonObject] = [
        {"path": list(error.absolute_path), "message": _explain(error)} for error in errors
    ]
    if problems:
        field = ".".join([field, *(f"{step!s:.100}" for step in problems[0]["path"])])
        raise Invalid(
            f"{field} does not fit the schema: {problems[0]['message']}.", field=field, problems=problems
        )


def same_json(left: Any, right: Any) -> bool:
    """Equality as JSON sees it: key order does not count, and `true` is not 1."""
    return _hashable(left) == _hashable(right)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(each)) for key, each in value.items())
    if isinstance(value, list):
        return ("list", *map(_hashable, value))
    return ("boolean", value) if isinstance(value, bool) else value


def _causes(error: ValidationError) -> Iterator[ValidationError]:
    """For "this or null", what is wrong with it as this. The stock error says only that it is neither."""
    causes = [cause for cause in error.context or () if cause.schema != {"type": "null"}]
    if causes and error.validator == "anyOf" and is_nullable({"anyOf": error.validator_value}):
        for cause in causes:
            yield from _causes(cause)
    else:
        yield error


def _explain(error: ValidationError) -> str:
    message = error.message
    if error.validator in ("oneOf", "anyOf") and isinstance(choices := error.validator_value, list):
        labelled = [choice["const"] for choice in choices if "const" in choice]
        if len(labelled) == len(choices) and error.context:
            message = f"{error.instance!r} is not one of {labelled!r}"
    half = _MAX_PROBLEM_LENGTH // 2
    return message if len(message) <= _MAX_PROBLEM_LENGTH else f"{message[:half]} … {message[-half:]}"


def _required(
    validator: Any, names: list[str], instance: Any, schema: JsonObject
) -> Iterator[ValidationError]:
    """The stock keyword does not put the missing name in the error's path."""
    if isinstance(instance, dict):
        yield from (ValidationError("it is required", path=[name]) for name in names if name not in instance)


def _unique_items(
    validator: Any, wanted: bool, instance: Any, schema: JsonObject
) -> Iterator[ValidationError]:
    """The stock keyword takes quadratic time on objects."""
    if wanted and isinstance(instance, list) and len(set(map(_hashable, instance))) < len(instance):
        yield ValidationError("it holds an item more than once")


def _by_lookup(stock: Keyword, values: Callable[[list[Any]], Iterable[Any]]) -> Keyword:
    """The stock keywords try each choice in turn, which is quadratic for many picks from a long list."""

    def check(validator: Any, choices: list[Any], instance: Any, schema: JsonObject) -> Any:
        known = _choices.get()
        if id(choices) not in known:
            known[id(choices)] = frozenset(map(_hashable, values(choices)))
        return (
            () if _hashable(instance) in known[id(choices)] else stock(validator, choices, instance, schema)
        )

    return check


def _labelled_values(choices: list[Any]) -> Iterator[Any]:
    for choice in choices:
        if isinstance(choice, dict) and choice.keys() - {"title", "description"} == {"const"}:
            yield choice["const"]


def _multiple_of(validator: Any, step: float, instance: Any, schema: JsonObject) -> Iterator[ValidationError]:
    """In decimal, as people mean it: the stock keyword finds 19.99 no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError(f"{instance} is not a multiple of {step}")


def _timed(keyword: Keyword) -> Callable[..., Iterator[ValidationError]]:
    def check(validator: Any, value: Any, instance: Any, schema: JsonObject) -> Iterator[ValidationError]:
        _check_deadline()
        for error in keyword(validator, value, instance, schema) or ():
            _check_deadline()
            yield error

    return check


def _check_deadline() -> None:
    if time.thread_time() > _deadline.get():
        raise TimeoutError


def _is_date_time(text: str) -> bool:
    return bool(_DATE_TIME.fullmatch(text.upper()) and datetime.fromisoformat(text.upper()))


def _text_format(name: str, fits: Callable[[str], object]) -> None:
    _formats.checks(name, raises=ValueError)(lambda value: not isinstance(value, str) or bool(fits(value)))


# MCP's four formats, checked alike whichever of jsonschema's optional packages are installed.
_formats = FormatChecker(["date"])
_text_format("email", _EMAIL.fullmatch)
_text_format("uri", _URI.fullmatch)
_text_format("date-time", _is_date_time)

_KEYWORDS: dict[str, Keyword] = {
    **Draft202012Validator.VALIDATORS,
    "enum": _by_lookup(Draft202012Validator.VALIDATORS["enum"], iter),
    "anyOf": _by_lookup(Draft202012Validator.VALIDATORS["anyOf"], _labelled_values),
    "required": _required,
    "uniqueItems": _unique_items,
    "multipleOf": _multiple_of,
}
_Validator = validators.create(
    meta_schema={},
    validators={name: _timed(keyword) for name, keyword in _KEYWORDS.items()},
    type_checker=Draft202012Validator.TYPE_CHECKER,
)
