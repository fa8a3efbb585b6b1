"""Forms that are drawn from a schema, and the reason box."""

from typing import Any

from django import forms
from django.forms.renderers import DjangoTemplates
from django.http import QueryDict

from elicitation.answers import check_answer
from elicitation.inbox import visible
from elicitation.inbox.fields import ABSENT, Several, field_for, json_box
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid
from vendostore.contract.form_fields import is_nullable, plain_field
from vendostore.core.conf import conf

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


class _CardForm(forms.Form):
    default_renderer = DjangoTemplates()

    def __init__(self, key: str, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"q{key}-%s")


class ReasonForm(_CardForm):
    # Not a line, in which Enter would press Accept.
    reason = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 1, "dir": "auto", "class": "low"})
    )

    def clean_reason(self) -> str:
        reason: str = self.cleaned_data["reason"].replace("\r\n", "\n")
        try:
            _check_size(reason, "The reason")
        except Invalid as error:
            raise forms.ValidationError(error.message) from None
        return reason


class SchemaForm(_CardForm):
    """One field a property, or one JSON box for the whole value. Fields are named by position."""

    # The key of the result that it fills.
    part: str
    # A card's forms share the 1,000 values that Django takes in a request.
    max_values: int

    def __init__(self, schema: JsonObject | None, key: str, data: QueryDict | None = None) -> None:
        super().__init__(key, data)
        self._schema = schema
        # What to send, once the form is valid.
        self.value: Any = None
        # The property behind each field. None when one box takes the whole value.
        self._properties: dict[str, str] | None = {}
        if schema is not None and not self._add_properties(schema):
            self._properties, self.fields = None, {}
            self._add_whole(schema)

    def clean(self) -> None:
        if self._schema is not None:
            self.value = self._entered()
            self._check(self.value)

    def _entered(self) -> Any:
        given = {name: value for name, value in self.cleaned_data.items() if value is not ABSENT}
        if self._properties is None:
            return given.get("answer")
        return {self._properties[name]: given[name] for name in given}

    def _check(self, entered: Any) -> None:
        """Put each problem beside its field, even if others could not be read, to tell all at once."""
        unread = set(self.errors)
        try:
            _check_size(entered, self.part)
            check_answer(entered, self._schema, self.part)
        except Invalid as error:
            for problem in error.details.get("problems") or [{"path": [], "message": error.message}]:
                name, path = self._field_at(problem["path"])
                if unread and name in (None, *unread):
                    continue  # It may come only of what is missing.
                text = problem["message"].removesuffix(".")
                text = f"{'.'.join(map(str, path))}: {text}" if path else text[:1].upper() + text[1:]
                self.add_error(name, visible.plain(f"{text}."))

    def _field_at(self, path: list[Any]) -> tuple[str | None, list[Any]]:
        """The field that holds `path`, and the rest of the path."""
        if self._properties is None:
            return "answer", path
        name = next((name for name, key in self._properties.items() if [key] == path[:1]), None)
        return name, path[1:] if name else path

    def _add_properties(self, schema: JsonObject) -> bool:
        """False if fields cannot express the schema."""
        properties, required = schema.get("properties", {}), set(schema.get("required", ()))
        is_open_ended = not properties and (schema.get("additionalProperties") or schema.get("minProperties"))
        if schema.get("type", "object") != "object" or _RICH & schema.keys() or is_open_ended:
            return False
        self._properties, values = {}, 0
        for position, (key, given) in enumerate(properties.items()):
            name = f"f{position}"
            self._properties[name] = key
            field = self._add_property(name, key, given, key in required)
            values += len(field.options) if isinstance(field, Several) else 1
            if values > self.max_values:
                return False
        return required.issubset(properties)

    def _add_property(self, name: str, key: str, given: Any, required: bool) -> forms.Field:
        raise NotImplementedError

    def _add_whole(self, schema: JsonObject) -> None:
        raise NotImplementedError

    def _add(self, name: str, field: Any, key: str, schema: JsonObject, json_schema: object) -> None:
        """`json_schema` is what to show beneath a JSON box, and None for any other field."""
        title, description = schema.get("title"), schema.get("description")
        field.label = visible.prose(title if isinstance(title, str) and title.strip() else key)
        notes = [description.strip()] if isinstance(description, str) else []
        field.is_json = json_schema is not None
        if field.is_json:
            field.schema = visible.json_block(json_schema) if isinstance(json_schema, dict) else None
        elif bounds := ", ".join(say.format(schema[word]) for word, say in _BOUNDS.items() if word in schema):
            notes.append(f"({bounds})" if notes else bounds.capitalize())
        field.help_text = visible.prose(" ".join(notes))
        self.fields[name] = field


class AnswerForm(SchemaForm):
    part = "content"
    max_values = 900

    def _add_property(self, name: str, key: str, given: Any, required: bool) -> forms.Field:
        simple = plain_field(given, self._schema or {})
        # Pydantic's `x: int | None` is required, and only the box can say null.
        field = None if required and is_nullable(given) else field_for(simple, required)
        self._add(name, field or json_box(simple, required), key, simple, None if field else given)
        return self.fields[name]

    def _add_whole(self, schema: JsonObject) -> None:
        self._add("answer", json_box(schema, required=False), "Answer", schema, schema)


def _check_size(value: Any, name: str) -> None:
    codec.encode(value, name, conf(), "max_answer_bytes")
