"""What a person answers with: checked, first by itself and then against its question."""

from typing import Any, NamedTuple, Self

from elicitation.answers import check_answer, same_json
from elicitation.encryption import Envelope
from elicitation.stored_question import StoredQuestion
from vendostore.contract import codec
from vendostore.contract.errors import Forbidden, invalid
from vendostore.contract.fields import check_choice, check_keys, check_name, check_text
from vendostore.contract.questions import NO_CONTENT, RESULT_KEYS, Question
from vendostore.core.auth.principals import Principal
from vendostore.core.conf import conf


class Result(NamedTuple):
    status: str
    content: Any = None
    reason: str | None = None
    tool_input: Any = None
    person: str | None = None

    @classmethod
    def checked(cls, given: object, principal: Principal) -> Self:
        result = cls(**check_keys(given, "result", RESULT_KEYS, ("status",)))
        check_choice(result.status, "status", ("accept", "decline", "cancel"))
        if result.person is not None and check_name(result.person, "person") and not principal.is_trusted:
            raise Forbidden("Only a service key can say which person answered.", field="person")
        if result.reason is not None and not check_text(result.reason, "reason").strip():
            result = result._replace(reason=None)  # As a form's empty box gives.
        if result.tool_input is not None and result.status != "accept":
            raise invalid("tool_input", "goes only with accept, since nothing else runs the call")
        result.encoded()
        return result

    def without_idle_edit(self, record: StoredQuestion) -> Self:
        """An input that is sent back unchanged is no edit."""
        if self.tool_input is not None and same_json(self.tool_input, record.read("tool_input")):
            return self._replace(tool_input=None)
        return self

    def check_against(self, asked: Question) -> None:
        if self.status == "accept" or (self.content and asked.requested_schema == NO_CONTENT):
            check_answer(self.content, asked.requested_schema)
        if self.tool_input is not None:
            if asked.input_schema is None:
                raise invalid("tool_input", "cannot be changed: this was not parked with an input_schema")
            check_answer(self.tool_input, asked.input_schema, "tool_input")

    def repeats(self, record: StoredQuestion, closed: Question) -> bool:
        edit = record.read("edited_input") if closed.edited else None
        return same_json(
            [self.status, self.content, self.reason, self.tool_input],
            [closed.status, closed.content, closed.reason, edit],
        )

    def encoded(self) -> dict[str, str | None]:
        """The parts that are encrypted, as JSON text, by their column."""
        return {
            column: None if value is None else codec.encode(value, field, conf(), "max_answer_bytes")
            for column, field, value in (
                ("answer", "content", self.content),
                ("reason", "reason", self.reason),
                ("edited_input", "tool_input", self.tool_input),
            )
        }

    def sealed(self, envelope: Envelope) -> dict[str, bytes | None]:
        return {
            column: None if text is None else envelope.seal(column, text)
            for column, text in self.encoded().items()
        }
