"""From a key or a token to a principal, and minting tokens."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from django.core import signing

from vendostore.contract.errors import Forbidden, Unauthenticated
from vendostore.contract.fields import check_ttl
from vendostore.contract.store import Token
from vendostore.contract.wire import SUBJECT_HEADER, read_header
from vendostore.core.conf import conf
from vendostore.core.db import borrowing
from vendostore.core.keys import KEY_PREFIX, check_scopes, digest_of
from vendostore.core.models import ApiKey
from vendostore.core.principals import Principal

DEFAULT_TOKEN_SECONDS = 900

_TOKEN_PREFIX = "vst_"
_TOKEN_SALT = "vendostore.token"
# How long a worker trusts a key without looking again, and so how long a revoked one can last.
_TRUST_SECONDS = 2.0
_MAX_TRUSTED = 10_000
_REFUSAL = "The key or token is unknown, expired or revoked."

_trusted: dict[tuple[str, str], tuple[float, ApiKey]] = {}


@dataclass(frozen=True, slots=True)
class Credential:
    principal: Principal
    key: ApiKey

    def mint_token(self, scopes: object, ttl_seconds: object = None) -> Token:
        """A token for a browser: this subject, at most these scopes, and no longer than the key lasts."""
        if self.principal.is_token:
            raise Forbidden("Only a key can mint tokens.")
        wanted = check_scopes(scopes)
        if missing := sorted(set(wanted) - self.principal.scopes):
            raise Forbidden(f"This key lacks the scope {', '.join(missing)}.", scopes=missing)
        seconds = DEFAULT_TOKEN_SECONDS if ttl_seconds is None else check_ttl(ttl_seconds)
        conf().enforce("max_token_seconds", seconds, "ttl_seconds")
        expiry = time.time() + seconds
        if self.key.expires_at:
            expiry = min(expiry, self.key.expires_at.timestamp())
        claims = [self.key.id.hex, self.principal.named_subject(), wanted, expiry]
        token = _TOKEN_PREFIX + signing.Signer(salt=_TOKEN_SALT).sign_object(claims)
        return Token(token=token, expires_at=datetime.fromtimestamp(expiry, UTC))


def from_headers(authorization: str | None, subject_header: str | None) -> Credential:
    """Authenticate by `Authorization` and `Vendostore-Subject`, given as HTTP's Latin-1 text."""
    scheme, _, secret = (authorization or "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send a key or token as: Authorization: Bearer <key>")
    return authenticate(secret.strip(), read_header(subject_header, SUBJECT_HEADER))


def authenticate(secret: str, subject: str | None = None) -> Credential:
    """Check a key or token. It may query the database; call it again to see whether it still holds."""
    is_token = secret.startswith(_TOKEN_PREFIX)
    if is_token:
        key_id, bound_subject, scopes = _read_token(secret)
        key = _live_key("id", key_id)
    elif secret.startswith(KEY_PREFIX):
        key = _live_key("digest", digest_of(secret))
        bound_subject, scopes = key.subject, key.scopes.split(",")
    else:
        raise Unauthenticated(_REFUSAL)
    if bound_subject is not None and subject not in (None, bound_subject):
        raise Forbidden("This credential is bound to another subject. Only a service key can choose one.")
    actor = f"{'token' if is_token else 'key'}:{key.name}"
    principal = Principal(
        bound_subject or subject,
        frozenset(scopes),
        actor,
        across_subjects=bound_subject is None,
        is_token=is_token,
    )
    return Credential(principal, key)


def _read_token(token: str) -> tuple[str, str | None, list[str]]:
    try:
        signed = token.removeprefix(_TOKEN_PREFIX)
        key_id, subject, scopes, expiry = signing.Signer(salt=_TOKEN_SALT).unsign_object(signed)
    except (signing.BadSignature, UnicodeError):
        raise Unauthenticated(_REFUSAL) from None
    if expiry <= time.time():
        raise Unauthenticated(_REFUSAL)
    return key_id, subject, scopes


def _live_key(column: str, value: str) -> ApiKey:
    now = time.monotonic()
    trusted_until, key = _trusted.get((column, value), (0.0, None))
    if key is None or trusted_until <= now:
        key = _fetch_key(column, value)
        if len(_trusted) >= _MAX_TRUSTED:
            _trusted.clear()
        _trusted[column, value] = (now + _TRUST_SECONDS, key)
    return key


@borrowing
def _fetch_key(column: str, value: str) -> ApiKey:
    key = ApiKey.objects.live().filter(revoked_at=None, **{column: value}).first()
    if key is None:
        raise Unauthenticated(_REFUSAL)
    return key
