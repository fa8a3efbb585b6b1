"""An embedder for any server that speaks OpenAI's embeddings API."""

import random
import time
from collections.abc import Sequence

import httpx

from vendostore.contract.embedders import Embedder, Embeddings
from vendostore.contract.errors import Unavailable

_ATTEMPTS = 4
_LONGEST_PAUSE_SECONDS = 10


class OpenAIEmbedder(Embedder):
    """`url` is the API's base, such as `https://api.openai.com/v1`.

    A 429, a 5xx, a timeout or a lost connection is tried again three times, after pauses that double.
    """

    batch_size = 64

    def __init__(
        self, model: str, url: str, api_key: str | None = None, timeout: float = 30, first_pause: float = 0.5
    ) -> None:
        self.model = model
        self._first_pause = first_pause
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._client = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def embed(self, texts: Sequence[str]) -> Embeddings:
        reply = self._post(texts).json()
        # Servers may answer in any order.
        vectors = {item["index"]: item["embedding"] for item in reply["data"]}
        if len(reply["data"]) != len(texts) or vectors.keys() != set(range(len(texts))):
            raise Unavailable("The embedding server did not answer with one vector for each text.")
        tokens = (reply.get("usage") or {}).get("total_tokens") or 0
        return Embeddings(vectors=[vectors[index] for index in range(len(texts))], tokens=int(tokens))

    def _post(self, texts: Sequence[str]) -> httpx.Response:
        for attempt in range(1, _ATTEMPTS + 1):
            pause = self._first_pause * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)
            try:
                response = self._client.post("embeddings", json={"model": self.model, "input": list(texts)})
            except httpx.TransportError as error:
                problem = f"could not be reached ({type(error).__name__})"
            else:
                if response.is_success:
                    return response
                # Not the body: servers quote the text and the key in theirs.
                problem = f"answered {response.status_code} {response.reason_phrase}"
                if response.status_code != httpx.codes.TOO_MANY_REQUESTS and not response.is_server_error:
                    break
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = int(asked)
            if attempt < _ATTEMPTS:
                time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        raise Unavailable(f"The embedding server {problem}.")
