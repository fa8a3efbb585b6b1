import json
import re

import pytest
from django.http import QueryDict
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitation.inbox.editing import InputForm
from tests.inbox.pages import address, errors_of, form_of, park, submit, text_of
from tests.inbox.test_forms import json_values, properties

SCHEMA = form_of(
    ["amount"],
    amount={"type": "number", "maximum": 40},
    note={"type": ["string", "null"]},
    days={"type": "integer", "default": 3},
)
ASKED = {"amount": 40.0, "unlisted": [1.0], "note": None}
UNTOUCHED = {"input-f0": "40.0", "input-f1": "[1.0]", "input-f2": "", "input-f3": ""}


@pytest.mark.parametrize(
    ("changes", "runs"),
    [
        ({}, ASKED),
        ({"input-f0": "40"}, ASKED),
        ({"input-f0": "10.5"}, {**ASKED, "amount": 10.5}),
        ({"input-f2": "Sorry", "input-f3": "3"}, {**ASKED, "note": "Sorry", "days": 3}),
        ({"input-f1": ""}, {"amount": 40.0, "note": None}),
    ],
)
def test_only_what_was_changed_changes(visitor, customer, subject, changes, runs):
    call = park(customer, ASKED, approver=subject, input_schema=SCHEMA)
    assert "unlisted JSON left out if empty" in text_of(visitor.get(address(call)).text)
    assert submit(visitor, call, **UNTOUCHED | changes).status_code == 303

    outcome = customer.elicitation.resume(call.id, lambda tool_input, _: tool_input)
    assert json.dumps(outcome.result) == json.dumps(runs)
    shown = re.findall(r'<pre class="(?:input|edit)">(.*?)</pre>', visitor.get(address(call)).text, re.S)
    assert [json.loads(text_of(each)) for each in shown] == ([ASKED] if runs is ASKED else [ASKED, runs])


def test_mistakes_in_the_input_and_the_answer_are_told_together(visitor, local):
    call = park(local, ASKED, form_of(["a"], a={"type": "integer"}), input_schema=SCHEMA)
    wrong = {"input-f0": "41", "input-f1": '{"a": 1, "a": 2}', "input-f3": "x"}
    errors = errors_of(submit(visitor, call, **UNTOUCHED | wrong))
    assert list(errors) == [*wrong, "f0"]
    assert "maximum of 40" in errors["input-f0"]
    assert "twice" in errors["input-f1"]

    assert submit(visitor, call, "decline", **UNTOUCHED | wrong).status_code == 303
    assert not local.elicitation.get(call.id).edited


@pytest.mark.parametrize("entered", ["null", ""])
def test_an_emptied_input_does_not_run_the_one_that_was_asked(visitor, local, entered):
    call = park(local, ["all"], input_schema={})
    assert list(errors_of(submit(visitor, call, **{"input-answer": entered}))) == ["input-answer"]


def test_without_a_form_an_input_cannot_be_changed(visitor, local):
    for call in (park(local, ASKED), park(local, {"text": "x" * 70_000}, input_schema=SCHEMA)):
        assert 'name="input-' not in visitor.get(address(call)).text
        assert submit(visitor, call, **{"input-f0": "1"}).status_code == 303
        assert not local.elicitation.get(call.id).edited


keys = st.sampled_from("abc")


@settings(max_examples=150)
@given(
    st.dictionaries(keys, properties | st.booleans()),
    st.lists(keys, unique=True),
    st.dictionaries(keys, json_values) | json_values,
)
def test_an_untouched_form_is_no_edit(fields, required, asked):
    schema, data = form_of(required, **fields), QueryDict(mutable=True)
    for field in InputForm(schema, asked, "k"):
        value = field.value()
        if value not in (None, False):
            data.setlist(field.html_name, value if isinstance(value, list) else [str(value)])
    form = InputForm(schema, asked, "k", data)
    assert (form.errors, form.value) == ({}, None)
