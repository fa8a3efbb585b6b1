"""Paused runs: an agent's run that waits for people, and then goes on in one process, wherever that is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import Claim
from vendostore.contract.twins import twin
from vendostore.contract.values import Page


@dataclass(frozen=True, kw_only=True, slots=True)
class RunSummary:
    """A paused run without its state. `failures` counts the attempts to resume it that failed in a row."""

    subject: str
    thread_id: str
    kind: str
    waits_for: list[str]
    failures: int
    paused_at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class PausedRun(RunSummary):
    state: Any


class Runs(ABC):
    """What the adapters keep their paused runs in. A thread has at most one, which goes when it does.

    Until the run finishes, only the holder of its lease can add messages: others get `RunPaused`.
    A write with a lease that someone else has since taken raises `AlreadyClaimed`.
    """

    @abstractmethod
    def pause(
        self,
        thread_id: str,
        kind: str,
        state: Any,
        waits_for: Sequence[str] = (),
        messages: Sequence[JsonObject] = (),
        lease: str | None = None,
        expected_tail: int | None = None,
        *,
        by_id: bool = False,
        remove: Sequence[str] = (),
        expected_revisions: dict[str, int | None] | None = None,
    ) -> Claim:
        """Save a run and append `messages`, all or nothing, creating the thread if needed.

        `kind` names the code that can resume it. `waits_for` holds the ids of its questions, which are asked
        with this `thread_id`. The caller holds the run until `release`, and with that `lease` can save again.
        Raises `RunPaused` if the thread has another run. `expected_tail` guards the messages, as in `append`.

        With `by_id`, messages are written as `upsert_many` writes them. The messages named in `remove` go.
        `expected_revisions` is as in `append`, and both guards hold even if there are no messages.
        """

    @abstractmethod
    def get(self, thread_id: str) -> PausedRun | None:
        """The thread's paused run, or None."""

    @abstractmethod
    def list_ready(
        self,
        kind: str | None = None,
        *,
        all_subjects: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[RunSummary]:
        """The runs that nobody holds and whose questions are all closed, in any way. The oldest is first.

        `all_subjects` needs a service key or in-process code, and is implied by a key that names no subject.
        """

    @abstractmethod
    def claim(self, thread_id: str, lease: str | None = None) -> Claim:
        """Hold the run or, with its `lease`, go on holding it. Read its state after this, not before.

        Raises `AlreadyClaimed` while another holds it, and `NotFound` if there is none.
        """

    @abstractmethod
    def release(self, thread_id: str, lease: str, *, failed: bool = False) -> None:
        """Let go of the run, if the lease still holds it.

        One that `failed` is left out of `list_ready` for 2 s, doubling with each failure up to an hour.
        """

    @abstractmethod
    def finish(
        self,
        thread_id: str,
        lease: str,
        messages: Sequence[JsonObject] = (),
        *,
        by_id: bool = False,
        remove: Sequence[str] = (),
        expected_revisions: dict[str, int | None] | None = None,
    ) -> None:
        """Append `messages` and remove the run, all or nothing. The options are those of `pause`."""

    apause = twin(pause)
    aget = twin(get)
    alist_ready = twin(list_ready)
    aclaim = twin(claim)
    arelease = twin(release)
    afinish = twin(finish)
