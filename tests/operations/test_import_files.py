"""Files as people save, edit and damage them."""

import base64
import gzip
import io
import struct
import uuid

import pytest
from django.core.management import CommandError, call_command

import vendostore
from tests.operations.subjects import exported, file_of, fill, records_of, restore
from tests.support.servers import run_command
from vendostore.contract.errors import Invalid, VendostoreError

BOM = b"\xef\xbb\xbf"


@pytest.fixture(scope="module")
def sample(database):
    """The store of an erased subject, and the file that it left."""
    with vendostore.open(subject=uuid.uuid4().hex) as store:
        fill(store, uuid.uuid4().hex)
        data = exported(store.subject)
        store.erase()
        yield store, data


def refusal(store, data):
    with pytest.raises(VendostoreError) as caught:
        restore(data)
    assert len(records_of(exported(store.subject))) == 2
    assert caught.value.message.startswith(f"Line {caught.value.details['line']}: ")
    return caught.value


@pytest.mark.parametrize(
    "save",
    [
        lambda data: BOM + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: BOM + b"\r\n" + data.replace(b"\n", b"  \r\n \t\r\n"),
        lambda data: data.rstrip(),
        lambda data: file_of(records_of(data)),
    ],
    ids=["byte-order mark", "CRLF", "blank lines", "no last newline", "escaped and spaced"],
)
def test_the_way_it_was_saved_makes_no_difference(sample, save):
    store, data = sample
    restore(save(data))
    again = exported(store.subject)
    store.erase()
    assert again.splitlines()[1:] == data.splitlines()[1:]


def test_a_file_cut_off_anywhere_is_refused(sample):
    store, data = sample
    lines = data.splitlines(keepends=True)
    for count in range(1, len(lines), 6):
        assert "cut off" in refusal(store, b"".join(lines[:count])).message
    assert "not valid JSON" in refusal(store, data[:-5]).message


@pytest.mark.parametrize(
    ("damage", "line", "cause"),
    [
        (lambda lines: [], 1, "not the opening record"),
        (lambda lines: lines[1:], 1, "not the opening record"),
        (lambda lines: [lines[0].replace(b'"format":2', b'"format":3'), *lines[1:]], 1, "has format 3"),
        (lambda lines: [gzip.compress(b"".join(lines), mtime=0)], 1, "not UTF-8"),
        (lambda lines: [b"".join(lines).decode().encode("utf-16")], 1, "not UTF-8"),
        (lambda lines: [*lines[:3], b"\n", b'{"a": "\xe9"}\n'], 5, "not UTF-8"),
        (lambda lines: [*lines[:3], b"\r\n", b"{oops\n"], 5, "not valid JSON"),
        (lambda lines: [*lines[:3], b"[" * 100_000], 4, "MAX_JSON_DEPTH"),
        (lambda lines: [*lines[:3], b"[]"], 4, "must be a JSON object"),
        (lambda lines: [*lines[:-2], lines[-1]], -1, "correct the count"),
        (lambda lines: [*lines, lines[0]], -1, "follows the closing record"),
    ],
)
def test_damage_is_named_with_its_line(sample, damage, line, cause):
    store, data = sample
    lines = damage(data.splitlines(keepends=True))
    error = refusal(store, b"".join(lines))
    assert cause in error.message
    assert error.details["line"] == (len(lines) if line == -1 else line)


def test_an_endless_line_is_refused_without_reading_it_all(sample, settings):
    settings.VENDOSTORE = {"MAX_PAYLOAD_BYTES": 100}
    assert "MAX_PAYLOAD_BYTES" in refusal(sample[0], b"x" * 2_000).message


def test_each_record_given_twice_is_refused_at_its_second_line(sample):
    store, data = sample
    records = records_of(data)
    for at in {record["type"]: at for at, record in enumerate(records[1:-1], 1)}.values():
        error = refusal(store, file_of([*records[: at + 1], *records[at:]]))
        assert (error.code, error.details["line"]) == ("already_exists", at + 2)


def passage(*numbers):
    return [
        {
            "start": 0,
            "stop": 5,
            "vector": base64.b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode(),
        }
    ]


EDITS = [
    ("session", {}, {"id": "a/b"}, "id"),
    ("session", {"id": "empty"}, {"ttl_seconds": None}, "ttl_seconds"),
    ("session", {}, {"created_at": "2030-01-01 12:00"}, "created_at"),
    ("thread", {}, {"metadata": {"a": "\0"}}, "metadata"),
    ("thread", {}, {"updated_at": "9999-12-31T23:59:59Z"}, "updated_at"),
    ("thread", {}, {"subject": "someone else"}, "subject"),
    ("message", {}, {"thread": "absent"}, "thread"),
    ("message", {}, {"seq": 11}, "seq"),
    ("message", {}, {"revision": 0}, "revision"),
    ("message", {}, {"message": {"id": "m1", "n": float("nan")}}, "message"),
    ("message", {}, {"message": {"id": "another"}}, "message.id"),
    ("entry", {"id": "south"}, {"metadata": {"seq": "one"}}, "metadata.seq"),
    ("entry", {"id": "south"}, {"content": "south and more"}, "passages"),
    ("entry", {"id": "south"}, {"content": "s"}, "passages[0].stop"),
    ("entry", {"id": "south"}, {"model": "another"}, "model"),
    ("entry", {"id": "south"}, {"passages": passage(1, 0)}, "model"),
    ("entry", {"id": "south"}, {"passages": passage(0, 0, 0)}, "passages[0].vector"),
    ("entry", {"id": "south"}, {"passages": passage(1e20, 1, 0)}, "passages[0].vector"),
    ("entry", {"id": "south"}, {"passages": passage(float("nan"), 1, 0)}, "passages[0].vector"),
    ("tool", {}, {"tool": {"name": "a/b"}}, "tool.name"),
    ("question", {"id": "pending"}, {"url": "javascript:alert(1)"}, "url"),
    ("question", {"id": "pending"}, {"expires_at": "2999-01-01T00:00:00Z"}, "expires_at"),
    ("question", {"id": "pending"}, {"tool_input": {}}, "tool_input"),
    ("question", {"id": "answered"}, {"requested_schema": {"$ref": "#"}}, "requested_schema"),
    ("question", {"id": "answered"}, {"content": {"ok": "yes"}}, "content.ok"),
    ("question", {"id": "declined"}, {"run_state": "running"}, "run_state"),
    ("question", {"id": "finished"}, {"run_state": "unclaimed"}, "lease"),
    ("question", {"id": "finished"}, {"outcome": {"success": True}}, "outcome.result"),
]


@pytest.mark.parametrize(("kind", "which", "edit", "field"), EDITS, ids=[str(each[2])[:40] for each in EDITS])
def test_an_edit_that_a_store_would_refuse_is_refused(sample, kind, which, edit, field):
    store, data = sample
    records = records_of(data)
    at = next(at for at, each in enumerate(records) if each.items() >= {"type": kind, **which}.items())
    records[at].update(edit)
    error = refusal(store, file_of(records))
    assert error.details["line"] == at + 1
    assert error.details["field"].startswith(field)


def test_no_field_of_the_wrong_type_crashes_the_import(sample):
    records = records_of(sample[1])
    for at in {record["type"]: at for at, record in enumerate(records)}.values():
        parents = [
            each for each in records[:at] if each["type"] in ("vendostore", "session", "thread", "toolset")
        ]
        for field in records[at]:
            edited = [*parents, {**records[at], field: [{"\0": float("inf")}]}]
            with pytest.raises(Invalid, match=f"^Line {len(edited)}: (?!the file ends)"):
                restore(file_of(edited))


def test_the_command_reports_in_plain_lines(sample, tmp_path):
    store, data = sample
    path, output = tmp_path / "export.jsonl", io.StringIO()
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_subject", str(path))
    path.write_bytes(data)
    call_command("import_subject", str(path), stdout=output)
    with pytest.raises(CommandError, match=r"already has data.*Nothing was imported"):
        call_command("import_subject", str(path))
    store.erase()
    assert "  thread: 2" in output.getvalue().splitlines()


def test_the_command_reports_a_subject_that_the_terminal_cannot_show(local, tmp_path):
    local.sessions.put("s")
    (path := tmp_path / "export.jsonl").write_bytes(exported(local.subject))
    local.erase()
    done = run_command("import_subject", str(path), env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, r"zo\xeb" in done.stdout) == (0, True), done.stderr
