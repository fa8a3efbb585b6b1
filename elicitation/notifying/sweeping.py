"""Writing the expiries that nobody has looked at, so that their events are sent."""

from django.db.models import Exists, OuterRef

from elicitation.models import Question
from vendostore.core.db import rows
from vendostore.core.models import Session
from vendostore.core.purge import remove_by_shard
from vendostore.core.sessions import remove_sessions

_BATCH = 500
_DUE = "SELECT shard, key FROM vendostore_questions WHERE due_at <= statement_timestamp() LIMIT %(count)s"
_SETTLE = """SELECT count(*) FROM unnest(%(shards)s::bigint[], %(keys)s::uuid[]) AS due (shard, key)
    WHERE vendostore_settle_if_free(shard, key)"""


def sweep() -> bool:
    """One batch. True if there may be more. It waits for no lock, which a host's transaction may hold."""
    pending = Question.objects.filter(shard=OuterRef("shard"), session=OuterRef("pk"), status="pending")
    remove_by_shard(Session.objects.expired().filter(Exists(pending)), remove_sessions)
    if not (due := rows(_DUE, {"count": _BATCH})):
        return False
    settled = rows(_SETTLE, {"shards": [row[0] for row in due], "keys": [row[1] for row in due]})[0][0]
    return bool(settled) and len(due) == _BATCH
