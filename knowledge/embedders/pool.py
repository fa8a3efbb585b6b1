"""Running the configured embedder: bounded, metered, and with no database connection held."""

import functools
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

from knowledge import passages
from knowledge.embedders.local import DEFAULT_MODEL, LocalEmbedder
from knowledge.embedders.openai import OpenAIEmbedder
from vendostore.contract.embedders import Embedder, Embeddings
from vendostore.contract.errors import Invalid, Unavailable
from vendostore.contract.forks import per_process
from vendostore.contract.knowledge import CallOptions, Usage
from vendostore.contract.vectors import Vectors, unit_vector
from vendostore.core.conf import conf
from vendostore.core.http.lanes import aside
from vendostore.core.http.turns import Turns

logger = logging.getLogger("vendostore")

# A write of no more passages than this does not queue behind big ones.
_FEW = 4


class _Lane:
    """Threads on which subjects take turns, a batch at a time."""

    def __init__(self, places: int, *, fill: bool) -> None:
        self._turns = Turns(places, "texts to embed", fill=fill)
        self._threads = ThreadPoolExecutor(places, thread_name_prefix="vendostore-embed")

    def submit(self, subject: str, work: Callable[[], Embeddings]) -> Future[Embeddings]:
        outcome: Future[Embeddings] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._turns.give_back(subject)

        if ticket := self._turns.ask(subject):
            ticket.add_done_callback(lambda _: self._threads.submit(run))
        else:
            self._threads.submit(run)
        return outcome


class EmbeddingPool:
    """Big writes share one lane. Queries and small writes have another, of which one subject gets half."""

    def __init__(self, embedder: Embedder, threads: int) -> None:
        self.model = embedder.model
        self.state = "not used yet"
        self._embedder = embedder
        self._threads = threads
        self._open_lanes()

    def _open_lanes(self) -> None:
        self._bulk, self._quick = _Lane(self._threads, fill=True), _Lane(2 * self._threads, fill=False)

    def split(self, texts: Sequence[str]) -> list[list[passages.Span]]:
        """Each text's passages. The first call may load the model."""
        with self._using():
            return [
                passages.split(text, self._embedder.passage_length, self._embedder.fits) for text in texts
            ]

    def embed_passages(
        self, subject: str, texts: Sequence[str], options: CallOptions | None
    ) -> list[Vectors]:
        size = self._embedder.batch_size
        batches = [texts[at : at + size] for at in range(0, len(texts), size)]
        lane = self._bulk if len(texts) > _FEW else self._quick
        return self._collect(self._run(lane, subject, self._embedder.embed, batches), options)

    def embed_query(self, subject: str, text: str, options: CallOptions | None) -> Vectors:
        def embed(batch: Sequence[str]) -> Embeddings:
            return self._embedder.embed_query(batch[0])

        return self._collect(self._run(self._quick, subject, embed, [[text]]), options)[0]

    def _run(
        self,
        lane: _Lane,
        subject: str,
        embed: Callable[[Sequence[str]], Embeddings],
        batches: Sequence[Sequence[str]],
    ) -> Iterator[tuple[int, Embeddings]]:
        # Each call queues only a few batches at a time, so that one subject's calls take turns too.
        queued: deque[tuple[int, Future[Embeddings]]] = deque()
        for number, batch in enumerate(batches, 1):
            try:
                queued.append((len(batch), lane.submit(subject, functools.partial(embed, batch))))
            except KeyboardInterrupt:
                self._open_lanes()  # The lane may have lost count of a place.
                raise
            while len(queued) > (self._threads if number < len(batches) else 0):
                count, future = queued.popleft()
                yield count, future.result()

    def _collect(
        self, results: Iterator[tuple[int, Embeddings]], options: CallOptions | None
    ) -> list[Vectors]:
        vectors: list[Vectors] = []
        tokens, started = 0, time.perf_counter()
        try:
            with self._using():
                for count, embeddings in results:
                    vectors += _checked(embeddings.vectors, count)
                    tokens += embeddings.tokens
                if len(set(map(len, vectors))) > 1:
                    raise Unavailable("The embedder gave vectors of different widths.")
                self.state = "ok"
        finally:
            # Also after a failure: the batches before it were paid for.
            if vectors and options and options.request_logger:
                seconds = time.perf_counter() - started
                options.request_logger(
                    Usage(model=self.model, texts=len(vectors), tokens=tokens, seconds=seconds)
                )
        return vectors

    @contextmanager
    def _using(self) -> Iterator[None]:
        with aside():
            try:
                yield
            except Exception as error:
                self.state = "unavailable"
                # Another library's message may quote the text.
                ours = isinstance(error, Unavailable)
                message = str(error) if ours else f"The embedder failed ({type(error).__name__})."
                logger.warning("%s", message)
                raise Unavailable(message) from error


def _checked(vectors: Any, count: int) -> list[Vectors]:
    if len(vectors) != count:
        raise Unavailable("The embedder did not give one vector for each text.")
    try:
        return [unit_vector(vector, "A vector from the embedder", conf()) for vector in vectors]
    except Invalid as error:
        raise Unavailable(error.message) from None


_creating = threading.Lock()


def embedding_pool() -> EmbeddingPool | None:
    """The process's one pool, or None if `EMBEDDER` is "none"."""
    with _creating:
        return _create()


@per_process
def _create() -> EmbeddingPool | None:
    if conf().embedder == "none":
        return None
    embedder = _configured_embedder()
    return EmbeddingPool(embedder, conf().embedding_threads or embedder.concurrency)


def _configured_embedder() -> Embedder:
    given = conf()
    if given.embedder == "local":
        return LocalEmbedder(given.embedding_model or DEFAULT_MODEL, given.embedding_folder or None)
    if given.embedder == "openai":
        model = given.embedding_model or "text-embedding-3-small"
        return OpenAIEmbedder(
            model, given.embedding_url, given.embedding_api_key, given.embedding_timeout_seconds
        )
    try:
        factory: Callable[[], Embedder] = import_string(given.embedder)
    except ImportError as error:
        raise ImproperlyConfigured(
            f'EMBEDDER must be "local", "openai", "none" or the dotted path of an Embedder class: {error}'
        ) from error
    return factory()


@receiver(setting_changed)
def _forget(setting: str, **_: Any) -> None:
    if setting == "VENDOSTORE":
        _create.cache_clear()
