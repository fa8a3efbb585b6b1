"""All that a person can enter on a card, and the result that it makes."""

from django import forms
from django.http import QueryDict

from elicitation.inbox.editing import InputForm
from elicitation.inbox.forms import AnswerForm, ReasonForm
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import ParkedCall
from vendostore.contract.questions import Question


class Reply:
    def __init__(
        self, question: Question, editable: ParkedCall | None, key: str, data: QueryDict | None = None
    ) -> None:
        self.answer = AnswerForm(question.requested_schema, key, data)
        self.reason = ReasonForm(key, data)
        self.input = None
        if editable and editable.input_schema is not None:
            self.input = InputForm(editable.input_schema, editable.tool_input, key, data)

    def result(self, status: str) -> JsonObject | None:
        """None if something does not fit. The forms then tell every mistake."""
        for_accept: list[forms.Form] = [self.answer, self.input] if self.input else [self.answer]
        if status != "accept":
            for form in for_accept:
                form.errors.clear()
        if any(form.errors for form in (*for_accept, self.reason)):
            return None
        result = {"status": status, "reason": self.reason.cleaned_data["reason"]}
        if status == "accept":
            result |= {"content": self.answer.value, "tool_input": self.input.value if self.input else None}
        return result
