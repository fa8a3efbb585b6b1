"""Whose data a run uses. A graph is compiled once and serves many users."""

import contextlib
from collections.abc import Callable

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_subject
from vendostore.contract.store import Vendostore

# A key of the config's `configurable`, or a function of the config. None means the store's own subject.
SubjectFrom = str | Callable[[RunnableConfig], str | None] | None


class OwnedId(str):
    """A thread's id that knows its subject: LangGraph reads a subgraph's state with only the id."""

    subject: str

    def __str__(self) -> str:
        return self


def store_for(
    store: Vendostore, subject_from: SubjectFrom, config: RunnableConfig | None = None
) -> Vendostore:
    """The store of the subject that `config` names, by default the config of the run in progress.

    Call it before leaving the run's thread or task. A run that names nobody is refused, because the
    store's own subject would be shared by every such run.
    """
    if subject_from is None:
        return store
    if config is None:
        config = var_child_runnable_config.get() or {}
    return store.as_subject(subject_of(subject_from, config))


def subject_of(subject_from: str | Callable[[RunnableConfig], str | None], config: RunnableConfig) -> str:
    field = f"configurable.{subject_from}" if isinstance(subject_from, str) else "subject"
    subject, name = _named_by(subject_from, config), (config.get("configurable") or {}).get("thread_id")
    if isinstance(name, OwnedId) and subject != name.subject:
        # A function may fall back on a default, such as a guest. That must not take a snapshot from its user.
        fallback = subject and _named_by(subject_from, {"configurable": {"thread_id": name}})
        subject = name.subject if subject == fallback else subject
    if subject is None:
        raise invalid(field, "must name the user in each run's config. Outside a run, use `as_subject(name)`")
    return check_subject(subject, field)


def _named_by(
    subject_from: str | Callable[[RunnableConfig], str | None], config: RunnableConfig
) -> str | None:
    if isinstance(subject_from, str):
        return (config.get("configurable") or {}).get(subject_from)
    with contextlib.suppress(KeyError):
        return subject_from(config) if config else None
    return None
