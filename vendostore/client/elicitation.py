import uuid
from concurrent.futures import Future

from vendostore.client.decoding import load
from vendostore.client.operations import Arguments, Remote, remote
from vendostore.client.polls import Poll, Polls
from vendostore.client.requests import path, with_query
from vendostore.client.sessions import SESSION
from vendostore.client.transport import Transport
from vendostore.contract.elicitation import DELETED, Elicitation, Execution
from vendostore.contract.errors import NotFound
from vendostore.contract.fields import check_keys
from vendostore.contract.questions import RESULT_KEYS, Question

_QUESTION = "/elicitations/{id}"
_ANSWER, _PARKED, _OUTCOME = (f"{_QUESTION}/{part}" for part in ("result", "fallback", "execution"))


def _mint_the_id(given: Arguments, headers: dict[str, str]) -> None:
    """That makes asking safe to repeat."""
    given.setdefault("id", str(uuid.uuid4()))


def _spread_the_result(given: Arguments, headers: dict[str, str]) -> None:
    given.update(check_keys(given.pop("result"), "result", RESULT_KEYS, ("status",)))
    if given["session_id"] is None:
        del given["session_id"]


class ElicitationClient(Remote, Elicitation):
    set_pending = remote(
        Elicitation.set_pending, "POST", SESSION + "/elicitations", repeatable=True, prepare=_mint_the_id
    )
    get_pending = remote(Elicitation.get_pending, "GET", SESSION + "/pending")
    delete_pending = remote(Elicitation.delete_pending, "DELETE", SESSION + "/pending")
    get = remote(Elicitation.get, "GET", _QUESTION)
    list = remote(Elicitation.list, "GET", "/elicitations")
    publish_result = remote(
        Elicitation.publish_result,
        "POST",
        _ANSWER,
        repeatable=True,
        in_query=("owner",),
        prepare=_spread_the_result,
    )
    delete_resolved_result = remote(Elicitation.delete_resolved_result, "DELETE", _ANSWER)
    set_pending_fallback = remote(Elicitation.set_pending_fallback, "PUT", _PARKED, repeatable=True)
    get_pending_fallback = remote(Elicitation.get_pending_fallback, "GET", _PARKED)
    delete_pending_fallback = remote(Elicitation.delete_pending_fallback, "DELETE", _PARKED)
    claim = remote(Elicitation.claim, "POST", _QUESTION + "/claim", repeatable=lambda given: "lease" in given)
    publish_fallback_result = remote(
        Elicitation.publish_fallback_result, "POST", _OUTCOME, repeatable=True, under="execution"
    )
    get_fallback_result = remote(Elicitation.get_fallback_result, "GET", _OUTCOME, under="execution")

    def __init__(self, http: Transport) -> None:
        Remote.__init__(self, http)
        Elicitation.__init__(self)
        self._polls = Polls(http)

    def close(self) -> None:
        super().close()
        self._polls.join()

    def _watch_result(self, id: str, seen: Question | None) -> Future[Question]:
        target = with_query(path(_QUESTION, id=id), {"owner": seen.subject} if seen and seen.approver else {})

        async def follow(poll: Poll) -> Question:
            pending = seen
            while True:
                try:
                    question = load(Question, await poll(target))
                except NotFound as absence:
                    if pending is not None:
                        return pending.withdrawn()
                    if absence.details:  # It was deleted, or the URL is wrong: waiting is in vain.
                        raise
                    continue
                if question.status != "pending":
                    return question
                pending = question

        return self._polls.watch(follow)

    def _watch_execution(self, id: str) -> Future[Execution]:
        target = path(_OUTCOME, id=id)

        async def follow(poll: Poll) -> Execution:
            while True:
                try:
                    if outcome := (await poll(target))["execution"]:
                        return load(Execution, outcome)
                except NotFound as absence:
                    if absence.details.get("deleted"):
                        return DELETED
                    if absence.details:  # It is a plain question, or the URL is wrong.
                        raise

        return self._polls.watch(follow)
