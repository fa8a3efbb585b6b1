"""The form that answers a question, drawn from its schema."""

from typing import Any

from django import forms
from django.forms.renderers import DjangoTemplates
from django.http import QueryDict

from elicitation.answers import check_answer
from elicitation.inbox import visible
from elicitation.inbox.fields import ABSENT, Several, field_for, json_box
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid
from vendostore.contract.form_fields import is_nullable, plain_field

# Django refuses a request with over 1,000 values.
_MAX_VALUES = 900
# With any of these at its top, a schema is more than a flat list of fields.
_RICH = frozenset({"$ref", "allOf", "anyOf", "oneOf", "enum", "const", "items", "prefixItems"})
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "minLength": "{} or more characters",
    "maxLength": "up to {} characters",
    "minItems": "choose at least {}",
    "maxItems": "choose at most {}",
}


class AnswerForm(forms.Form):
    """One field a property, or one JSON box for the whole answer. Fields are named by position."""

    default_renderer = DjangoTemplates()

    def __init__(self, schema: JsonObject | None, key: str, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"q{key}-%s")
        self._schema = schema
        # The property behind each field. None when one box takes the whole answer.
        self._properties: dict[str, str] | None = {}
        if schema is not None and not self._add_properties(schema):
            self._properties, self.fields = None, {}
            self._add("answer", json_box(schema, required=False), "Answer", schema, is_json=True)

    def content(self) -> Any:
        """The answer. Call it after `is_valid`."""
        given = {name: value for name, value in self.cleaned_data.items() if value is not ABSENT}
        if self._properties is None:
            return given.get("answer")
        return None if self._schema is None else {self._properties[name]: given[name] for name in given}

    def check_the_rest(self) -> None:
        """When some fields could not be read, find the others' problems too, so that all are told at once."""
        if self._properties:
            given = self.content()
            try:
                check_answer(given, self._schema)
            except Invalid as error:
                found = error.details.get("problems", ())
                if problems := [each for each in found if each["path"] and each["path"][0] in given]:
                    self.show_refusal(Invalid(error.message, problems=problems))

    def show_refusal(self, error: Invalid) -> None:
        """Put each problem that the store found beside its field."""
        names = {key: name for name, key in (self._properties or {}).items()}
        for problem in error.details.get("problems") or [{"path": [], "message": error.message}]:
            path, name = problem["path"], None
            if self._properties is None:
                name = "answer"
            elif path and path[0] in names:
                name, path = names[path[0]], path[1:]
            text = problem["message"].removesuffix(".")
            text = f"{'.'.join(map(str, path))}: {text}" if path else text[:1].upper() + text[1:]
            self.add_error(name, visible.plain(f"{text}."))

    def _add_properties(self, schema: JsonObject) -> bool:
        """False if fields cannot express the schema."""
        properties, required = schema.get("properties", {}), set(schema.get("required", ()))
        is_open_ended = not properties and (schema.get("additionalProperties") or schema.get("minProperties"))
        if schema.get("type", "object") != "object" or _RICH & schema.keys() or is_open_ended:
            return False
        self._properties, values = {}, 0
        for position, (key, given) in enumerate(properties.items()):
            simple = plain_field(given, schema)
            # Pydantic's `x: int | None` is required, and only the box can say null.
            field = None if key in required and is_nullable(given) else field_for(simple, key in required)
            name = f"f{position}"
            self._properties[name] = key
            self._add(name, field or json_box(simple, key in required), key, simple, given, is_json=not field)
            values += len(field.options) if isinstance(field, Several) else 1
            if values > _MAX_VALUES:
                return False
        return required.issubset(properties)

    def _add(
        self, name: str, field: Any, key: str, schema: JsonObject, given: object = None, *, is_json: bool
    ) -> None:
        title, description = schema.get("title"), schema.get("description")
        field.label = visible.prose(title if isinstance(title, str) and title.strip() else key)
        notes = [description.strip()] if isinstance(description, str) else []
        if is_json:
            field.schema = visible.json_block(schema if given is None else given)
        elif bounds := ", ".join(say.format(schema[word]) for word, say in _BOUNDS.items() if word in schema):
            notes.append(f"({bounds})" if notes else bounds.capitalize())
        field.help_text = visible.prose(" ".join(notes))
        self.fields[name] = field
