"""Swapping the start of a transcript for fewer messages."""

from collections.abc import Sequence
from itertools import zip_longest

from django.db.models import QuerySet

from threads import batches
from threads.locks import lock_existing
from threads.models import Message
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import RevisionConflict, invalid
from vendostore.contract.thread_values import MessageRef, Seen, read_prefix
from vendostore.core.db import atomic


def compact(
    subject: str, thread_id: str, replacing: object, messages: Sequence[JsonObject]
) -> list[MessageRef]:
    expected = read_prefix(replacing)
    bodies = batches.encode_messages(messages)
    if len(bodies) > len(expected):
        raise invalid("messages", "must not outnumber the messages that they replace")
    with atomic():
        lock = lock_existing(subject, thread_id)
        transcript = Message.objects.filter(shard=lock.shard, thread_id=lock.key)
        prefix = list(transcript.order_by("seq").values_list("public_id", "revision", "seq")[: len(expected)])
        _require_unchanged(expected, prefix)
        transcript.filter(seq__lte=prefix[-1][2]).delete()

        # A kept message's revision rises, so that a second compaction of the same prefix cannot also pass.
        revisions = {seen.id: seen.revision for seen in expected}
        seqs = [row[2] for row in prefix[len(prefix) - len(bodies) :]]
        written = [
            MessageRef(id=message_id, seq=seq, revision=revisions.get(message_id, lock.revision_floor) + 1)
            for message_id, seq in zip(_row_ids(transcript, messages), seqs, strict=True)
        ]
        Message.objects.bulk_create(
            Message(
                shard=lock.shard,
                thread_id=lock.key,
                public_id=ref.id,
                seq=ref.seq,
                revision=ref.revision,
                body=body,
            )
            for ref, body in zip(written, bodies, strict=True)
        )
        lock.touch(
            revision_floor=lock.top_revision,
            top_revision=max((ref.revision for ref in written), default=0),
            added=len(written) - len(prefix),
            changed=list({seen.id for seen in expected} | {ref.id for ref in written}),
        )
    return written


def _require_unchanged(expected: list[Seen], stored: list[tuple[str, int, int]]) -> None:
    for (message_id, revision, seq), row in zip_longest(expected, stored):
        if row is None or row[:2] != (message_id, revision) or seq not in (None, row[2]):
            raise RevisionConflict(
                f"The transcript has changed at {message_id!r} since it was read. Read it again.",
                id=message_id,
                revision={each[0]: each[1] for each in stored}.get(message_id),
            )


def _row_ids(transcript: QuerySet[Message], messages: Sequence[JsonObject]) -> list[str]:
    """A message keeps its own id where that is usable and free, so that `upsert_many` knows it later."""
    own_ids = [batches.usable_id(message) for message in messages]
    staying = transcript.filter(public_id__in=[each for each in own_ids if each])
    taken = set(staying.values_list("public_id", flat=True))
    row_ids = batches.minted_ids(batches.mint_batch_id(), len(messages))
    for number, own_id in enumerate(own_ids):
        if own_id and own_id not in taken:
            taken.add(own_id)
            row_ids[number] = own_id
    return row_ids
