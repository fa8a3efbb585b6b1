"""One thread's blobs as this process knows them.

A blob's key is a digest of its content, so what is remembered here cannot go stale, whoever else writes. Only
the belief that it is still stored can be wrong, and the store checks that with each save.
"""

import base64
import hashlib
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vendostore.contract.checkpoints import Blob, Checkpoints
from vendostore.contract.errors import Invalid, NotFound

# A key's first letter. A link stands for all that it needs, in order, so a list can build on an earlier one.
_VALUE, _LINK, _NAMED = "v", "l", "n"
_LOOSE_KEYS = 4
_LINK_KEYS = 500
_RECENT_LISTS = 16
_KEYS_AT_ONCE = 500
_ENTRY_BYTES = 300


class Content(NamedTuple):
    data: bytes
    needs: Sequence[str] = ()

    def sent_as(self, key: str) -> Blob:
        return {"key": key, "data": base64.b64encode(self.data).decode(), "needs": list(self.needs)}


def is_about_a_blob(error: NotFound) -> bool:
    return "key" in error.details


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()[:15]).decode()


def named_key(*names: object) -> str:
    """The key of a blob that is known by what it stands for. Such a blob is never remembered."""
    return _NAMED + digest(repr(names).encode())


class Blobs:
    """Whenever it holds a blob, it also holds all that the blob needs. Threads may share it."""

    def __init__(self, checkpoints: Checkpoints, thread_id: str) -> None:
        self._checkpoints, self._thread_id = checkpoints, thread_id
        self._held: dict[str, Content] = {}
        self._unsent: set[str] = set()
        # Links with the keys that they stand for, latest first. It is replaced whole, so it needs no lock.
        self._recent: list[tuple[str, list[str]]] = []
        self._bytes = 0

    @property
    def size(self) -> int:
        return self._bytes + 8 * sum(len(keys) for _, keys in self._recent)

    def add(self, data: bytes) -> str:
        return self._add(Content(data))

    def data(self, key: str) -> bytes:
        return self._held[key].data

    def fold(self, keys: list[str]) -> list[str]:
        """A few keys that stand for these, reusing the longest start that a recent list shares."""
        if len(keys) <= _LOOSE_KEYS:
            return keys
        start, length = max(
            (self._shared_start(link, old, keys) for link, old in self._recent),
            key=operator.itemgetter(1),
            default=([], 0),
        )
        while len(start) + len(keys) - length > _LOOSE_KEYS:
            more = keys[length : length + _LINK_KEYS]
            start, length = [self._add(Content(b"", [*start, *more]))], length + len(more)
            self._remember(start[0], keys[:length])
        return [*start, *keys[length:]]

    def unfold(self, folded: Sequence[str]) -> list[str]:
        if not folded or not folded[0].startswith(_LINK):
            return list(folded)
        recent, ends, needs = dict(self._recent), [], folded[:1]
        while needs and needs[0].startswith(_LINK) and needs[0] not in recent:
            ends.append(needs[1:])
            needs = self._held[needs[0]].needs
        keys = [*recent.get(needs[0], needs[:1]), *needs[1:], *itertools.chain(*reversed(ends))]
        self._remember(folded[0], keys)
        return [*keys, *folded[1:]]

    def unsent(self, keys: Iterable[str]) -> list[Blob]:
        """What the store may lack of these and of all that they need. Each comes after what it needs."""
        found: dict[str, Blob] = {}
        stack = [(key, False) for key in keys]
        while stack:
            key, is_ready = stack.pop()
            if is_ready:
                found[key] = self._held[key].sent_as(key)
            elif key in self._unsent and key not in found:
                stack += [(key, True), *((each, False) for each in self._held[key].needs)]
        return list(found.values())

    def mark_sent(self, blobs: Iterable[Blob]) -> None:
        self._unsent.difference_update([blob["key"] for blob in blobs])

    def fetch(self, keys: Iterable[str], named: Sequence[str] = ()) -> dict[str, Content]:
        """Come to hold these keys, and return those of the `named` blobs that exist."""
        arrived: dict[str, Content] = {}
        wanted = [key for key in dict.fromkeys(keys) if key not in self._held]
        asked = [*named, *wanted]
        while asked:
            known = [link for link, _ in self._recent if link not in self._unsent]
            found = self._checkpoints.read_blobs(self._thread_id, asked[:_KEYS_AT_ONCE], known)
            if wanted and not found:
                raise NotFound(
                    f"The blob {wanted[0]!r} of the thread {self._thread_id!r} is gone.", key=wanted[0]
                )
            arrived.update(_verified(found))
            needed = itertools.chain(wanted, *(blob["needs"] for blob in found))
            asked = wanted = [
                key for key in dict.fromkeys(needed) if key not in arrived and key not in self._held
            ]
        by_name = {key: arrived.pop(key) for key in named if key in arrived}
        self._bytes += sum(_size(content) for key, content in arrived.items() if key not in self._held)
        self._held.update(arrived)
        return by_name

    def _add(self, content: Content) -> str:
        if (key := _key_of(content)) not in self._held:
            self._unsent.add(key)
            self._held[key] = content
            self._bytes += _size(content)
        return key

    def _remember(self, link: str, keys: list[str]) -> None:
        others = [each for each in self._recent if each[0] != link]
        self._recent = [(link, keys), *others[: _RECENT_LISTS - 1]]

    def _shared_start(self, link: str, old: list[str], new: list[str]) -> tuple[list[str], int]:
        """The last link on the way to `link` that `new` starts with, if any, and how many keys it covers."""
        length, shared = len(old), shared_length(old, new)
        while length > shared:
            needs = self._held[link].needs
            if not needs[0].startswith(_LINK):
                return [], 0
            link, length = needs[0], length - len(needs) + 1
        return [link], length


def shared_length(old: list[str], new: list[str]) -> int:
    if new[: len(old)] == old:
        return len(old)
    return next(itertools.compress(itertools.count(), map(operator.ne, old, new)), len(new))


def _key_of(content: Content) -> str:
    return (
        _LINK + digest(" ".join(content.needs).encode()) if content.needs else _VALUE + digest(content.data)
    )


def _size(content: Content) -> int:
    return _ENTRY_BYTES + len(content.data) + 80 * len(content.needs)


def _verified(blobs: Iterable[Blob]) -> Iterator[tuple[str, Content]]:
    for blob in blobs:
        key, content = blob["key"], Content(base64.b64decode(blob["data"]), blob["needs"])
        if not key.startswith(_NAMED) and key != _key_of(content):
            raise Invalid(f"The blob {key!r} does not match its key, so it is damaged or not this adapter's.")
        yield key, content
