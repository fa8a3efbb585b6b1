"""Checking what a caller or an import wants stored. Each gives a row, with `data` still in base64."""

import binascii
import re
from typing import Any

from vendostore.contract.checkpoints import Blob, Checkpoint, TaskWrite
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_batch, check_bool, check_int, check_keys, check_name, check_text
from vendostore.core.conf import conf

_KEY = re.compile(r"[A-Za-z0-9_-]{1,64}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# A namespace and two ids must fit in an index entry.
_MAX_ID_BYTES = 255
_MAX_PATH_BYTES = 2000
_MAX_INDEX = 2**31 - 1


def blob_row(value: object, field: str) -> JsonObject:
    given, at = _fields(value, field, Blob)
    return {"key": _check_key(given["key"], f"{at}key"), **_content(given, at, "max_payload_bytes")}


def checkpoint_row(value: object, field: str) -> JsonObject:
    given, at = _fields(value, field, Checkpoint)
    return {
        "namespace": check_path(given["namespace"], f"{at}namespace"),
        "public_id": check_label(given["id"], f"{at}id"),
        "parent_id": check_optional(given["parent_id"], f"{at}parent_id"),
        "run_id": check_optional(given["run_id"], f"{at}run_id"),
        "channels": "\n".join(check_names(given["channels"], f"{at}channels")),
        "builds_on_parent": check_bool(given["builds_on_parent"], f"{at}builds_on_parent"),
        **_content(given, at, "max_payload_bytes"),
    }


def write_row(value: object, field: str) -> JsonObject:
    given, at = _fields(value, field, TaskWrite)
    return {
        "namespace": check_path(given["namespace"], f"{at}namespace"),
        "checkpoint_id": check_label(given["checkpoint_id"], f"{at}checkpoint_id"),
        "task_id": check_label(given["task_id"], f"{at}task_id"),
        "task_path": check_path(given["task_path"], f"{at}task_path"),
        "index": check_int(given["index"], f"{at}index", -_MAX_INDEX, _MAX_INDEX),
        "channel": check_name(given["channel"], f"{at}channel"),
        # A checkpoint is read with all of its writes, so anything large belongs in a blob.
        **_content(given, at, "max_metadata_bytes"),
    }


def check_label(value: object, field: str) -> str:
    if len((label := check_name(value, field)).encode()) > _MAX_ID_BYTES:
        raise invalid(field, f"must be at most {_MAX_ID_BYTES} bytes")
    return label


def check_optional(value: object, field: str) -> str | None:
    return None if value is None else check_label(value, field)


def check_path(value: object, field: str) -> str:
    if _UNSTORABLE.search(path := check_text(value, field)) or len(path.encode()) > _MAX_PATH_BYTES:
        raise invalid(field, f"must be at most {_MAX_PATH_BYTES:,} bytes, without NUL or lone surrogates")
    return path


def check_names(value: object, field: str) -> list[str]:
    return [check_name(each, field) for each in check_batch(value, field, conf())]


def check_blob_keys(value: object, field: str) -> list[str]:
    """Bounded by their size: a step that fans out needs blobs for each branch, and cannot be split."""
    if not isinstance(value, list | tuple):
        raise invalid(field, "must be a list")
    keys = [_check_key(each, field) for each in value]
    conf().enforce("max_payload_bytes", sum(map(len, keys)), field)
    return keys


def _check_key(value: object, field: str) -> str:
    if not (isinstance(value, str) and _KEY.fullmatch(value)):
        raise invalid(field, "must be a blob's key: 1 to 64 letters, digits, - or _")
    return value


def _fields(value: object, field: str, kind: Any) -> tuple[JsonObject, str]:
    names = kind.__annotations__
    return check_keys(value, field, names, names), f"{field}." if field else ""


def _content(given: JsonObject, at: str, limit: str) -> JsonObject:
    text = check_text(given["data"], f"{at}data")
    try:
        size = len(binascii.a2b_base64(text, strict_mode=True))
    except ValueError:
        size = -3
    # Python lets spare padding pass, and PostgreSQL does not.
    if len(text) != (size + 2) // 3 * 4:
        raise invalid(f"{at}data", "must be base64")
    conf().enforce(limit, size, f"{at}data")
    return {"data": text, "needs": " ".join(check_blob_keys(given["needs"], f"{at}needs"))}
