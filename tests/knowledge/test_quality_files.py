"""The files that `benchmarks/quality.py` reads."""

import json
import runpy
from pathlib import Path

import pytest

read_items = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/quality.py"))["read_items"]
SAMPLE = '[{"documents": [{"id": "d1", "text": "café"}], "queries": [{"query": "x", "relevant": ["d1"]}]}]'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a.json").write_text(SAMPLE + "\r\n", encoding)
    assert read_items(tmp_path / "a.json") == ("a.json", json.loads(SAMPLE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["d1"]', '"d1"', r"queries\[0\]\.relevant"),
        ('["d1"]', "[]", "no query"),
        ('"text"', '"body"', "'text' is a required"),
        ("}]}]", "},]}]", "as JSON.*line 1"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (tmp_path / "a.json").write_text(SAMPLE.replace(old, new), "utf-8")
    with pytest.raises(SystemExit, match=message):
        read_items(tmp_path / "a.json")
