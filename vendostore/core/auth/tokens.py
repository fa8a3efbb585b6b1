"""Tokens: signed, short-lived credentials for browsers."""

import time
from datetime import UTC, datetime

from django.core import signing

from vendostore.contract.errors import Forbidden
from vendostore.contract.fields import check_ttl
from vendostore.contract.store import Scope, Token
from vendostore.core.auth.keys import check_scopes
from vendostore.core.auth.principals import Store
from vendostore.core.conf import conf

TOKEN_PREFIX = "vst_"
DEFAULT_TOKEN_SECONDS = 900

_SALT = "vendostore.token"


class TokenStore(Store):
    def mint_token(self, scopes: list[Scope], ttl_seconds: float | None = None) -> Token:
        """A browser's token, for 900 seconds unless given. It is no wider than the key, and ends with it."""
        key = self.principal.key
        if key is None or self.principal.is_token:
            raise Forbidden("Only a key can mint tokens.")
        wanted = check_scopes(scopes)
        if missing := sorted(set(wanted) - self.principal.scopes):
            raise Forbidden(f"This key lacks the scope {', '.join(missing)}.", scopes=missing)
        seconds = DEFAULT_TOKEN_SECONDS if ttl_seconds is None else check_ttl(ttl_seconds)
        conf().enforce("max_token_seconds", seconds, "ttl_seconds")
        expiry = time.time() + seconds
        if key.expires_at:
            expiry = min(expiry, key.expires_at.timestamp())
        signed = signing.Signer(salt=_SALT).sign_object([key.id.hex, self.subject, wanted, expiry])
        return Token(token=TOKEN_PREFIX + signed, expires_at=datetime.fromtimestamp(expiry, UTC))


def read_token(token: str) -> tuple[str, str, list[str]] | None:
    """Its key's id, its subject and its scopes. None if it is forged or has expired."""
    try:
        key_id, subject, scopes, expiry = signing.Signer(salt=_SALT).unsign_object(
            token.removeprefix(TOKEN_PREFIX)
        )
    except (signing.BadSignature, UnicodeError):
        return None
    return (key_id, subject, scopes) if expiry > time.time() else None
