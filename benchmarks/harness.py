"""Starting contenders, and timing them in turns so that the machine's drift falls on all alike."""

import contextlib
import os
import pickle
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from benchmarks.worker import Call

ROOT = Path(__file__).resolve().parents[1]
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
# The peers would otherwise report their use to their makers.
_QUIET = {"ANONYMIZED_TELEMETRY": "False", "OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}


class WrongAnswer(Exception):
    """A contender was fast at something other than the job."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise WrongAnswer(what)


@dataclass(frozen=True)
class Row:
    """One contender at one piece of work. The others are compared with the work's first row."""

    work: str
    contender: str
    seconds: Sequence[float]
    ours: bool = False
    note: str = ""
    is_control: bool = False

    @property
    def is_peer(self) -> bool:
        return not (self.ours or self.is_control)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p99(self) -> float:
        return sorted(self.seconds)[int(len(self.seconds) * 0.99)]


class Contender(contextlib.AbstractContextManager["Contender"]):
    """The class `name` of `benchmarks.contenders.<module>`, in a process of its own."""

    def __init__(self, module: str, name: str, *arguments: object) -> None:
        self.ours = module == "ours"
        self._process = subprocess.Popen(
            [sys.executable if self.ours else PEERS_PYTHON, "-m", "benchmarks.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env={**os.environ, **_QUIET},
        )
        self._send((module, name, arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._send(None)
        self._process.wait()

    def time(self, calls: Sequence[Call]) -> list[tuple[float, Any]]:
        self._send(list(calls))
        assert self._process.stdout
        return [(seconds, pickle.loads(result)) for seconds, result in pickle.load(self._process.stdout)]

    def call(self, *call: Any) -> Any:
        return self.time([call])[0][1]

    def _send(self, message: object) -> None:
        assert self._process.stdin
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()


def in_turns(
    contenders: Mapping[str, Contender], calls: Callable[[str], Sequence[Call]], turn: int = 10
) -> Iterator[tuple[str, list[float], list[Any]]]:
    """Each contender's times and results for its `calls`. The first turn warms up, and gives no times."""
    planned = {name: calls(name) for name in contenders}
    done: dict[str, list[tuple[float, Any]]] = {name: [] for name in contenders}
    for start in range(0, max(map(len, planned.values())), turn):
        for name, contender in contenders.items():
            if share := planned[name][start : start + turn]:
                done[name] += contender.time(share)
    for name, timings in done.items():
        yield name, [seconds for seconds, _ in timings[turn:]], [result for _, result in timings]
