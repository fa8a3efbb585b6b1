"""Peers that search vectors, each as it comes and as its documentation says to tune it."""

import functools
from typing import Any

import chromadb
import psycopg
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from langchain_core.embeddings import FakeEmbeddings
from langchain_postgres import Column, PGEngine, PGVector, PGVectorStore
from langchain_postgres.v2.indexes import HNSWIndex
from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row

from benchmarks.data import WIDTH


class Chroma:
    """In process, on disk, with a collection for each session."""

    def __init__(self, folder: str) -> None:
        client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self.collection = functools.cache(
            lambda session: client.create_collection(
                session, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
            )
        )

    def add(self, session: str, ids: list[str], texts: list[str], runs: list[str], vectors: Any) -> None:
        self.collection(session).add(ids, vectors, [{"run_id": run} for run in runs], texts)

    def settle(self) -> None:
        """It indexes as it adds."""

    def search(self, session: str, vector: list[float], run: str | None) -> Any:
        return self.collection(session).query([vector], where={"run_id": run} if run else None)["ids"][0]


class LangGraph:
    """`PostgresStore`, with its default HNSW index or with none ("flat"), which is exact."""

    def __init__(self, url: str, index: str, embed: Any = None) -> None:
        self.given: Any = None
        connection = psycopg.connect(url, autocommit=True, prepare_threshold=0, row_factory=dict_row)
        self.store = PostgresStore(
            connection,
            index={
                "dims": WIDTH,
                "embed": embed or (lambda texts: self.given),
                "fields": ["text"],
                "ann_index_config": {"kind": index},
            },
        )
        self.store.setup()

    def add(self, session: str, ids: list[str], texts: list[str], runs: list[str], vectors: Any) -> None:
        self.given = vectors
        values = [{"text": text, "run_id": run} for text, run in zip(texts, runs, strict=True)]
        self.store.batch([PutOp((session,), id, value) for id, value in zip(ids, values, strict=True)])

    def settle(self) -> None:
        self.store.conn.execute("VACUUM ANALYZE")

    def search(self, session: str, vector: list[float], run: str | None) -> list[str]:
        self.given = [vector]
        hits = self.store.search((session,), query="given", filter={"run_id": run} if run else None)
        return [hit.key for hit in hits]


class LangGraphWithModel(LangGraph):
    def __init__(self, url: str, index: str) -> None:
        model = _mini_lm("model_quantized")
        super().__init__(url, index, lambda texts: [vector.tolist() for vector in model.embed(texts)])

    def add_texts(self, session: str, texts: list[str]) -> int:
        return len(self.store.batch([PutOp((session,), str(hash(text)), {"text": text}) for text in texts]))

    def search_text(self, session: str, query: str) -> list[str]:
        return [hit.value["text"] for hit in self.store.search((session,), query=query)]


class Fp32Model:
    """Only the embedding, with nothing stored: no store on this model can be faster."""

    def __init__(self, batch_size: int) -> None:
        self.model, self.batch_size = _mini_lm("model"), batch_size

    def add_texts(self, session: str, texts: list[str]) -> int:
        return len(list(self.model.embed(texts, batch_size=self.batch_size)))


class LangChainPgVector:
    """`PGVector`: every session in one table."""

    def __init__(self, url: str) -> None:
        self.url = url
        options = {"connection": url.replace("postgresql:", "postgresql+psycopg:"), "embedding_length": WIDTH}
        engine = PGVector(FakeEmbeddings(size=WIDTH), **options)._engine
        self.store = functools.cache(
            lambda session: PGVector(FakeEmbeddings(size=WIDTH), connection=engine, collection_name=session)
        )

    def add(self, session: str, ids: list[str], texts: list[str], runs: list[str], vectors: Any) -> None:
        self.store(session).add_embeddings(texts, vectors, [{"run_id": run} for run in runs], ids=ids)

    def settle(self) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")

    def search(self, session: str, vector: list[float], run: str | None) -> list[str]:
        hits = self.store(session).similarity_search_by_vector(vector, 10, {"run_id": run} if run else None)
        return [hit.id for hit in hits]


class LangChainPgVectorStore(LangChainPgVector):
    """`PGVectorStore`: a table for each session, the filter's key as a column, and an HNSW index."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.opened: list[Any] = []
        engine = PGEngine.from_connection_string(url.replace("postgresql:", "postgresql+asyncpg:"))

        def open_table(session: str) -> Any:
            columns = {
                "metadata_columns": [Column("run_id", "TEXT")],
                "id_column": Column("langchain_id", "TEXT"),
            }
            engine.init_vectorstore_table(session, WIDTH, **columns)
            self.opened.append(
                PGVectorStore.create_sync(
                    engine, FakeEmbeddings(size=WIDTH), session, metadata_columns=["run_id"]
                )
            )
            return self.opened[-1]

        self.store = functools.cache(open_table)

    def settle(self) -> None:
        for store in self.opened:
            store.apply_vector_index(HNSWIndex())
        super().settle()


def _mini_lm(file: str) -> TextEmbedding:
    source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")
    TextEmbedding.add_custom_model(
        file, PoolingType.MEAN, True, source, WIDTH, model_file=f"onnx/{file}.onnx"
    )
    return TextEmbedding(file)
