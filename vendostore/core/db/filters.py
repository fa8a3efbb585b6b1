"""Metadata filters as SQL. A property test holds this to `vendostore.matches`."""

import json
from collections.abc import Sequence
from typing import Any

from vendostore.contract.filters import Condition

_FEW_CONDITIONS = 2
_COMPARISONS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}


def filter_sql(conditions: Sequence[Condition], column: str) -> tuple[str, dict[str, Any]]:
    """A boolean expression over the `jsonb` expression `column`, and its named parameters."""
    # Each mention of `column` parses the row's text again, so a longer filter shares one parse.
    document = column if len(conditions) <= _FEW_CONDITIONS else "parsed.document"
    clauses = []
    params: dict[str, Any] = {}
    for number, (key, operator, operand) in enumerate(conditions):
        key_name, operand_name = f"filter_key_{number}", f"filter_operand_{number}"
        params[key_name] = key
        params[operand_name] = json.dumps([operand] if operator == "$contains" else operand)
        value = f"({document} -> %({key_name})s::text)"
        clauses.append(_clause(operator, operand, value, f"%({operand_name})s::jsonb"))
    test = " AND ".join(clauses) or "true"
    if document != column:
        test = f"(SELECT {test} FROM (SELECT {column} AS document OFFSET 0) AS parsed)"
    return test, params


def _clause(operator: str, operand: Any, value: str, given: str) -> str:
    if operator == "$exists":
        return f"to_jsonb({value} IS NOT NULL) = {given}"
    if operator == "$contains":
        return f"{value} @> {given}"
    if operator in ("$in", "$nin"):
        # An array contains a scalar that it holds, but also any array made of its elements.
        among = f"({given} @> {value} AND jsonb_typeof({value}) <> 'array')"
        return among if operator == "$in" else f"{among} IS NOT TRUE"
    comparison = _COMPARISONS[operator]
    if isinstance(operand, str):
        # jsonb orders strings by the database's locale; "C" is code point order, like Python's.
        texts = f"""({value} #>> '{{}}') COLLATE "C" {comparison} ({given} #>> '{{}}')"""
        return f"(jsonb_typeof({value}) = 'string' AND {texts})"
    return f"(jsonb_typeof({value}) = 'number' AND {value} {comparison} {given})"
