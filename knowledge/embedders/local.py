"""The default embedder: an ONNX model run in this process by fastembed."""

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import platformdirs

from vendostore.contract.embedders import Embedder, Embeddings
from vendostore.contract.errors import Unavailable

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Sentence models accept more, but are trained on no more than this.
_MAX_TOKENS = 256
_loading = threading.Lock()


class LocalEmbedder(Embedder):
    """The default model or any that fastembed lists. It is downloaded on first use, unless in `folder`."""

    concurrency = min(os.cpu_count() or 1, 8)

    def __init__(self, model: str = DEFAULT_MODEL, folder: str | None = None) -> None:
        self.model = model
        self._folder = folder
        self._loaded: TextEmbedding | None = None
        self._failure: Unavailable | None = None

    def embed(self, texts: Sequence[str]) -> Embeddings:
        model = self._model()
        # One at a time: an int8 model's vector for a text would otherwise depend on the rest of its batch.
        vectors = [vector for text in texts for vector in model.embed([text])]
        return Embeddings(vectors=vectors, tokens=model.token_count(texts))

    def fits(self, text: str) -> bool:
        model: Any = self._model()
        tokens: int = model.token_count(text)
        # The count stops at the model's own limit, so reaching that means that text was cut off.
        truncation = model.model.tokenizer.truncation or {}
        return tokens < min(_MAX_TOKENS, truncation.get("max_length", _MAX_TOKENS))

    def _model(self) -> "TextEmbedding":
        if self._loaded is None:
            earlier = self._failure
            with _loading:
                # A download takes many seconds to fail, so those who waited for it do not each try again.
                if self._failure is not earlier:
                    raise Unavailable(str(self._failure))
                try:
                    self._loaded = self._loaded or self._load()
                except Unavailable as error:
                    self._failure = error
                    raise
        return self._loaded

    def _load(self) -> "TextEmbedding":
        # Imported here because it takes most of a second, which programs that never embed should not pay.
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        if all(known["model"] != DEFAULT_MODEL for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                DEFAULT_MODEL,
                pooling=PoolingType.MEAN,
                normalization=True,
                sources=ModelSource(hf=DEFAULT_MODEL),
                dim=384,
                model_file="onnx/model_quantized.onnx",
            )
        cache = platformdirs.user_cache_path("vendostore") / "models"
        try:
            # One thread a text: the pool runs texts side by side, and a query never queues behind them.
            return TextEmbedding(self.model, str(cache), threads=1, specific_model_path=self._folder)
        except Exception as error:
            # onnxruntime's errors, which name the missing or broken file, have no closer base class.
            raise Unavailable(f"The embedding model could not be loaded: {error}") from error
