"""Which corpora a worker holds: the ones searched last, up to `MIRROR_BYTES`, until they fall idle."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from knowledge.corpora import Place, Space
from knowledge.search.mirror.replica import Replica
from vendostore.contract.forks import per_process
from vendostore.contract.limits import KIB
from vendostore.core.conf import conf
from vendostore.core.db import connection, on_commit, rows

Result = TypeVar("Result")

_READ_CHANGES = """SELECT * FROM vendostore_read_changes(
    %(shard)s, %(subject)s, %(kind)s, %(name)s, %(epoch)s, %(version)s, %(max_size)s)"""
_BYTES_A_SLOT = 4 * KIB
# Dead rows are tolerated up to the size of the live ones, and this much more.
_SLACK = 256 * KIB
# Bounds how long a worker holds what has expired, or what another worker has deleted.
_IDLE_SECONDS = 600.0


class Current(NamedTuple):
    """A corpus that has passages, as of this moment. `replica` is None if the mirror cannot serve it."""

    key: int
    space: Space
    replica: Replica | None


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    replica: Replica | None = None
    # The corpus's size as last seen, and the size at which it proved not to fit after all.
    corpus_size: int = 0
    too_big: int | None = None
    counted: int = 0
    used_at: float = 0


class Mirror:
    def __init__(self) -> None:
        self.size = 0
        self._slots: OrderedDict[Place, _Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._sweeping = False

    def use(self, place: Place, work: Callable[[Current | None], Result]) -> Result:
        """Check with the database and catch up, in one round trip. Nothing changes the replica during `work`.

        It is no context manager, because Ctrl-C can leave a generator suspended with the lock held.
        """
        # First the connection, so that nobody waits for the pool while holding a slot.
        connection().ensure_connection()
        with self._lock:
            slot = self._slots.get(place) or self._slots.setdefault(place, _Slot())
            self._slots.move_to_end(place)
            slot.used_at = time.monotonic()
            if not self._sweeping:
                threading.Thread(target=self._sweep, name="vendostore-mirror", daemon=True).start()
                self._sweeping = True
        with slot.lock:
            try:
                return work(_refresh(slot, place))
            except BaseException as error:
                # An interruption could leave the replica half updated.
                if not isinstance(error, Exception) or isinstance(error, MemoryError):
                    slot.replica = None
                raise
            finally:
                self._settle(slot, place)

    def forget(self, is_gone: Callable[[Place], bool]) -> None:
        with self._lock:
            for place in list(filter(is_gone, self._slots)):
                self.size -= self._slots.pop(place).counted

    def _sweep(self) -> None:
        while pause := self._drop_idle():
            time.sleep(pause)

    def _drop_idle(self) -> float | None:
        """The seconds until the next slot falls idle, or None if there is none left."""
        with self._lock:
            while self._slots:
                left = next(iter(self._slots.values())).used_at + _IDLE_SECONDS - time.monotonic()
                if left > 0:
                    return left
                self.size -= self._slots.popitem(last=False)[1].counted
            self._sweeping = False
            return None

    def _settle(self, slot: _Slot, place: Place) -> None:
        cap, replica = conf().mirror_bytes, slot.replica
        size = 0 if replica is None else replica.size
        if replica and (size + _BYTES_A_SLOT > cap or replica.row_size > 2 * slot.corpus_size + _SLACK):
            if replica.row_size == slot.corpus_size:
                # It has no dead rows to drop, so a fresh copy would be too big as well.
                slot.too_big = slot.corpus_size
            slot.replica, size = None, 0
        with self._lock:
            if self._slots.get(place) is slot:
                self.size += size + _BYTES_A_SLOT - slot.counted
                slot.counted = size + _BYTES_A_SLOT
            while self.size > cap and self._slots:
                self.size -= self._slots.popitem(last=False)[1].counted


def _refresh(slot: _Slot, place: Place) -> Current | None:
    replica = slot.replica
    max_size = conf().mirror_bytes if slot.too_big is None else slot.too_big // 2
    known = {"epoch": replica.epoch, "version": replica.version} if replica else {"epoch": "", "version": -1}
    found = rows(_READ_CHANGES, {**place.params(), **known, "max_size": max_size}, binary=True)
    if not found:
        slot.replica = None
        return None

    key, size, all_keys, epoch, version, model, width, usable = found[0][:8]
    expired = found[0][-1]
    if size > max_size:
        slot.replica = None
    if usable:
        if replica is None or replica.epoch != epoch:
            replica = Replica(epoch, width)
        if replica.version != version:
            # Put back only once it is whole again.
            slot.replica = None
            replica.apply(version, all_keys, found[1:])
        replica.expired = expired
        slot.replica, slot.corpus_size, slot.too_big = replica, size, None
    return Current(key, Space(model, width), replica if usable else None) if size else None


@per_process
def mirror() -> Mirror:
    return Mirror()


def forget_on_commit(is_gone: Callable[[Place], bool]) -> None:
    """Take deleted content out of this worker's memory. Searches are right without this."""
    on_commit(lambda: mirror().forget(is_gone))
