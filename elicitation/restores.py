"""Noticing that the database is a restored copy, in which approved calls may have run since the backup."""

import functools
import logging

from elicitation.listing import RESUMABLE
from vendostore.core.db import atomic, rows
from vendostore.core.db.columns import Clock
from vendostore.core.models import Marker

logger = logging.getLogger("vendostore.elicitation")

_MARKER = "origin"
# Restoring a dump writes every row anew, in another transaction. A copied database has another number.
_DATABASE = """(SELECT xmin FROM django_migrations WHERE app = 'vendostore_elicitation' ORDER BY id LIMIT 1),
    (SELECT oid FROM pg_database WHERE datname = current_database())"""
# Recovering a base backup, or promoting a standby, starts a new timeline. Until its first checkpoint only
# the record of the recovery shows it.
_SERVER = """(pg_control_system()).system_identifier,
    greatest((pg_control_checkpoint()).timeline_id, (pg_control_recovery()).min_recovery_end_timeline)"""
_MAY_SEE_SERVER = """SELECT bool_and(has_function_privilege(format('pg_control_%s()', part), 'EXECUTE'))
    FROM unnest(ARRAY['system', 'checkpoint', 'recovery']) part"""
_UNCLAIMED = f"SELECT shard, key FROM vendostore_questions q WHERE {RESUMABLE} ORDER BY id"
_INTERRUPT = "SELECT vendostore_end_call(%(shard)s, %(key)s, 'interrupted', NULL)"


def notice_restore() -> bool:
    """Close the calls that a restored copy shows as approved and unclaimed. True if it had to look for any.

    Call it before a call is approved, claimed or reported as waiting to run.
    """
    origin, known = rows(_origins_sql())[0]
    if known and _is_same(origin, known):
        return False
    with atomic():
        # A store that has no marker yet starts here.
        marker, _ = Marker.objects.select_for_update().get_or_create(name=_MARKER, defaults={"value": origin})
        if not _is_same(origin, marker.value):
            unclaimed = rows(_UNCLAIMED)
            for shard, key in unclaimed:
                rows(_INTERRUPT, {"shard": shard, "key": key})
            Marker.objects.filter(name=_MARKER).update(value=origin, changed_at=Clock())
            logger.warning(
                "This database was restored. Approved calls closed as interrupted: %d", len(unclaimed)
            )
    return True


def _is_same(origin: str, known: str) -> bool:
    """A role that may not see the server gives fewer parts."""
    return all(ours == theirs for ours, theirs in zip(origin.split("/"), known.split("/"), strict=False))


@functools.cache
def _origins_sql() -> str:
    # Some managed servers withhold these functions.
    parts = f"{_DATABASE}, {_SERVER}" if rows(_MAY_SEE_SERVER)[0][0] else _DATABASE
    return f"SELECT concat_ws('/', {parts}), (SELECT value FROM vendostore_markers WHERE name = '{_MARKER}')"
