import json
import re

import pytest
from django.contrib.auth.models import User
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitation.inbox.forms import AnswerForm
from elicitation.inbox.visible import json_block, json_html
from elicitation.schemas import plain_schema
from tests.inbox.pages import address, errors_of, form_of, hidden_fields, park, submit, text_of

SIZES = [{"const": "s", "title": "Small"}, {"const": "xl", "title": "Huge"}]
TEXT, NUMBER, INTEGER = {"type": "string"}, {"type": "number"}, {"type": "integer"}
LEFT_OUT = object()


@pytest.mark.parametrize(
    ("schema", "entered", "expected"),
    [
        (TEXT, "  padded\r\nlines  ", "  padded\nlines  "),
        (TEXT, "", LEFT_OUT),
        ({**TEXT, "default": "cleared"}, "", ""),
        ({**TEXT, "format": "email"}, " zoë@example.com ", "zoë@example.com"),
        ({**TEXT, "format": "uri"}, "urn:isbn:1", "urn:isbn:1"),
        ({**TEXT, "format": "date"}, "2030-02-28", "2030-02-28"),
        ({**TEXT, "format": "date-time"}, "2030-02-28T09:30", "2030-02-28T09:30:00Z"),
        ({**TEXT, "format": "date-time"}, "2030-02-28T09:30+02:00", "2030-02-28T07:30:00Z"),
        (NUMBER, "19.99", 19.99),
        (NUMBER, "0", 0),
        (NUMBER, "9007199254740993", 9007199254740993),
        (INTEGER, "-3", -3),
        ({"type": "boolean"}, "1", False),
        ({"type": "boolean"}, "", LEFT_OUT),
        ({"type": "boolean", "default": True}, [], False),
        ({"type": "boolean", "default": False}, "on", True),
        ({**TEXT, "enum": ["a", " b\0"]}, "1", " b\0"),
        ({**TEXT, "enum": ["s", "xl"], "enumNames": ["Small", "Huge"]}, "1", "xl"),
        ({**TEXT, "oneOf": SIZES}, "0", "s"),
        ({"enum": [1, True, None]}, "1", True),
        ({"type": "array", "items": {**TEXT, "enum": ["a", "b", "c"]}}, ["0", "2"], ["a", "c"]),
        ({"type": "array", "items": {"anyOf": SIZES}}, ["1"], ["xl"]),
        ({"type": "array", "items": {"anyOf": SIZES}, "minItems": 1}, [], LEFT_OUT),
        ({"type": "array", "items": {"anyOf": SIZES}, "default": ["s"]}, [], []),
        ({"anyOf": [INTEGER, {"type": "null"}], "default": None}, "7", 7),
        ({"$ref": "#/$defs/Size"}, "1", "xl"),
        ({"type": "array", "items": {"$ref": "#/$defs/Size"}}, ["0", "1"], ["s", "xl"]),
        ({"type": ["string", "null"]}, "plain words", "plain words"),
        ({"type": "object"}, '\ufeff{"z": [1.0, null], "a": {}}', {"z": [1.0, None], "a": {}}),
    ],
)
def test_a_field_gives_the_exact_value(visitor, local, schema, entered, expected):
    whole = {**form_of(**{"status": schema}), "$defs": {"Size": {"enum": ["s", "xl"]}}}
    question = local.elicitation.set_pending("s", "Well?", whole)

    assert submit(visitor, question, f0=entered).status_code == 303
    content = local.elicitation.get(question.id).content
    assert json.dumps(content) == json.dumps({} if expected is LEFT_OUT else {"status": expected})


@pytest.mark.parametrize(
    ("schema", "entered", "error"),
    [
        (TEXT, " ", "required"),
        ({"type": "boolean"}, "", "required"),
        ({**TEXT, "maxLength": 2}, "abc", "too long"),
        ({**TEXT, "format": "email"}, "nobody", "Enter an email address."),
        ({**TEXT, "format": "date"}, "2030-02-30", "Enter a date."),
        ({**TEXT, "format": "date-time"}, "0001-01-01T00:00+05:00", "Enter a date and a time."),
        ({**TEXT, "format": "email"}, "john@example,com", "Enter an email address."),
        ({**TEXT, "format": "date"}, "0027-03-05", "four digits"),
        ({**TEXT, "format": "date-time"}, "0027-03-05T10:00", "four digits"),
        (NUMBER, "12345678901234567.89", "more digits"),
        ({"type": "object"}, '{"a": 12345678901234567.89}', "more digits"),
        (NUMBER, "1,250", "Enter a number"),
        (NUMBER, "nan", "Enter a number"),
        (INTEGER, "9" * 5000, "Enter a whole number."),
        ({**INTEGER, "minimum": 18}, "17", "minimum of 18"),
        ({"anyOf": [{**INTEGER, "minimum": 18}, {"type": "null"}]}, "17", "minimum of 18"),
        ({"anyOf": [form_of(["zip"], zip=TEXT), {"type": "null"}]}, "{}", "zip: it is required"),
        ({"anyOf": [{"type": "null"}, {"type": "null"}]}, "17", "not valid"),
        ({**TEXT, "oneOf": SIZES}, "Small", "valid choice"),
        ({"type": "array", "items": {"anyOf": SIZES}, "maxItems": 1}, ["0", "1"], "Choose fewer."),
        ({"type": "object"}, "{oops", "not valid JSON"),
        (form_of(["zip"], zip=TEXT), "{}", "zip: it is required"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_stands_beside_its_field_and_the_rest_is_kept(visitor, local, schema, entered, error):
    question = local.elicitation.set_pending("s", "Well?", form_of(["b"], a=TEXT, b=schema))
    reply = submit(visitor, question, f0="keep me", f1=entered)

    assert reply.status_code == 400
    assert list(errors_of(reply)) == ["f1"]
    assert error in errors_of(reply)["f1"]
    assert 'value="keep me"' in reply.text
    assert local.elicitation.get(question.id).status == "pending"


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        ({"type": "array", "items": INTEGER}, [1, 2]),
        ({"type": "object", "required": ["undescribed"]}, {"undescribed": 1}),
        ({"oneOf": [form_of(["a"]), form_of(["b"])]}, {"b": 2}),
        (form_of(many={"type": "array", "items": {"enum": list(range(1500))}}), {"many": [0, 1499]}),
    ],
)
def test_one_json_box_takes_what_fields_cannot(visitor, local, schema, answer):
    question = local.elicitation.set_pending("s", "Well?", schema)

    assert list(errors_of(submit(visitor, question, answer="true"))) == ["answer"]
    assert submit(visitor, question, answer=json.dumps(answer)).status_code == 303
    assert local.elicitation.get(question.id).content == answer


def test_an_answer_past_the_limit_is_refused_on_the_form(visitor, local):
    question = local.elicitation.set_pending("s", "Well?", form_of(a=TEXT))
    reply = submit(visitor, question, f0="x" * 70_000)
    assert reply.status_code == 400
    assert "MAX_ANSWER_BYTES" in reply.text


def test_declining_needs_no_valid_form_and_sends_nothing_of_it(visitor, local):
    question = local.elicitation.set_pending("s", "Well?", form_of(["a", "b"], a=TEXT, b=INTEGER))
    submit(visitor, question, "decline", f0="private", f1="x")
    closed = local.elicitation.get(question.id)
    assert (closed.status, closed.content) == ("decline", None)


def test_a_title_hides_no_value_and_a_default_no_character(visitor, local):
    schema = form_of(a={"oneOf": [{"const": "delete", "title": "Keep"}]}, b={**TEXT, "default": "a\u202eb"})
    shown = text_of(visitor.get(address(local.elicitation.set_pending("s", "Well?", schema))).text)
    assert "Keep (delete)" in shown
    assert '"a\\u202eb"' in shown


odd_text = st.text(st.sampled_from('a"\\<&: \n\0\ud83d\u202e\u200bא\U000e0041\ufe0f') | st.characters())
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | odd_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(odd_text, inner, max_size=3),
    max_leaves=6,
)


@given(json_values)
def test_shown_json_decodes_to_the_value_and_hides_nothing(value):
    for shown in (text_of(json_html(value)), json_block(value)):
        assert json.dumps(json.loads(shown)) == json.dumps(value)
        assert shown.replace("\n", "").isprintable()
        assert "\ufe0f" not in shown


annotations = dict.fromkeys(["title", "description", "default", "enumNames", "const"], json_values)
properties = st.fixed_dictionaries(
    {},
    optional={
        **annotations,
        "type": st.sampled_from(["string", "number", "integer", "boolean", "array", ["string", "null"]]),
        "format": st.sampled_from(["date", "date-time", "email", "uri"]),
        "enum": st.lists(json_values, min_size=1, max_size=2),
        "items": st.just(True) | st.just({"anyOf": SIZES}),
        "anyOf": st.sampled_from([[True, {"type": "null"}], [{"type": "null"}, TEXT], SIZES]),
    },
)


@settings(max_examples=60)
@given(st.dictionaries(odd_text, properties | st.booleans(), max_size=2))
def test_any_schema_that_the_store_takes_can_be_drawn(fields):
    schema = {"properties": fields}
    plain_schema(schema)
    drawn = "".join(f"{field.label}{field.help_text}{field}" for field in AnswerForm(schema, "k"))
    assert len(set(re.findall(r'name="f\d"', drawn))) == len(fields)
    assert not re.search("[\0\ud83d\u202e\u200b]", drawn)


def test_all_mistakes_are_told_at_once(visitor, local):
    schema = form_of(["a", "b", "c"], a=NUMBER, b={**INTEGER, "minimum": 18}, c={**TEXT, "maxLength": 2})
    question = local.elicitation.set_pending("s", "Well?", schema)
    errors = errors_of(submit(visitor, question, f0="many", f1="17", f2="abc"))
    assert (errors["f0"], list(errors)) == ("Enter a number, such as 1250.5.", ["f0", "f1", "f2"])


def test_a_page_answers_only_as_the_user_whom_it_names(visitor, user, team):
    question, colleague = park(team, {}), User.objects.create_user(f"colleague of {user.username}")
    colleague.groups.set(user.groups.all())
    old_page = hidden_fields(visitor.get(address(question)))
    visitor.force_login(colleague)
    form = {**hidden_fields(visitor.get(address(question))), "status": "accept"}
    assert visitor.post(address(question), {**form, "shown": old_page["shown"]}).status_code == 409
    assert team.elicitation.get(question.id).status == "pending"
    assert visitor.post(address(question), form).status_code == 303
