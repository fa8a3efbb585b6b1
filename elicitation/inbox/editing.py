"""A call's input as a form, filled in with what was asked.

A value gets a plain field only if that field, untouched, gives the value back. Any other gets a JSON box,
which always does. So a form that nobody touched is no edit.
"""

import contextlib
from typing import Any

from django import forms
from django.http import QueryDict

from elicitation.answers import same_json
from elicitation.inbox.fields import ABSENT, field_for, json_box, label_of
from elicitation.inbox.forms import SchemaForm
from vendostore.contract.codec import JsonObject
from vendostore.contract.form_fields import is_nullable, plain_field


class InputForm(SchemaForm):
    prefix = "input"
    part = "tool_input"
    max_values = 90

    def __init__(self, schema: JsonObject, asked: Any, key: str, data: QueryDict | None = None) -> None:
        self._asked = asked
        # The keys that an empty field sets to null.
        self._nullable: set[str] = set()
        super().__init__(schema, key, data)

    def _add_properties(self, schema: JsonObject) -> bool:
        if not isinstance(self._asked, dict):
            return False
        listed = schema.get("properties", {})
        every_key = {key: listed.get(key, True) for key in (*self._asked, *listed)}
        return bool(every_key) and super()._add_properties({**schema, "properties": every_key})

    def _add_whole(self, schema: JsonObject) -> None:
        self._add("answer", json_box({"default": self._asked}, True), "Input", {}, schema)

    def _add_property(self, name: str, key: str, given: Any, required: bool) -> forms.Field:
        asked = self._asked.get(key, ABSENT)
        simple = plain_field(given, self._schema or {})
        simple["title"] = label_of(key, simple.get("title"))
        # The schema's default was not asked for, and a time picker would change the zone and the precision.
        simple.pop("default", None)
        if simple.get("format") == "date-time":
            del simple["format"]
        if asked is not ABSENT:
            simple["default"] = asked
            if is_nullable(given):
                self._nullable.add(key)
        required = required and asked is not ABSENT and key not in self._nullable
        field = field_for(simple, required, no_choice="(empty)")
        if field and not self._is_as_asked(key, _untouched(field)):
            field = None
        shown: Any = field or json_box(simple, required)
        self._add(name, shown, key, simple, None if field else given)
        with contextlib.suppress(forms.ValidationError):
            if asked is not ABSENT and shown.clean("") is ABSENT:
                shown.if_empty = "null if empty" if key in self._nullable else "left out if empty"
        return self.fields[name]

    def _is_as_asked(self, key: str, entered: Any) -> bool:
        if entered is ABSENT and key in self._nullable:
            entered = None
        return same_json(entered, self._asked.get(key, ABSENT))

    def _entered(self) -> Any:
        if self._properties is None:
            return super()._entered()
        entered = {}
        for name, value in self.cleaned_data.items():
            key = self._properties[name]
            if self._is_as_asked(key, value):
                value = self._asked.get(key, ABSENT)  # So that 40.0 stays 40.0.
            elif value is ABSENT and key in self._nullable:
                value = None
            if value is not ABSENT:
                entered[key] = value
        return entered

    def _check(self, entered: Any) -> None:
        """What was asked can be accepted even if it does not fit the schema, so only an edit is checked."""
        if not self.errors and same_json(entered, self._asked):
            self.value = None
        elif entered is None and not self.errors:
            # The store takes null for "no edit", and would run what was asked.
            self.add_error("answer", "The input cannot be changed to null.")
        else:
            super()._check(entered)


def _untouched(field: forms.Field) -> Any:
    """What the field gives if nobody changes it. If it refuses that, something that equals no value."""
    try:
        return field.clean(field.initial)
    except forms.ValidationError as error:
        return error
