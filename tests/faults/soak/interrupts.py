"""Runs the in-process caller beside the workers, and presses Ctrl-C at it again and again."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.waiting import wait_until


class InterruptedScript:
    """It has the store open once this is made."""

    def __init__(self, deployment, thread):
        self._said, self._log = (deployment.home.path / name for name in ("script.out", "script.log"))
        with self._said.open("w") as said, self._log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("script.py"), thread],
                env={**os.environ, **deployment.env},
                stdin=subprocess.PIPE,
                stdout=said,
                stderr=log,
            )
        wait_until(lambda: self._said.read_text() or self._process.poll() is not None, 90)

    def interrupt_until(self, over, journal, random):
        while not over.wait(random.uniform(0.005, 0.1)):
            self._process.send_signal(signal.SIGINT)
        self._process.communicate()
        for line in self._said.read_text().splitlines():
            journal.note(**json.loads(line))
        assert self._process.returncode == 0, self._log.read_text()[-3000:]
