"""The manual's samples run, and its links and test names lead somewhere."""

import re
import subprocess
import sys

import pytest

from tests.support.servers import ROOT, make_key
from vendostore.core.conf import DEFAULTS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", list(filter(samples, PAGES)), ids=name)
def test_a_pages_samples_run_as_one_script(page, server, subject, tmp_path, monkeypatch):
    script = tmp_path / "sample.py"
    script.write_text("\n".join(samples(page)).replace("http://127.0.0.1:8000", server.url))
    monkeypatch.setenv("VENDOSTORE_KEY", make_key(subject))
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_within_the_project_resolve(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_guarantee_names_a_test_that_exists():
    source = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text())
    assert named
    assert [each for each in named if f"def {each}(" not in source] == []


def test_every_setting_and_command_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    commands = [
        file.stem for app in ("vendostore", "knowledge") for file in ROOT.glob(f"{app}/**/commands/[a-z]*.py")
    ]
    assert [each for each in (*DEFAULTS, *commands) if f"`{each}" not in manual] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [name(page) for page in PAGES[1:] if f"({name(page)})" not in readme] == []
