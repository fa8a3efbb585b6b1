"""`TranscriptChannel`: a list of messages like any other, with a named blob that claims each position.

Two runs that append at one position write different claims, so the store refuses the second. A claim also
leads from a transcript's pointer to its list.
"""

from typing import Any

from langgraph.checkpoint.serde.types import _Transcript, _TranscriptEntry, _TranscriptRef, _TranscriptWrite

from vendostore.adapters.langgraph.blobs import Blobs, Content, digest, named_key
from vendostore.adapters.langgraph.messages import id_of
from vendostore.adapters.langgraph.values import Form, Packed, Values
from vendostore.contract.checkpoints import Blob

_WRAPPED = {"message_id", "value"}


def claim_key(namespace: str, transcript_id: str, seq: int) -> str:
    return named_key(namespace, transcript_id, seq)


class Transcripts:
    def __init__(self, blobs: Blobs, values: Values, namespace: str) -> None:
        self._blobs, self._values, self._namespace = blobs, values, namespace

    def read(self, ref: _TranscriptRef) -> _Transcript:
        keys, has_later_entries = self._find(*ref)
        copies = self._values.messages.copies_of(keys)
        entries = [_TranscriptEntry(seq, *_unwrap(each)) for seq, each in enumerate(copies, 1)]
        return _Transcript(ref.transcript_id, entries, has_later_entries)

    def pack(
        self, write: _TranscriptWrite | _TranscriptRef, checkpoint_id: str, before: Packed | None
    ) -> tuple[Packed, list[Blob]]:
        """The channel's stored value and its new claims. `before` is its value in the parent checkpoint."""
        if is_pointer := isinstance(write, _TranscriptRef):
            write = _TranscriptWrite(write.transcript_id, write.head, write.head)
        assert isinstance(write, _TranscriptWrite)
        _check(write)
        in_parent, parents_head = before.head if before and before.form == Form.TRANSCRIPT else (None, 0)
        continues = is_pointer or in_parent == write.transcript_id or write.parent_transcript_id is None
        source = write.transcript_id if continues else str(write.parent_transcript_id)
        if before and in_parent == source and parents_head >= write.base:
            self._blobs.fetch(before.keys)
            keys = self._blobs.unfold(before.keys)[: write.base]
        else:
            keys = self._find(source, write.base)[0] if write.base else []
        folded = self._blobs.fold(keys + self._values.messages.keys_of(map(_wrap, write.entries)))

        # A retry makes the same claims again.
        owners = {each.seq: digest(repr((checkpoint_id, each.message_id)).encode()) for each in write.entries}
        if not owners and not (continues and write.base):
            owners[write.base] = "start"
        claims = [
            Content(owner.encode(), folded).sent_as(claim_key(self._namespace, write.transcript_id, seq))
            for seq, owner in owners.items()
        ]
        return Packed(Form.TRANSCRIPT, [write.transcript_id, write.head], folded), claims

    def _find(self, transcript_id: str, head: int) -> tuple[list[str], bool]:
        here, later = (claim_key(self._namespace, transcript_id, seq) for seq in (head, head + 1))
        claims = self._blobs.fetch((), [here, later])
        if here not in claims:
            raise ValueError(f"The transcript {transcript_id} has no entry {head}. It may have been deleted.")
        return self._blobs.unfold(claims[here].needs)[:head], later in claims


def _check(write: _TranscriptWrite) -> None:
    name = f"The transcript {write.transcript_id}"
    if write.head < write.base or [each.seq for each in write.entries] != [
        *range(write.base + 1, write.head + 1)
    ]:
        raise ValueError(f"{name} needs exactly the entries {write.base + 1} to {write.head}.")
    if not all(isinstance(each.message_id, str) and each.message_id for each in write.entries):
        raise ValueError(f"{name} needs a message_id on every entry.")
    if (write.parent_transcript_id is None) != (write.fork_seq is None):
        raise ValueError(f"{name} needs both parent_transcript_id and fork_seq, or neither.")


def _wrap(entry: _TranscriptEntry) -> Any:
    """A message that holds its own id shares its blob with the write that brought it."""
    if not isinstance(entry.value, dict) and id_of(entry.value) == entry.message_id:
        return entry.value
    return {"message_id": entry.message_id, "value": entry.value}


def _unwrap(stored: Any) -> tuple[str, Any]:
    if isinstance(stored, dict) and stored.keys() == _WRAPPED:
        return stored["message_id"], stored["value"]
    return str(id_of(stored)), stored
