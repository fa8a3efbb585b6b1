"""One family of errors, the same in process and over HTTP."""

from collections.abc import Iterator
from typing import Any, ClassVar


class VendostoreError(Exception):
    """The base of every error. `code` is stable; `details` holds what a program can act on."""

    code: ClassVar[str] = "internal"
    http_status = 500

    def __init__(self, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = details

    def to_wire(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "details": self.details}


class Invalid(VendostoreError):
    """The input is wrong. `details["field"]` says where."""

    code = "invalid"
    http_status = 400


class LimitExceeded(Invalid):
    """The input is past a limit, named in `details["limit"]`."""

    code = "limit_exceeded"


class TooLarge(LimitExceeded):
    """The request body is past its limit."""

    code = "too_large"
    http_status = 413


class MethodNotAllowed(VendostoreError):
    """The route exists, but not with this HTTP method."""

    code = "method_not_allowed"
    http_status = 405


class Unsupported(VendostoreError):
    """The request is for a part of a protocol that this server leaves out."""

    code = "unsupported"
    http_status = 501


class Unauthenticated(VendostoreError):
    """The key or token is missing, unknown, expired or revoked."""

    code = "unauthenticated"
    http_status = 401


class Forbidden(VendostoreError):
    """The credential lacks the scope for this."""

    code = "forbidden"
    http_status = 403


class NotFound(VendostoreError):
    """The thing is absent, expired or another subject's: the three read alike."""

    code = "not_found"
    http_status = 404


class Conflict(VendostoreError):
    """The base of refusals that depend on what is stored. Nothing was written."""

    http_status = 409


class RevisionConflict(Conflict):
    """The row is not at `expected_revision`. `details["revision"]` is the current one, or None."""

    code = "revision_conflict"


class ThreadNotOwned(Conflict):
    """The thread id belongs to another subject."""

    code = "thread_not_owned"


class SeqConflict(Conflict):
    """The position is taken, the thread does not end at `expected_tail`, or an append is out of turn."""

    code = "seq_conflict"


class AlreadyExists(Conflict):
    """The id is in use for something else."""

    code = "already_exists"


class AlreadyPending(Conflict):
    """The session already has a pending question."""

    code = "already_pending"


class RunPaused(AlreadyPending):
    """The thread has a paused run. A new turn would land between a call and its result."""

    code = "run_paused"


class AlreadyClaimed(Conflict):
    """Another runner has claimed the parked call, or holds the paused run."""

    code = "already_claimed"


class AlreadyResolved(Conflict):
    """The question is closed. `details["status"]` says how."""

    code = "already_resolved"


class StreamClosed(Conflict):
    """The stream takes no more appends. `details["offset"]` is its end."""

    code = "stream_closed"


class ContentTypeMismatch(Conflict):
    """The append's content type is not the stream's."""

    code = "content_type_mismatch"


class EmbeddingModelMismatch(Conflict):
    """The stored vectors come from another model, or have another width."""

    code = "embedding_model_mismatch"


class Unavailable(VendostoreError):
    """The database, the embedder or the server did not answer. Try again."""

    code = "unavailable"
    http_status = 503

    @property
    def is_lasting(self) -> bool:
        """Whether `details["reason"]` names a fault in the set-up, which no retry mends."""
        return "reason" in self.details


class Busy(Unavailable):
    """A worker had no room, and did nothing. Try again after `details["retry_after"]` seconds."""

    @classmethod
    def of(cls, what: str, *, is_callers: bool) -> "Busy":
        error = cls(
            f"{'This subject' if is_callers else 'The server'} has too many {what}. Try again.", retry_after=1
        )
        error.http_status = 429 if is_callers else 503
        return error


def invalid(field: str, problem: str) -> Invalid:
    """The error for one field, as in `invalid("seq", "must be an integer")`."""
    return Invalid(f"{field} {problem}.", field=field)


def _family(base: type[VendostoreError]) -> Iterator[type[VendostoreError]]:
    if "code" in vars(base):
        yield base
    for kind in base.__subclasses__():
        yield from _family(kind)


BY_CODE = {kind.code: kind for kind in _family(VendostoreError)}
