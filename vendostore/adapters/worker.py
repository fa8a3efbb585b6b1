"""The loop that resumes paused runs as they become ready."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar

from vendostore.adapters.inbox import NotReady
from vendostore.contract.errors import Unavailable, VendostoreError
from vendostore.contract.fields import check_int
from vendostore.contract.runs import RunSummary
from vendostore.contract.store import Vendostore

Resume = Callable[[Vendostore, str], Awaitable[object]]

_POLL_SECONDS = 0.5

logger = logging.getLogger(__name__)

# In a worker, `resume` waits for nobody: the run is listed again once it is ready.
is_working: ContextVar[bool] = ContextVar("vendostore_is_working", default=False)


async def ready_runs(store: Vendostore, kind: str, all_subjects: bool) -> AsyncIterator[RunSummary]:
    cursor = None
    while True:
        page = await store.runs.alist_ready(kind, all_subjects=all_subjects, cursor=cursor)
        for run in page.items:
            yield run
        if not (cursor := page.next_cursor):
            return


async def work(store: Vendostore, kind: str, resume: Resume, all_subjects: bool, concurrency: int) -> None:
    slots = asyncio.Semaphore(check_int(concurrency, "concurrency", 1))
    running: dict[str, asyncio.Task[None]] = {}

    async def attempt(run: RunSummary) -> None:
        try:
            await _attempt(store.as_subject(run.subject), run, resume)
        finally:
            del running[run.thread_id]
            slots.release()

    try:
        while True:
            try:
                async for run in ready_runs(store, kind, all_subjects):
                    if run.thread_id not in running:
                        await slots.acquire()
                        running[run.thread_id] = asyncio.create_task(attempt(run))
            except Unavailable as error:
                logger.warning("The ready runs could not be listed: %s", error)
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


async def _attempt(store: Vendostore, run: RunSummary, resume: Resume) -> None:
    is_working.set(True)
    try:
        await resume(store, run.thread_id)
    except NotReady:
        pass
    except Exception:
        logger.exception("The run of the thread %r failed, and will be tried again.", run.thread_id)
        with contextlib.suppress(VendostoreError):
            # It may have failed before it was claimed, and must wait its turn all the same.
            now = await store.runs.aget(run.thread_id)
            if now and (now.waits_for, now.failures) == (run.waits_for, run.failures):
                claim = await store.runs.aclaim(run.thread_id)
                await store.runs.arelease(run.thread_id, claim.lease, failed=True)
