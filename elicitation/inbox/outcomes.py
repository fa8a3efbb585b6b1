"""What became of a closed question, in a few words and a colour."""

from typing import NamedTuple

from vendostore.contract.questions import Question


class Outcome(NamedTuple):
    label: str
    tone: str = ""
    explanation: str = ""


VERDICTS = {"accept": "Accepted", "decline": "Declined", "cancel": "Cancelled", "expired": "Expired"}
NOT_YET_RUN = Outcome("Accepted, not yet run", "", "No worker has taken the call yet.")
RUNNING = Outcome("Accepted, running")
DELETED = Outcome("Accepted, then deleted", "warn", "The call was deleted before any run was recorded.")
_RUNS = {
    None: NOT_YET_RUN,
    "running": RUNNING,
    "succeeded": Outcome("Accepted, succeeded", "good"),
    "failed": Outcome(
        "Accepted, failed", "bad", "The call ended in an error, or the agent refused its input."
    ),
    "interrupted": Outcome(
        "Accepted, interrupted", "warn", "The call may or may not have taken effect. It will not run again."
    ),
    "withdrawn": Outcome(
        "Accepted, withdrawn", "warn", "Its conversation ended first, so the call never ran."
    ),
}


def outcome_of(question: Question) -> Outcome:
    if question.status == "accept" and question.tool_name:
        return _RUNS[question.run_status]
    if question.status == "cancel" and question.thread_id and not question.answered_by:
        return Outcome("Withdrawn", "", "Its conversation ended before anyone answered.")
    tone = {"accept": "good", "decline": "bad"}.get(question.status, "")
    return Outcome(VERDICTS.get(question.status, ""), tone)
