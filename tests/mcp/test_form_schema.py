"""Each schema becomes a form inside MCP's subset, with all its choices, or goes to the inbox."""

import pytest

from tests.mcp.clients import Person, accept, call, connect
from vendostore.mcp.form_schema import form_schema

TEXT = {"type": "string"}
A_OR_B = {"type": "string", "enum": ["a", "b"]}
SEVERAL = {"type": "array", "items": A_OR_B}
UNTITLED = [{"const": "a"}, {"const": "b"}]
HALF_TITLED = [{"const": "a", "title": "Ay"}, {"const": "b", "description": "Bee"}]
TITLED = [{"const": "a", "title": "Ay"}, {"const": "b", "title": "b"}]

SHOWN = [
    ({**TEXT, "default": None}, TEXT),
    ({**TEXT, "default": 5}, TEXT),
    ({**TEXT, "default": "", "maxLength": 3, "title": "T", "description": "D", "format": "date"},) * 2,
    ({**TEXT, "format": "uuid", "examples": ["a"], "minimum": 1}, TEXT),
    ({"type": "boolean", "default": "yes"}, {"type": "boolean"}),
    ({"type": "boolean", "default": False},) * 2,
    ({"type": "number", "default": True, "multipleOf": 2}, {"type": "number"}),
    ({"type": "number", "default": 0, "minimum": -0.5},) * 2,
    ({"type": "integer", "default": 1.5}, {"type": "integer"}),
    ({"enum": ["a", "b"], "default": "c"}, A_OR_B),
    ({**A_OR_B, "default": ["a"]}, A_OR_B),
    ({**A_OR_B, "default": "b"},) * 2,
    ({**A_OR_B, "enumNames": ["Only one"]}, A_OR_B),
    ({"type": ["string", "null"], "enum": ["a", "b", None]}, A_OR_B),
    ({**TEXT, "const": "a", "title": "T"}, {**TEXT, "enum": ["a"], "title": "T"}),
    ({**TEXT, "oneOf": UNTITLED}, A_OR_B),
    ({"anyOf": [{**TEXT, "const": "a"}, {"enum": ["b"]}, {"type": "null"}]}, A_OR_B),
    ({"anyOf": HALF_TITLED}, {**TEXT, "oneOf": TITLED}),
    ({"type": "array", "items": {"enum": ["a", "b"]}, "uniqueItems": True}, SEVERAL),
    ({"type": "array", "items": {"anyOf": UNTITLED}, "default": "a"}, SEVERAL),
    ({"type": "array", "items": {"oneOf": HALF_TITLED}}, {"type": "array", "items": {"anyOf": TITLED}}),
    ({**SEVERAL, "default": ["a", 1]}, SEVERAL),
    ({**SEVERAL, "default": ["a"], "minItems": 1},) * 2,
]
FOR_THE_INBOX = [
    {"type": "integer", "enum": [1, 2]},
    {"type": "number", "oneOf": [{"const": 1, "title": "One"}]},
    {"type": "boolean", "const": True},
    {"enum": ["a", 1]},
    {**TEXT, "enum": []},
    {**TEXT, "anyOf": [{"const": "a"}, {"minLength": 3}]},
    {**TEXT, "allOf": [A_OR_B]},
    {**A_OR_B, "oneOf": UNTITLED},
    {"type": ["string", "number"]},
    {"type": "array"},
    {"type": "array", "items": TEXT},
    {"type": "array", "items": {"type": "integer", "enum": [1]}},
    {"type": "object"},
    True,
]


def form_of(field, **rest):
    return {"type": "object", "properties": {"x": field}, **rest}


@pytest.mark.parametrize(("given", "shown"), SHOWN, ids=str)
def test_a_field_is_rebuilt_inside_the_subset(given, shown):
    assert form_schema(form_of(given, title="Root", additionalProperties=False)) == form_of(shown)


@pytest.mark.parametrize(
    "schema",
    [
        *map(form_of, FOR_THE_INBOX),
        form_of({"enum": ["a", None]}, required=["x"]),
        form_of({"type": ["string", "null"]}, required=["x"]),
        form_of(TEXT, required=["y"]),
        form_of(TEXT, dependentSchemas={"x": form_of(A_OR_B)}),
        {"type": "object", "additionalProperties": TEXT},
        A_OR_B,
    ],
    ids=str,
)
def test_what_a_form_cannot_say_has_no_form(schema):
    assert form_schema(schema) is None


async def test_every_form_reaches_the_client_and_a_rule_that_was_left_out_still_holds(server, key):
    given, shown = ({f"f{n}": pair[side] for n, pair in enumerate(SHOWN)} for side in (0, 1))
    schema = {"type": "object", "properties": given}
    person = Person(accept(f6=3), accept(f6=4))
    async with connect(server, key, elicitation_callback=person) as client:
        answer = await call(client, "ask_user", session_id="s1", message="Go?", requested_schema=schema)
    assert person.shown[0].requested_schema["properties"] == shown
    assert answer["content"] == {"f6": 4}
