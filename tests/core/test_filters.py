import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vendostore import errors, matches
from vendostore.contract.filters import parse_filter
from vendostore.contract.limits import Limits
from vendostore.core.db import borrowing, rows
from vendostore.core.db.filters import filter_sql

KEYS = st.sampled_from(["a", "a__b", "contains", "0", "a.b", "%s'\"", ""])
NUMBERS = st.sampled_from([0, 1, 1.0, -1.5, 0.1, 2**53 + 1, float(2**53), 1e23, 10**23])
STRINGS = st.sampled_from(["", "0", "1", "a", "B", "é", "z", "😀", "\uffff", "true"])
SCALARS = st.none() | st.booleans() | NUMBERS | STRINGS
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=1),
    max_leaves=3,
)
OPERATORS = st.one_of(
    st.tuples(st.sampled_from(["$ne", "$contains"]), SCALARS),
    st.tuples(st.sampled_from(["$in", "$nin"]), st.lists(SCALARS, max_size=4)),
    st.tuples(st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), NUMBERS | STRINGS),
    st.tuples(st.just("$exists"), st.booleans()),
)
TESTS = SCALARS | st.lists(SCALARS, max_size=4) | st.lists(OPERATORS, min_size=1, max_size=2).map(dict)


def matching_in_sql(documents, filter):
    condition, params = filter_sql(parse_filter(filter, Limits()), "document")
    sql = f"SELECT ({condition}) IS TRUE FROM jsonb_array_elements(%(documents)s::jsonb) document"
    return [row[0] for row in borrowing(rows)(sql, {**params, "documents": json.dumps(documents)})]


@settings(max_examples=300)
@given(
    values=st.lists(VALUES, min_size=8, max_size=12),
    filter=st.dictionaries(KEYS, TESTS, min_size=1, max_size=2),
)
def test_sql_agrees_with_matches(database, values, filter):
    documents = [{}, *(dict.fromkeys(filter, value) for value in values)]
    assert matching_in_sql(documents, filter) == [matches(document, filter) for document in documents]


@pytest.mark.parametrize(
    ("wanted", "passing"),
    [
        (0, [0, 0.0]),
        (False, [False]),
        (None, [None]),
        ([], []),
        (["0", False], [False, "0"]),
        ({"$gte": 0, "$lt": 1}, [0, 0.0]),
        ({"$gt": ""}, ["0"]),
        ({"$contains": 0}, [[0]]),
        ({"$exists": False}, ["absent"]),
        ({"$nin": [0, False, None, "0"]}, [[0], [[0]], "absent"]),
    ],
)
def test_json_types_are_kept_apart(database, wanted, passing):
    values = [0, 0.0, False, None, "0", [0], [[0]], "absent"]
    documents = [{} if value == "absent" else {"0": value} for value in values]
    for verdicts in (
        matching_in_sql(documents, {"0": wanted}),
        [matches(each, {"0": wanted}) for each in documents],
    ):
        assert repr([value for value, passed in zip(values, verdicts, strict=True) if passed]) == repr(
            passing
        )


@pytest.mark.parametrize(
    "filter",
    [
        {"a": {"$regex": "x"}},
        {"a": {"b": 1}},
        {"a": {}},
        {"a": [[1]]},
        {"a": {"$gt": None}},
        {"a": "\x00"},
        [],
    ],
)
def test_a_bad_filter_is_refused_by_name(filter):
    with pytest.raises(errors.Invalid, match=r"^filter"):
        matches({}, filter)
