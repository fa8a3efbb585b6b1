import pytest

from knowledge.search.mirror.cache import mirror
from tests.knowledge.embedders import WordEmbedder, path_of


@pytest.fixture
def knowledge(store):
    return store.knowledge


@pytest.fixture
def configure(settings):
    """Changes this process's `VENDOSTORE` settings for the test."""

    def change(**values):
        settings.VENDOSTORE = {**settings.VENDOSTORE, **values}

    return change


@pytest.fixture
def quick(local, configure):
    """The in-process knowledge store, with an embedder that takes no time."""
    configure(EMBEDDER=path_of(WordEmbedder))
    return local.knowledge


@pytest.fixture(params=["mirror", "pgvector"])
def source(request, configure):
    """Runs a test once for each of the ranking's two sources."""
    mirror.cache_clear()
    if request.param == "pgvector":
        configure(MIRROR_BYTES=0)
    return request.param
