"""Who is acting, and the base of the stores that enforce it."""

import asyncio
import functools
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, TypeVar, cast, get_args

from vendostore.contract.errors import Forbidden, Invalid
from vendostore.contract.fields import check_subject
from vendostore.contract.forks import per_process
from vendostore.contract.store import Scope
from vendostore.contract.wire import SUBJECT_HEADER
from vendostore.core import purge
from vendostore.core.db import borrowing, in_transaction, owner

SCOPES: tuple[Scope, ...] = get_args(Scope)

Owner = TypeVar("Owner", bound="Store")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., object])


class Key(NamedTuple):
    """A live API key's row."""

    id: uuid.UUID
    name: str
    subject: str | None
    scopes: str
    expires_at: datetime | None
    may_ask: str


class Reach(NamedTuple):
    """All that a limited token opens."""

    threads: frozenset[str]
    streams: frozenset[str]


@dataclass(frozen=True, slots=True)
class Principal:
    """A subject and scopes. `Principal("alice")` has every scope, for that one subject."""

    # None only for a service key that named no subject.
    subject: str | None
    scopes: frozenset[str] = frozenset(SCOPES)
    # For the record of who answered: "key:<name>", "token:<key's name>", "user:<username>" or "local".
    actor: str = "local"
    # The right to list every subject's questions, which `open()` and service keys have.
    across_subjects: bool = False
    # Tokens go to browsers, so they can neither erase nor mint others.
    is_token: bool = False
    # Of a caller over HTTP.
    key: Key | None = None
    # None for everything of the subject's.
    reach: Reach | None = None

    def __post_init__(self) -> None:
        if self.subject is not None:
            check_subject(self.subject)

    def require(self, *any_of: Scope, thread: object = None, stream: object = None) -> None:
        """A limited token passes only where the caller names a thread or a stream that it opens."""
        if self.reach and not (
            (isinstance(thread, str) and thread in self.reach.threads)
            or (isinstance(stream, str) and stream in self.reach.streams)
        ):
            raise Forbidden("This token opens only the threads and streams that it was minted for.")
        if self.scopes.isdisjoint(any_of):
            raise Forbidden(f"This needs the scope {' or '.join(any_of)}.", scopes=list(any_of))

    @property
    def is_trusted(self) -> bool:
        """In-process code and service keys speak for the whole application."""
        return self.key is None or self.across_subjects

    def require_may_ask(self, approver: str) -> None:
        named = self.key.may_ask.split("\n") if self.key else []
        if not (self.is_trusted or approver == self.subject or approver in named):
            raise Forbidden(
                f"This key may not put questions to {approver!r}. Make one with create_key --may-ask.",
                field="approver",
            )

    def require_across_subjects(self) -> None:
        if not self.across_subjects:
            raise Forbidden("Only a service key can list across subjects.")

    def named_subject(self) -> str:
        if self.subject is None:
            raise Invalid(f"A service key must name a subject in {SUBJECT_HEADER}.", field="subject")
        return self.subject


class Store:
    """The only door to a domain's rows. Every statement in one filters on `self.owner`."""

    def __init__(self, principal: Principal) -> None:
        self.principal = principal

    @property
    def subject(self) -> str:
        return self.principal.named_subject()

    @property
    def owner(self) -> dict[str, Any]:
        return owner(self.subject)


def operation(*any_of: Scope, on: Literal["thread", "stream"] | None = None) -> Callable[[Method], Method]:
    """Mark a store's public method: it needs one of these scopes, and borrows the connection.

    One that is `on` a thread or a stream touches only the one that its first argument names.
    """

    def decorate(
        method: Callable[Concatenate[Owner, Arguments], Result],
    ) -> Callable[Concatenate[Owner, Arguments], Result]:
        @borrowing
        def run(store: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            result = method(store, *args, **kwargs)
            if "write" in any_of:
                purge.background.after_write()
            return result

        @functools.wraps(method)
        def call(store: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            if on is None:
                store.principal.require(*any_of)
            else:
                target = args[0] if args else kwargs.get("thread_id" if on == "thread" else "name")
                store.principal.require(*any_of, **{on: target})
            return off_loop(run, store, *args, **kwargs)

        return call

    return cast(Callable[[Method], Method], decorate)


def off_loop(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call and block. Django refuses queries on an event loop's thread, which is where notebooks run."""
    # A transaction is open there only where the host allows that, and the call must then be part of it.
    if asyncio._get_running_loop() is None or in_transaction():
        return function(*args, **kwargs)
    return _stand_in().worker.submit(function, *args, **kwargs).result()


class _StandIn(threading.local):
    """One worker for each loop's thread. A call outlives Ctrl-C there, and must not overtake the next."""

    def __init__(self) -> None:
        self.worker = ThreadPoolExecutor(1, thread_name_prefix="vendostore-off-loop")
        # Interrupted while it starts its thread, a pool would later start a second.
        self.worker.submit(int).result()


_stand_in = per_process(_StandIn)
