"""The login and keys that a new server prints, once."""

import secrets

from django.contrib.auth.models import User

from vendostore.core.auth.keys import create_key
from vendostore.core.db import borrowing
from vendostore.standalone.migrating import alone

USERNAME = "admin"


@borrowing
def create_first_credentials() -> str | None:
    """The text to show, or None if this is not the first start."""
    with alone():
        if User.objects.exists():
            return None
        password = secrets.token_urlsafe(15)
        User.objects.create_superuser(USERNAME, password=password)
        # The suffix keeps clear of any key made before the first start.
        suffix = secrets.token_hex(2)
        agent_key = create_key(f"agent-{suffix}", subject=USERNAME)
        answer_key = create_key(f"answer-{suffix}", subject=USERNAME, scopes=["answer"])
    return (
        "First start. Keep these: they are not shown again.\n"
        f"  Login       {USERNAME} / {password}\n"
        f"  Agent key   {agent_key}  (agent-{suffix}: read, write)\n"
        f"  Answer key  {answer_key}  (answer-{suffix}: answer)\n"
        f"Both keys are for the subject {USERNAME!r}."
    )
