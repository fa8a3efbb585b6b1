"""A tool's return value as JSON. The tool has run, so a form that is close is better than a refusal."""

import dataclasses
import json
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from vendostore.contract.wire import fields_of


def json_form(result: Any) -> Any:
    """`result` itself if it has no such form."""
    try:
        return json.loads(json.dumps(result, default=_simpler))
    except Exception:  # A model's own serializer can raise anything.
        return result


def _simpler(value: Any) -> Any:
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return fields_of(value)
    return value.model_dump(mode="json")
