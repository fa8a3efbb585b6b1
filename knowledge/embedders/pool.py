"""Running the configured embedder: bounded, metered, and with no database connection held."""

import functools
import logging
import os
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
from vendostore.contract.knowledge import CallOptions, Usage
from vendostore.contract.vectors import Vectors, unit_vector
from vendostore.core.conf import conf
from vendostore.core.db import release

logger = logging.getLogger("vendostore")

# A write of no more passages than this does not queue behind big ones.
_FEW = 4


class EmbeddingPool:
    """Big writes share a pool of threads. Queries and small writes have a lane of their own."""

    def __init__(self, embedder: Embedder, threads: int) -> None:
        self.model = embedder.model
        self.state = "not used yet"
        self._embedder = embedder
        self._threads = threads
        self._bulk = ThreadPoolExecutor(threads, thread_name_prefix="vendostore-embed")
        self._quick_lane = threading.Semaphore(threads)

    def split(self, texts: Sequence[str]) -> list[list[passages.Span]]:
        """Each text's passages. The first call may load the model."""
        with self._using():
            return [
                passages.split(text, self._embedder.passage_length, self._embedder.fits) for text in texts
            ]

    def embed_passages(self, texts: Sequence[str], options: CallOptions | None) -> list[Vectors]:
        size = self._embedder.batch_size
        batches = [texts[at : at + size] for at in range(0, len(texts), size)]
        if len(texts) > _FEW:
            return self._collect(self._in_bulk(batches), options)
        return self._collect((self._quickly(self._embedder.embed, batch) for batch in batches), options)

    def embed_query(self, text: str, options: CallOptions | None) -> Vectors:
        def embed(batch: Sequence[str]) -> Embeddings:
            return self._embedder.embed_query(batch[0])

        return self._collect((self._quickly(embed, batch) for batch in [[text]]), options)[0]

    def _quickly(
        self, embed: Callable[[Sequence[str]], Embeddings], batch: Sequence[str]
    ) -> tuple[int, Embeddings]:
        with self._quick_lane:
            return len(batch), embed(batch)

    def _in_bulk(self, batches: Sequence[Sequence[str]]) -> Iterator[tuple[int, Embeddings]]:
        # Each caller queues only a few batches at a time, so that callers take turns.
        queued: deque[tuple[int, Future[Embeddings]]] = deque()
        for number, batch in enumerate(batches, 1):
            queued.append((len(batch), self._bulk.submit(self._embedder.embed, batch)))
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
        release()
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


@functools.cache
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


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_create.cache_clear)
