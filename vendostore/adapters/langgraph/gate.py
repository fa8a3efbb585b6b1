"""Running each approved call at most once, although LangGraph runs an unfinished step again."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolInvocationError
from langgraph.types import Command

from vendostore.adapters.inbox import Decision, Inbox, ToolCall
from vendostore.contract.elicitation import CallFailed, Elicitation
from vendostore.contract.errors import NotFound

_WITHHELD = "The call ran. Its result is not kept here."
_FAILURE_WITHHELD = "The call failed, perhaps after it took effect. Its error is not kept here."


class NotRun(ToolInvocationError):
    """`ToolNode` gives the model the message of such an error as the call's result."""

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message


class _CutOff(BaseException):
    """It passes through `resume`, which would publish an `Exception` as the outcome."""


class Claim:
    """An `elicitation.resume` that waits for `report`. That renews the lease and publishes the outcome.

    It has a thread of its own, since a tool may start on any thread, with or without an event loop.
    """

    def __init__(self, elicitation: Elicitation, id: str) -> None:
        self._taken, self._result, self._ended = Future[None](), Future[Any](), Future[None]()
        threading.Thread(
            target=self._hold, args=(elicitation, id), name="vendostore-claim", daemon=True
        ).start()

    def is_won(self) -> bool:
        wait([self._taken, self._ended], return_when=FIRST_COMPLETED)
        if not self._taken.done():
            self._ended.result()
        return self._taken.done()

    def report(self, result: Any = None, error: str | None = None) -> None:
        """An outcome that cannot be published lapses into `interrupted`; the run's result still counts."""
        if error is None:
            self._result.set_result(result)
        else:
            self._result.set_exception(CallFailed(error))
        wait([self._ended])

    def cut_off(self) -> None:
        """Nobody knows how the call ended, so its lease lapses and it reads as `interrupted`."""
        self._result.set_exception(_CutOff())

    def _hold(self, elicitation: Elicitation, id: str) -> None:
        def run(tool_input: Any, content: Any) -> Any:
            self._taken.set_result(None)
            return self._result.result()

        try:
            elicitation.resume(id, run)
        except (NotFound, _CutOff):
            pass
        except Exception as error:
            self._ended.set_exception(error)
            return
        self._ended.set_result(None)


class Gate(BaseCallbackHandler):
    """Claims an approval as its tool starts, and publishes the outcome as it ends.

    An outcome is stored in the clear. So without `shows_results`, it says only whether the call succeeded.
    """

    raise_error = True

    def __init__(
        self, inbox: Inbox, decided: Sequence[tuple[ToolCall, Decision]], shows_results: bool
    ) -> None:
        self._inbox, self._shows_results, self._lock = inbox, shows_results, threading.Lock()
        # Among calls that cannot be told apart, one that has succeeded is the least likely to start again.
        self._decided = sorted(decided, key=lambda each: _progress(each[1]))
        self._started: dict[object, Decision] = {}
        self._running: dict[object, tuple[Decision, Claim]] = {}

    def take(self, key: object, decision: Decision) -> bool:
        claim = Claim(self._inbox.store.elicitation, decision.id)
        self._running[key] = decision, claim
        if not claim.is_won():
            self._running.pop(key, None)
            return False
        return True

    def report(self, key: object, result: Any = None, error: str | None = None) -> None:
        if not self._shows_results:
            result, error = _WITHHELD, None if error is None else _FAILURE_WITHHELD
        if running := self._running.pop(key, None):
            running[1].report(result, error)

    def fail(self, error: Exception) -> None:
        for key in list(self._running):
            self.report(
                key, error=f"The resumed run failed with {type(error).__name__}, and the call may have run."
            )

    def cut_off(self, *keys: object) -> None:
        """These calls, or all that are still running."""
        for key in keys or list(self._running):
            if running := self._running.pop(key, None):
                running[1].cut_off()

    def on_tool_start(
        self,
        serialized: dict[str, Any],
        input_str: str,
        *,
        run_id: UUID,
        inputs: dict[str, Any] | None = None,
        **more: Any,
    ) -> None:
        decision = self._decision_for(more.get("tool_call_id") or run_id, serialized["name"], inputs)
        if decision and not self.take(run_id, decision):
            raise NotRun(self._inbox.look_up(decision.id).explain())

    def on_tool_end(self, output: Any, *, run_id: UUID, **more: Any) -> None:
        if not (running := self._running.get(run_id)):
            return
        update = output.update if isinstance(output, Command) and isinstance(output.update, dict) else {}
        results = [each for each in (output, *update.get("messages", ())) if isinstance(each, ToolMessage)]
        if not results:
            return self.report(run_id, output)
        message, note = results[0], running[0].note
        self.report(run_id, message.content, message.text if message.status == "error" else None)
        if note and isinstance(message.content, str):
            message.content = f"{message.content}\n\n{note}"
        elif note:
            message.content = [*message.content, {"type": "text", "text": note}]

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **more: Any) -> None:
        if isinstance(error, Exception):
            self.report(run_id, error=f"{type(error).__name__}: {error}")
        else:
            self.cut_off(run_id)

    def _decision_for(self, call_id: object, name: str, inputs: object) -> Decision | None:
        """A call that has no id is known by its input."""
        with self._lock:
            for at, (call, decision) in enumerate(self._decided):
                given = decision.parked.tool_input if decision.parked else call.tool_input
                if call.tool_name == name and (call.call_id == call_id if call.call_id else given == inputs):
                    self._started.setdefault((call_id, name), self._decided.pop(at)[1])
                    break
            return self._started.get((call_id, name))


def _progress(decision: Decision) -> int:
    if decision.outcome is None:
        return 0
    return 3 if not (decision.parked and decision.parked.status == "accept") else 1 + decision.outcome.success
