"""Making and revoking API keys. Only operators do this, through commands and the admin."""

import hashlib
import secrets
from collections.abc import Collection, Iterable

from django.db import IntegrityError

from vendostore.contract.errors import AlreadyExists, NotFound, invalid
from vendostore.contract.fields import check_choice, check_name, check_subject, check_ttl
from vendostore.core.auth.principals import SCOPES
from vendostore.core.db import atomic, borrowing
from vendostore.core.db.columns import Clock, span
from vendostore.core.models import ApiKey

KEY_PREFIX = "vsk_"
DEFAULT_SCOPES = ("read", "write")


@borrowing
def create_key(
    name: str,
    *,
    subject: str | None,
    scopes: Iterable[str] = DEFAULT_SCOPES,
    ttl_seconds: float | None = None,
    may_ask: Collection[str] = (),
) -> str:
    """Return a new key, which cannot be read again. With no `subject` it is a service key.

    `may_ask` lists the other subjects that it may name as approvers.
    """
    if isinstance(may_ask, str):
        raise invalid("may_ask", "must be a list of subjects, not a string")
    if may_ask and subject is None:
        raise invalid("may_ask", "is for a subject's key: a service key may ask anyone")
    secret = KEY_PREFIX + secrets.token_urlsafe(32)
    key = {
        "name": check_name(name, "name"),
        "digest": digest_of(secret),
        "subject": None if subject is None else check_subject(subject),
        "scopes": ",".join(check_scopes(list(scopes))),
        "may_ask": "\n".join(sorted({check_subject(each, "may_ask") for each in may_ask})),
        "expires_at": None if ttl_seconds is None else Clock() + span(check_ttl(ttl_seconds)),
    }
    try:
        with atomic():
            ApiKey.objects.create(**key)
    except IntegrityError:
        raise AlreadyExists(f"A key named {name!r} exists. Revoke it, or choose another name.") from None
    return secret


@borrowing
def revoke_key(name: str) -> None:
    """End a key and the tokens it minted. Workers notice within five seconds."""
    if not ApiKey.objects.filter(name=check_name(name, "name"), revoked_at=None).update(revoked_at=Clock()):
        raise NotFound(f"No key in use is named {name!r}.")


def check_scopes(scopes: object) -> list[str]:
    if not isinstance(scopes, list) or not scopes:
        raise invalid("scopes", "must be a list of at least one scope")
    return sorted({check_choice(scope, "scopes", SCOPES) for scope in scopes})


def digest_of(secret: str) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
