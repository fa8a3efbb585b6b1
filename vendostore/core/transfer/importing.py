"""Reading an export back: all of it in one transaction, or nothing."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import AlreadyExists, Invalid, VendostoreError, invalid
from vendostore.contract.fields import check_choice, check_int, check_object, check_subject
from vendostore.core.conf import conf
from vendostore.core.db import atomic, borrowing, rows
from vendostore.core.domains import transfers
from vendostore.core.transfer.file_format import CLOSING, FORMAT, OPENING, check_fields, check_time
from vendostore.core.transfer.loading import Loading

# A line holds a few payloads, or one with its vectors, and an editor may have escaped every character.
_PAYLOADS_A_LINE = 16


class Report(NamedTuple):
    subject: str
    # By record type.
    records: Counter[str]
    # What was not restored as it stood, and how often.
    changes: Counter[str]


@borrowing
def import_subject(file: BinaryIO, *, resume_approved: bool = False) -> Report:
    """Restore an export, for a subject that has no data here. Errors carry `details["line"]`.

    A call that was approved but not yet run may have run since the export, so it is closed as interrupted.
    `resume_approved` vouches that the exporting deployment has not run such calls and never will.
    """
    loading = Loading("", resume_approved=resume_approved)
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")
    try:
        with atomic():
            # Foreign keys keep their first plan, and no statistics show the tables growing meanwhile.
            rows("SET LOCAL enable_seqscan = off")
            records = _records(text, loading)
            loading.subject = _open(next(records, {}))
            return Report(loading.subject, _load(records, loading), loading.changes)
    except VendostoreError as error:
        line = max(loading.line, 1)
        message = f"Line {line}: {error.message} Nothing was imported."
        raise type(error)(message, **{**error.details, "line": line}) from None
    finally:
        text.detach()


def _records(text: io.TextIOWrapper, loading: Loading) -> Iterator[JsonObject]:
    longest = _PAYLOADS_A_LINE * conf().max_payload_bytes
    for loading.line, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
        if len(line) > longest:
            raise invalid("it", f"is longer than {_PAYLOADS_A_LINE} times the limit MAX_PAYLOAD_BYTES")
        try:
            line.encode()
        except UnicodeError:
            raise Invalid("it is not UTF-8. Unpack the file, or save it as UTF-8.") from None
        if not line.isspace():
            try:
                record = codec.parse(line.rstrip(), "it", conf())
            except Invalid as error:
                error.message = error.message.replace(": line 1 column", ": column")
                raise
            yield check_object(record, "it")


def _open(record: JsonObject) -> str:
    if record.pop("type", None) != OPENING:
        raise Invalid("this is not the opening record of a file that export_subject wrote.")
    if (version := check_int(record.get("format"), "format", 1)) > FORMAT:
        raise Invalid(f"the file has format {version}, and this release reads formats up to {FORMAT}.")
    check_fields(record, ("format", "subject", "exported_at"))
    check_time(record, "exported_at")
    subject = check_subject(record["subject"])
    if any(transfer.owned(subject).exists() for transfer in transfers() if transfer.owned):
        raise AlreadyExists(
            f"the subject {subject!r} already has data here, and an import never merges or overwrites. "
            "Export that data if you need it, then run erase_subject."
        )
    return subject


def _load(records: Iterator[JsonObject], loading: Loading) -> Counter[str]:
    loaders = {kind: load for transfer in transfers() for kind, load in transfer.loaders.items()}
    counts: Counter[str] = Counter()
    for record in records:
        kind = check_choice(record.pop("type", None), "type", [*loaders, CLOSING])
        if kind == CLOSING:
            loading.flush()
            _close(record, counts.total())
            if next(records, None) is not None:
                raise Invalid("it follows the closing record. Import one export at a time.")
            return counts
        loaders[kind](loading, record)
        counts[kind] += 1
    raise Invalid("the file ends here with no closing record, so it was cut off.")


def _close(record: JsonObject, found: int) -> None:
    check_fields(record, ("records",))
    if (stated := check_int(record["records"], "records")) != found:
        raise Invalid(
            f"the closing record counts {stated} records, but the file has {found}. "
            "If you added or removed lines on purpose, correct the count."
        )
