import shlex
import subprocess
import sys

import pytest

from tests.support.servers import ROOT

QUICKSTART = [sys.executable, str(ROOT / "examples" / "quickstart.py")]


def test_it_finds_a_passage_by_meaning_and_goes_on_when_another_process_answers(local, subject, tmp_path):
    (tmp_path / "pets.txt").write_text("The puppy chewed my slippers.\r\n", encoding="utf-8-sig")
    (tmp_path / "money.txt").write_text("The invoice was settled by bank transfer.")
    arguments = [*map(str, tmp_path.iterdir()), "--subject", subject, "--query", "dog ruins footwear"]

    with subprocess.Popen([*QUICKSTART, *arguments], stdout=subprocess.PIPE, text=True) as asking:
        command = next(line for line in asking.stdout if "--answer" in line)
        subprocess.run(shlex.split(command), check=True)
        assert asking.stdout.read() == "Got accept: {'helpful': True}. The thread has 3 messages.\n"
    assert asking.returncode == 0

    (thread,) = local.threads.list_threads().items
    assert local.threads.messages(thread.id)[1]["content"] == "From pets.txt:\nThe puppy chewed my slippers."


@pytest.mark.parametrize(
    ("content", "problem"), [(None, "Cannot read"), ("é".encode("utf-16"), "is not UTF-8")]
)
def test_a_file_that_cannot_be_read_is_named(local, subject, tmp_path, content, problem):
    file = tmp_path / "notes.txt"
    if content:
        file.write_bytes(content)
    result = subprocess.run([*QUICKSTART, str(file), "--subject", subject], capture_output=True, text=True)
    assert (result.returncode, problem in result.stderr, str(file) in result.stderr) == (1, True, True)
    assert local.sessions.list().items == []
