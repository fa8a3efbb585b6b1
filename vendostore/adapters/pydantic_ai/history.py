"""An agent's message history in a thread."""

from typing import Any

from pydantic_ai import AgentRunResult
from pydantic_ai.messages import ModelMessage
from pydantic_ai.result import StreamedRunResult

from vendostore.adapters.pydantic_ai.log import Log, dump_messages
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_id
from vendostore.contract.store import Vendostore
from vendostore.contract.twins import twin

Result = AgentRunResult[Any] | StreamedRunResult[Any, Any]


class ThreadHistory:
    """A conversation's messages, a row each, in the thread `thread_id`. Thread ids are global: mint them."""

    def __init__(self, store: Vendostore, thread_id: str) -> None:
        self._threads = store.threads
        self._thread_id = check_id(thread_id, "thread_id")

    def load(self) -> list[ModelMessage]:
        """Every message of the current branch, to pass to a run as `message_history`."""
        log = Log(self._threads.list(self._thread_id))
        return [entry.message for entry in log.history(log.head_id)]

    def save(self, result: Result) -> None:
        """Add a finished run's messages, all or none. Saving the same run again adds nothing."""
        if isinstance(result, StreamedRunResult) and not result.is_complete:
            raise invalid("result", "has not finished: read the stream to its end, then save it")
        messages = dump_messages(added_by(result))
        self._threads.append(self._thread_id, messages, idempotency_key=result.run_id)

    aload = twin(load)
    asave = twin(save)


def added_by(result: Result) -> list[ModelMessage]:
    """`new_messages`, but with those that a compaction summarized mid-run, and without its summary."""
    if not result.compactions:
        return result.new_messages()
    log: list[ModelMessage] = []
    summary_length = 0
    for compaction in result.compactions:
        log += (compaction.summarized or [])[summary_length:]
        summary_length = compaction.kept_from
    log += result.all_messages()[summary_length:]
    return [message for message in log if message.run_id == result.run_id]
