import contextlib
import dataclasses
from typing import Any

from elicitation import serializers
from elicitation.store import ElicitationStore
from vendostore.contract.elicitation import Claim, Execution, ParkedCall
from vendostore.contract.errors import NotFound
from vendostore.contract.fields import check_number
from vendostore.contract.questions import Question
from vendostore.contract.values import Page
from vendostore.core.conf import conf
from vendostore.core.rest.viewsets import Endpoint, StoreViewSet, found, route


@dataclasses.dataclass(frozen=True, slots=True)
class ExecutionReply:
    execution: Execution | None


def check_wait(wait: object) -> float:
    seconds = check_number(wait, "wait", 0)
    conf().enforce("max_wait_seconds", seconds, "wait")
    return seconds


class ElicitationViewSet(StoreViewSet):
    """Behind the ASGI wrapper, `wait` never gets here: the wrapper has waited already, without a thread."""

    @property
    def store(self) -> ElicitationStore:
        return ElicitationStore(self.principal)


class QuestionsViewSet(ElicitationViewSet):
    @Endpoint(body=serializers.NewQuestion, reply=Question, status=201)
    def create(self, session_id: str, **body: Any) -> Question:
        """Ask a question. The same id and question again returns the stored one."""
        return self.store.set_pending(session_id, **body)

    @Endpoint(reply=Question)
    def pending(self, session_id: str) -> Question:
        """The session's pending question."""
        return found(self.store.get_pending(session_id), "pending question")

    @Endpoint()
    def cancel_pending(self, session_id: str) -> None:
        """Cancel the session's pending question."""
        self.store.delete_pending(session_id)

    @Endpoint(query=serializers.QuestionsQuery, reply=Page[Question])
    def list(self, **query: Any) -> Page[Question]:
        """Questions and parked calls, in the order they were made."""
        return self.store.list(**query)

    @Endpoint(query=serializers.QuestionQuery, reply=Question)
    def retrieve(self, id: str, wait: object = 0, session_id: str | None = None) -> Question:
        """One question. With `wait`, the reply is held until it closes, also if it does not exist yet."""
        if seconds := check_wait(wait):
            with contextlib.suppress(NotFound):
                self.store.wait_result(id, seconds, session_id=session_id)
        return self.store.require(id, session_id)

    @Endpoint(body=serializers.Answer, reply=Question)
    def answer(self, id: str, session_id: str | None = None, **result: Any) -> Question:
        """Answer. The first answer wins. Accepting and declining need the `answer` scope."""
        return self.store.publish_result(id, session_id, result)

    @Endpoint(query=serializers.InSession)
    def wipe_answer(self, id: str, **query: Any) -> None:
        """Wipe the answer's content. The question stays closed."""
        self.store.delete_resolved_result(id, **query)


class FallbackViewSet(ElicitationViewSet):
    @Endpoint(body=serializers.NewParkedCall, reply=ParkedCall)
    def park(self, id: str, **body: Any) -> ParkedCall:
        """Park a tool call until someone answers. It cannot be changed afterwards."""
        return self.store.set_pending_fallback(id, **body)

    @Endpoint(query=serializers.InSession, reply=ParkedCall)
    def retrieve(self, id: str, **query: Any) -> ParkedCall:
        """The parked call, with its input."""
        return found(self.store.get_pending_fallback(id, **query), "parked call")

    @Endpoint(query=serializers.InSession)
    def destroy(self, id: str, **query: Any) -> None:
        """Remove the call, cancelling it if unanswered."""
        self.store.delete_pending_fallback(id, **query)

    @Endpoint(body=serializers.Leased, reply=Claim)
    def claim(self, id: str, **body: Any) -> Claim:
        """Take the one claim on an accepted call or, with its lease, renew it."""
        return self.store.claim(id, **body)

    @Endpoint(body=serializers.Outcome, reply=ExecutionReply)
    def publish_execution(self, id: str, **body: Any) -> ExecutionReply:
        """Record the outcome of an accepted call. The first outcome wins."""
        return ExecutionReply(self.store.publish_fallback_result(id, **body))

    @Endpoint(query=serializers.WaitQuery, reply=ExecutionReply)
    def execution(self, id: str, wait: object = 0) -> ExecutionReply:
        """The call's outcome, or null. With `wait`, the reply is held until there is one."""
        if seconds := check_wait(wait):
            self.store.wait_fallback_result(id, seconds)
        return ExecutionReply(self.store.get_fallback_result(id))


routes = [
    *route("sessions/<session_id>/elicitations", QuestionsViewSet, post="create"),
    *route("sessions/<session_id>/pending", QuestionsViewSet, get="pending", delete="cancel_pending"),
    *route("elicitations", QuestionsViewSet, get="list"),
    *route("elicitations/<id>", QuestionsViewSet, get="retrieve"),
    *route("elicitations/<id>/result", QuestionsViewSet, post="answer", delete="wipe_answer"),
    *route("elicitations/<id>/fallback", FallbackViewSet, put="park", get="retrieve", delete="destroy"),
    *route("elicitations/<id>/claim", FallbackViewSet, post="claim"),
    *route("elicitations/<id>/execution", FallbackViewSet, post="publish_execution", get="execution"),
]
