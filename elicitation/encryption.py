"""Encryption at rest: AES-GCM, under a key for each subject and session that is derived from `SECRET_KEY`."""

import contextlib
import functools
import os
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.utils.encoding import force_bytes

from vendostore.contract import codec
from vendostore.contract.errors import Unavailable

_FORMAT = b"\x01"
_NONCE_BYTES = 12


class Envelope(NamedTuple):
    """Seals the parts of one question. A sealed part opens only in the row and column it was made for."""

    subject: str
    session_id: str
    id: str

    def seal(self, part: str, json_text: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        cipher = _cipher(settings.SECRET_KEY, self.subject, self.session_id)
        return _FORMAT + nonce + cipher.encrypt(nonce, json_text.encode(), self._place(part))

    def open(self, part: str, sealed: bytes | None) -> Any:
        """The JSON value in `sealed`, under the current secret or one of `SECRET_KEY_FALLBACKS`."""
        if sealed is None:
            return None
        body = memoryview(sealed)[len(_FORMAT) :]
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
            cipher = _cipher(secret, self.subject, self.session_id)
            with contextlib.suppress(InvalidTag):
                text = cipher.decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], self._place(part))
                return codec.decode(text.decode())
        raise Unavailable(
            f"The question {self.id!r} cannot be decrypted: it was stored under another SECRET_KEY. "
            "Add that key to SECRET_KEY_FALLBACKS.",
            reason="wrong_secret",
        )

    def _place(self, part: str) -> bytes:
        return f"{part}\0{self.id}".encode()


@functools.lru_cache(maxsize=1024)
def _cipher(secret: str | bytes, subject: str, session_id: str) -> AESGCM:
    # Names hold no control characters, so NUL keeps the two apart.
    info = f"vendostore.elicitation\0{subject}\0{session_id}".encode()
    return AESGCM(HKDF(SHA256(), length=32, salt=None, info=info).derive(force_bytes(secret)))
