import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vendostore.contract import codec, errors
from vendostore.contract.fields import encode_metadata
from vendostore.contract.limits import Limits

# Low surrogates are left out: after a high one, JSON reads the two as one character.
TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('\x00\ud83d\\u0d8"'))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda children: st.lists(children) | st.dictionaries(TEXT, children),
    max_leaves=10,
)


@given(VALUES)
def test_any_json_value_comes_back_exactly_from_text_that_postgresql_can_store(value):
    text = codec.encode(value, "value", Limits())
    assert b"\x00" not in text.encode()
    assert json.dumps(codec.decode(text)) == json.dumps(value)


@given(st.text(st.sampled_from("\x00\ud83d\\u0d8")))
def test_metadata_is_refused_exactly_when_it_holds_what_jsonb_cannot(text):
    if "\x00" in text or "\ud83d" in text:
        with pytest.raises(errors.Invalid, match="metadata"):
            encode_metadata({"key": text}, "metadata", Limits())
    else:
        assert codec.decode(encode_metadata({"key": text}, "metadata", Limits())) == {"key": text}


@pytest.mark.parametrize("value", [float("inf"), (1, 2), {1, 2}, {None: 1}, object()], ids=type)
def test_what_would_not_come_back_the_same_is_refused(value):
    with pytest.raises(errors.Invalid, match=r"^state holds"):
        codec.encode({"in": [value]}, "state", Limits())


def test_a_cycle_is_refused():
    cycle = []
    cycle += [cycle, cycle]
    with pytest.raises(errors.LimitExceeded, match="MAX_JSON_DEPTH"):
        codec.encode(cycle, "state", Limits())
