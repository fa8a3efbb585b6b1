"""Any sequence of operations leaves the store equal to a plain list."""

import uuid

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from vendostore import errors

IDS = st.sampled_from("abcdef")
MESSAGES = st.builds(lambda message_id, text: {"id": message_id, "text": text}, IDS, st.sampled_from("xy"))
BATCHES = st.lists(MESSAGES, min_size=1, max_size=4, unique_by=lambda message: message["id"])


class Transcript(RuleBasedStateMachine):
    def __init__(self, threads):
        super().__init__()
        self.threads = threads
        self.id = threads.create(str(uuid.uuid4())).id
        self.rows = []  # (seq, id, revision, message), in order
        self.next_seq = 0
        self.top_revision = self.revision_floor = 0
        self.held_at = {}  # By id and revision: the one message that anyone may have read there.

    def find(self, message_id):
        return next((row for row in self.rows if row[1] == message_id), None)

    def keep(self, rows):
        if len(rows) < len(self.rows):
            self.revision_floor = self.top_revision
        self.rows = rows

    def place(self, message_id, message, seq, floor):
        old = self.find(message_id)
        revision = old[2] + ((old[0], old[3]) != (seq, message)) if old else floor + 1
        self.top_revision = max(self.top_revision, revision)
        self.rows = sorted(
            [*(row for row in self.rows if row is not old), (seq, message_id, revision, message)]
        )
        self.next_seq = max(self.next_seq, seq + 1)
        return message_id, seq, revision

    @rule(batch=BATCHES, prune=st.booleans())
    def upsert_many(self, batch, prune):
        written = self.threads.upsert_many(self.id, batch, prune=prune)
        floor = self.revision_floor
        if prune:
            self.keep([row for row in self.rows if row[1] in [message["id"] for message in batch]])
        expected = []
        for message in batch:
            old = self.find(message["id"])
            stays = old and not (prune and expected and old[0] < expected[-1][1])
            expected.append(self.place(message["id"], message, old[0] if stays else self.next_seq, floor))
        assert [(each.id, each.seq, each.revision) for each in written] == expected
        if prune:
            assert self.threads.messages(self.id) == batch

    @rule(batch=st.lists(MESSAGES, min_size=1, max_size=3), offset=st.integers(0, 1))
    def append(self, batch, offset):
        tail = (self.rows[-1][0] if self.rows else -1) + offset
        if offset:
            with pytest.raises(errors.SeqConflict):
                self.threads.append(self.id, batch, expected_tail=tail)
            return
        for written, message in zip(
            self.threads.append(self.id, batch, expected_tail=tail), batch, strict=True
        ):
            self.place(written.id, message, self.next_seq, 0)

    @rule(message=MESSAGES, seq=st.integers(0, 12), expected=st.none() | st.integers(1, 2))
    def upsert(self, message, seq, expected):
        old = self.find(message["id"])
        if expected and (not old or old[2] != expected):
            refusal = errors.RevisionConflict
        elif any(row[0] == seq and row is not old for row in self.rows):
            refusal = errors.SeqConflict
        else:
            written = self.threads.upsert(self.id, message, seq, expected)
            assert (written.id, written.seq, written.revision) == self.place(
                message["id"], message, seq, self.revision_floor
            )
            return
        with pytest.raises(refusal):
            self.threads.upsert(self.id, message, seq, expected)

    @rule()
    def pop(self):
        popped = self.threads.pop(self.id)
        assert (popped and popped.message) == (self.rows[-1][3] if self.rows else None)
        self.keep(self.rows[:-1])

    @rule(message_id=IDS)
    def delete_message(self, message_id):
        self.threads.delete_message(self.id, message_id)
        self.keep([row for row in self.rows if row[1] != message_id])

    @precondition(lambda self: len(self.rows) > 4)
    @rule()
    def clear(self):
        self.threads.clear(self.id)
        self.keep([])

    @rule()
    def delete_and_make_again(self):
        self.threads.delete(self.id)
        self.threads.create(self.id)
        self.keep([])

    @precondition(lambda self: self.rows)
    @rule(count=st.integers(1, 4), kept=st.integers(0, 2))
    def compact(self, count, kept):
        prefix = self.rows[:count]
        seqs = [row[0] for row in prefix[max(0, len(prefix) - kept) :]]
        summaries = [{"summary": seq} for seq in seqs]
        written = self.threads.compact(
            self.id, [{"id": row[1], "revision": row[2]} for row in prefix], summaries
        )
        floor = self.revision_floor
        self.keep(self.rows[count:])
        for each, summary, seq in zip(written, summaries, seqs, strict=True):
            self.place(each.id, summary, seq, floor)

    @rule(through=st.integers(-1, 15))
    def go_on_in_a_fork(self, through):
        self.id = self.threads.fork(self.id, through).id
        self.rows = [(seq, row_id, 1, message) for seq, row_id, _, message in self.rows if seq <= through]
        self.next_seq = self.rows[-1][0] + 1 if self.rows else 0
        self.top_revision, self.revision_floor, self.held_at = int(bool(self.rows)), 0, {}

    @rule(last=st.integers(0, 5), after=st.integers(-1, 12))
    def read_a_window(self, last, after):
        later = [row[3] for row in self.rows if row[0] > after]
        assert self.threads.messages(self.id, last, after) == later[max(0, len(later) - last) :]

    @invariant()
    def the_store_equals_the_list(self):
        assert [
            (each.seq, each.id, each.revision, each.message) for each in self.threads.list(self.id)
        ] == self.rows

    @invariant()
    def an_id_and_a_revision_name_one_message_for_good(self):
        for seq, row_id, revision, message in self.rows:
            assert self.held_at.setdefault((row_id, revision), (seq, message)) == (seq, message)


def test_the_store_behaves_as_a_list(local):
    run_state_machine_as_test(
        lambda: Transcript(local.threads), settings=settings(max_examples=40, stateful_step_count=30)
    )
