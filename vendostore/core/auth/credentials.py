"""From a key or a token to a principal."""

import time
import uuid
from typing import NamedTuple

from vendostore.contract.errors import Forbidden, Unauthenticated
from vendostore.contract.wire import SUBJECT_HEADER, read_header
from vendostore.core.auth.keys import KEY_PREFIX, digest_of
from vendostore.core.auth.principals import Key, Principal, Reach
from vendostore.core.auth.tokens import TOKEN_PREFIX, read_token
from vendostore.core.db import borrowing, rows

# How long a worker trusts a key without looking again, and so how long a revoked one can last.
_TRUST_SECONDS = 2.0
_MAX_TRUSTED = 10_000
_REFUSAL = "The key or token is unknown, expired or revoked."
_FIND = """SELECT id, name, subject, scopes, expires_at, may_ask FROM vendostore_api_key
    WHERE {column} = %(value)s AND revoked_at IS NULL
        AND (expires_at IS NULL OR expires_at > clock_timestamp())"""


class _Claim(NamedTuple):
    """What a secret says of itself: how to find its key and, for a token, its own rights."""

    key: tuple[str, str]
    subject: str | None = None
    scopes: list[str] | None = None
    reach: Reach | None = None


_trusted: dict[tuple[str, str], tuple[float, Key]] = {}


def read_headers(authorization: str | None, subject_header: str | None) -> tuple[str, str | None]:
    """The secret and subject in `Authorization` and `Vendostore-Subject`, given as HTTP's Latin-1 text."""
    scheme, _, secret = (authorization or "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send a key or token as: Authorization: Bearer <key>")
    return secret.strip(), read_header(subject_header, SUBJECT_HEADER)


def from_headers(authorization: str | None, subject_header: str | None) -> Principal:
    return authenticate(*read_headers(authorization, subject_header))


def authenticate(secret: str, subject: str | None = None) -> Principal:
    """Check a key or token. It may query the database; call it again to see whether it still holds."""
    claim = _read(secret)
    return _principal(claim, _trusted_key(claim) or _fetch_key(claim), subject)


def authenticate_from_memory(secret: str, subject: str | None) -> Principal | None:
    """As `authenticate`, but None where that would query."""
    claim = _read(secret)
    return (key := _trusted_key(claim)) and _principal(claim, key, subject)


def known_key_id(secret: str) -> uuid.UUID | None:
    """The id of a key that was good when this worker last looked."""
    known = _trusted.get(_read(secret).key)
    return known[1].id if known else None


def _read(secret: str) -> _Claim:
    if secret.startswith(KEY_PREFIX):
        return _Claim(("digest", digest_of(secret)))
    if secret.startswith(TOKEN_PREFIX) and (token := read_token(secret)):
        return _Claim(("id", token[0]), *token[1:])
    raise Unauthenticated(_REFUSAL)


def _principal(claim: _Claim, key: Key, subject: str | None) -> Principal:
    bound, is_token = claim.subject or key.subject, claim.scopes is not None
    if bound is not None and subject not in (None, bound):
        raise Forbidden("This credential is bound to another subject. Only a service key can choose one.")
    return Principal(
        bound or subject,
        frozenset(claim.scopes or key.scopes.split(",")),
        f"{'token' if is_token else 'key'}:{key.name}",
        across_subjects=bound is None,
        is_token=is_token,
        key=key,
        reach=claim.reach,
    )


def _trusted_key(claim: _Claim) -> Key | None:
    until, key = _trusted.get(claim.key, (0.0, None))
    return key if until > time.monotonic() else None


@borrowing
def _fetch_key(claim: _Claim) -> Key:
    until, (column, value) = time.monotonic() + _TRUST_SECONDS, claim.key
    if not (found := rows(_FIND.format(column=column), {"value": value})):
        _trusted.pop(claim.key, None)
        raise Unauthenticated(_REFUSAL)
    if len(_trusted) >= _MAX_TRUSTED:
        _trusted.clear()
    key = Key(*found[0])
    _trusted[claim.key] = (until, key)
    return key
