import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from elicitation.answers import check_answer
from elicitation.schemas import plain_schema
from vendostore.contract.errors import Invalid


def fits(content, schema):
    try:
        check_answer({"v": content}, {"properties": {"v": schema}})
    except Invalid as error:
        assert error.details["problems"]
        return False
    return True


def doubling_refs(levels):
    defs = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$defs": {**defs, f"d{levels}": {"type": "object"}}, "$ref": "#/$defs/d0"}


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"$ref": "#"}, "recursive"),
        ({"properties": {"next": {"$ref": "#"}}}, "recursive"),
        (
            {"$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}}, "$ref": "#/$defs/a"},
            "recursive",
        ),
        ({"properties": {"a": {"$ref": "#/$defs/missing"}}}, "#/$defs/missing"),
        ({"$ref": "https://schemas.invalid/a.json"}, "nothing is fetched"),
        ({"$ref": "#/required", "required": ["a"]}, "must be a schema"),
        (doubling_refs(14), "subschemas"),
        (doubling_refs(200), "deep"),
        ({"properties": {"a": {"pattern": "^(a+)+$"}}}, "properties.a.pattern"),
        ({"additionalProperties": False, "patternProperties": {"^(a+)+$": {}}}, "patternProperties"),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "a"}}, "items.pattern"),
        ({"$ref": "#/default", "default": {"pattern": "a"}}, "pattern"),
        ({"unevaluatedProperties": False}, "unevaluatedProperties"),
        ({"$dynamicRef": "#a"}, "$dynamicRef"),
        ({"items": {"$id": "other"}}, "items.$id"),
        ({"type": "text"}, "type"),
        ({"type": [{}]}, "type"),
        ({"required": "a"}, "required"),
        ({"properties": []}, "properties"),
        ({"enum": []}, "enum"),
        ({"multipleOf": 0}, "multipleOf"),
        ({"minLength": -1}, "minLength"),
        ({"exclusiveMinimum": True}, "exclusiveMinimum"),
        ([], "JSON object"),
    ],
)
def test_a_malformed_or_unbounded_schema_is_refused_by_name(schema, named):
    with pytest.raises(Invalid) as refusal:
        plain_schema(schema)
    assert named in str(refusal.value)
    assert refusal.value.details["field"].startswith("requested_schema")


def test_keywords_are_only_names_inside_properties_and_values():
    schema = {"properties": {"pattern": {"const": {"$ref": "#"}}, "$ref": {"type": "string"}}}
    check_answer({"pattern": {"$ref": "#"}, "$ref": "text"}, schema)
    with pytest.raises(Invalid, match=r"content\.\$ref"):
        check_answer({"$ref": 1}, schema)


def test_references_apply_together_with_their_siblings():
    schema = {"$defs": {"a/b": {"minimum": 1}}, "properties": {"n": {"$ref": "#/$defs/a~1b", "maximum": 3}}}
    check_answer({"n": 2}, schema)
    for outside in (0, 4):
        with pytest.raises(Invalid, match=r"content\.n"):
            check_answer({"n": outside}, schema)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer"}, 3, True),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"multipleOf": 0.4}, 10**400, 10**400 + 1),
        ({"uniqueItems": True}, [1, True, {"a": 0}, {"a": False}], [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]),
        ({"format": "email"}, "zoë@example.com", "zoe at example.com"),
        ({"format": "uri"}, "mailto:zoe@example.com", "example.com"),
        ({"format": "date"}, "2028-02-29", "2027-02-29"),
        ({"format": "date-time"}, "2027-01-31t12:00:00.5z", "2027-01-31T12:00:00"),
        ({"items": [{"type": "string"}], "additionalItems": False}, ["a"], ["a", "b"]),
        ({"dependencies": {"card": ["cvc"]}}, {"card": 1, "cvc": 2}, {"card": 1}),
        ({"dependencies": {"card": {"required": ["cvc"]}}}, {}, {"card": 1}),
        ({"additionalProperties": False}, {}, {"stray": 1}),
    ],
)
def test_keywords_judge_as_people_mean_them(schema, good, bad):
    assert fits(good, schema)
    assert not fits(bad, schema)


def test_every_problem_comes_with_its_path():
    schema = {"properties": {"age": {"minimum": 18}}, "required": ["name"]}
    with pytest.raises(Invalid) as refusal:
        check_answer({"age": 3}, schema)
    assert [problem["path"] for problem in refusal.value.details["problems"]] == [["age"], ["name"]]


def test_unique_items_is_linear_even_under_a_nested_dialect():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "uniqueItems": True}
    started = time.thread_time()
    assert fits([{"n": n} for n in range(5000)], schema)
    assert time.thread_time() - started < 0.4


@pytest.mark.parametrize(
    "items",
    [
        {"oneOf": [*({"const": n} for n in range(1, 2000)), {"const": 0}]},
        {"not": {"enum": [*range(1, 9000)]}},
        {"anyOf": [*[False] * 4000, True]},
        {"allOf": [{}] * 4000},
    ],
)
def test_a_wide_schema_times_a_long_answer_is_cut_short(items):
    started = time.thread_time()
    with pytest.raises(Invalid, match="takes too long"):
        check_answer([0] * 30_000, {"items": items})
    assert time.thread_time() - started < 1.5


SCALARS = st.none() | st.booleans() | st.integers(-2, 4) | st.sampled_from(["", "a", "bb"])
NAMES = st.sampled_from("abc")
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=5
)
SCHEMAS = st.recursive(
    st.booleans()
    | st.builds(dict, type=st.sampled_from(["integer", "string", "object", "array"]))
    | st.builds(dict, enum=st.lists(VALUES, min_size=1, max_size=3))
    | st.builds(dict, minimum=st.integers(0, 3), maxLength=st.integers(0, 2), multipleOf=st.integers(1, 3))
    | st.builds(dict, required=st.lists(NAMES, unique=True))
    | st.builds(lambda: {"$ref": "#/$defs/word"}),
    lambda inner: (
        st.dictionaries(
            st.sampled_from(["items", "contains", "not", "if", "then", "else", "additionalProperties"]), inner
        )
        | st.dictionaries(
            st.sampled_from(["allOf", "anyOf", "oneOf"]), st.lists(inner, min_size=1, max_size=3)
        )
        | st.builds(dict, properties=st.dictionaries(NAMES, inner), additionalProperties=inner)
    ),
    max_leaves=6,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(SCHEMAS, VALUES)
def test_the_verdict_equals_the_stock_validators(subschema, value):
    schema = {"$defs": {"word": {"type": "string"}}, "properties": {"v": subschema}}
    try:
        check_answer({"v": value}, schema)
        accepted = True
    except Invalid:
        accepted = False
    assert accepted == Draft202012Validator(schema).is_valid({"v": value})


@pytest.mark.parametrize("labelled", [False, True])
def test_many_picks_from_a_long_list_are_checked_in_time(labelled):
    values = [f"v{number}" for number in range(1_500)]
    items = {"anyOf": [{"const": value, "title": "A"} for value in values]} if labelled else {"enum": values}
    schema = {"type": "array", "items": items}
    check_answer(values[300:], schema)
    with pytest.raises(Invalid, match=r"content\.1200 does not fit"):
        check_answer([*values[300:], "A"], schema)
