import uuid
from concurrent.futures import Future
from datetime import datetime
from typing import Any, Literal

from vendostore.client.decoding import load, load_optional, load_page
from vendostore.client.polls import Poll, Polls
from vendostore.client.requests import given_to, path, with_query
from vendostore.client.sessions import session_path
from vendostore.client.transport import Transport
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import DELETED, Claim, Elicitation, Execution, ParkedCall
from vendostore.contract.errors import NotFound
from vendostore.contract.fields import check_keys
from vendostore.contract.questions import Mode, Question, Status
from vendostore.contract.values import Page


class ElicitationClient(Elicitation):
    def __init__(self, http: Transport) -> None:
        super().__init__()
        self._http = http
        self._polls = Polls(http)

    def set_pending(
        self,
        session_id: str,
        message: str,
        requested_schema: JsonObject | None = None,
        *,
        id: str | None = None,
        mode: Mode = "form",
        url: str | None = None,
        ttl_seconds: float | None = None,
        expires_at: datetime | None = None,
        replace: bool = True,
    ) -> Question:
        # Minted here, which makes asking safe to repeat.
        id = str(uuid.uuid4()) if id is None else id
        body = given_to(
            Elicitation.set_pending,
            id=id,
            message=message,
            requested_schema=requested_schema,
            mode=mode,
            url=url,
            ttl_seconds=ttl_seconds,
            expires_at=expires_at,
            replace=replace,
        )
        target = session_path(session_id, "/elicitations")
        return load(Question, self._http.send("POST", target, body, repeatable=True))

    def get_pending(self, session_id: str) -> Question | None:
        return load_optional(Question, self._http.find(session_path(session_id, "/pending")))

    def get(self, id: str, session_id: str | None = None) -> Question | None:
        return load_optional(Question, self._http.find(_question(id), session_id=session_id))

    def list(
        self,
        *,
        status: Status | Literal["closed"] | None = None,
        session_id: str | None = None,
        resumable: bool = False,
        newest_first: bool = False,
        all_subjects: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Question]:
        query = given_to(
            Elicitation.list,
            status=status,
            session_id=session_id,
            resumable=resumable,
            newest_first=newest_first,
            all_subjects=all_subjects,
            limit=limit,
            cursor=cursor,
        )
        return load_page(Question, self._http.get("/elicitations", **query))

    def delete_pending(self, session_id: str) -> None:
        self._http.send("DELETE", session_path(session_id, "/pending"))

    def publish_result(self, id: str, session_id: str | None, result: JsonObject) -> Question:
        body = dict(check_keys(result, "result", ("status", "content"), ("status",)))
        if session_id is not None:
            body["session_id"] = session_id
        return load(Question, self._http.send("POST", _question(id, "/result"), body, repeatable=True))

    def delete_resolved_result(self, id: str, session_id: str | None = None) -> None:
        self._http.send("DELETE", with_query(_question(id, "/result"), session_id=session_id))

    def set_pending_fallback(
        self,
        id: str,
        session_id: str,
        tool_name: str,
        tool_input: Any,
        message: str,
        requested_schema: JsonObject | None = None,
        *,
        ttl_seconds: float | None = None,
        expires_at: datetime | None = None,
    ) -> ParkedCall:
        body = given_to(
            Elicitation.set_pending_fallback,
            session_id=session_id,
            tool_name=tool_name,
            tool_input=tool_input,
            message=message,
            requested_schema=requested_schema,
            ttl_seconds=ttl_seconds,
            expires_at=expires_at,
        )
        return load(ParkedCall, self._http.send("PUT", _question(id, "/fallback"), body, repeatable=True))

    def get_pending_fallback(self, id: str, session_id: str | None = None) -> ParkedCall | None:
        return load_optional(ParkedCall, self._http.find(_question(id, "/fallback"), session_id=session_id))

    def delete_pending_fallback(self, id: str, session_id: str | None = None) -> None:
        self._http.send("DELETE", with_query(_question(id, "/fallback"), session_id=session_id))

    def claim(self, id: str, lease: str | None = None) -> Claim:
        reply = self._http.send(
            "POST",
            _question(id, "/claim"),
            given_to(Elicitation.claim, lease=lease),
            repeatable=lease is not None,
        )
        return load(Claim, reply)

    def publish_fallback_result(
        self,
        id: str,
        *,
        success: bool,
        result: Any = None,
        error: str | None = None,
        lease: str | None = None,
    ) -> Execution:
        body = given_to(
            Elicitation.publish_fallback_result, success=success, result=result, error=error, lease=lease
        )
        reply = self._http.send("POST", _question(id, "/execution"), body, repeatable=True)
        return load(Execution, reply["execution"])

    def get_fallback_result(self, id: str) -> Execution | None:
        return load_optional(Execution, self._http.get(_question(id, "/execution"))["execution"])

    def close(self) -> None:
        super().close()
        self._polls.join()

    def _watch_result(self, id: str, seen: Question | None) -> Future[Question]:
        target = _question(id)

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
        target = _question(id, "/execution")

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


def _question(id: str, rest: str = "") -> str:
    return path("/elicitations/{id}", id=id) + rest
