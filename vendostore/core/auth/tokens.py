"""Tokens: signed, short-lived credentials for browsers."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from django.core import signing

from vendostore.contract.errors import Forbidden, invalid
from vendostore.contract.fields import check_batch, check_id, check_name, check_ttl
from vendostore.contract.store import Scope, Token
from vendostore.core.auth.keys import check_scopes
from vendostore.core.auth.principals import Reach, Store
from vendostore.core.conf import conf

TOKEN_PREFIX = "vst_"
DEFAULT_TOKEN_SECONDS = 900

_SALT = "vendostore.token"
# Proxies commonly refuse a header of over 8 KiB.
_MAX_LENGTH = 7_000


class TokenStore(Store):
    def mint_token(
        self,
        scopes: list[Scope],
        ttl_seconds: float | None = None,
        threads: list[str] | None = None,
        streams: list[str] | None = None,
    ) -> Token:
        """A browser's token, for 900 seconds unless given. It is no wider than the key, and ends with it.

        Given `threads` or `streams`, it opens those and nothing else.
        """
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
        claims: list[object] = [key.id.hex, self.subject, wanted, expiry]
        if threads is not None or streams is not None:
            claims += [_names(threads, "threads", check_id), _names(streams, "streams", check_name)]
        signed = signing.Signer(salt=_SALT).sign_object(claims)
        if len(signed) > _MAX_LENGTH:
            raise invalid(
                "threads", f"and streams must fit in a token of {_MAX_LENGTH:,} characters; name fewer"
            )
        return Token(token=TOKEN_PREFIX + signed, expires_at=datetime.fromtimestamp(expiry, UTC))


def _names(given: object, field: str, check: Callable[[object, str], str]) -> list[str]:
    return [] if given is None else [check(each, field) for each in check_batch(given, field, conf())]


def read_token(token: str) -> tuple[str, str, list[str], Reach | None] | None:
    """Its key's id, its subject, its scopes and its reach. None if it is forged or has expired."""
    try:
        key_id, subject, scopes, expiry, *names = signing.Signer(salt=_SALT).unsign_object(
            token.removeprefix(TOKEN_PREFIX)
        )
    except (signing.BadSignature, UnicodeError):
        return None
    reach = Reach(*map(frozenset, names)) if names else None
    return (key_id, subject, scopes, reach) if expiry > time.time() else None
