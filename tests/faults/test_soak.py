"""A short soak, and proof that its checker can fail: each fault is planted in a copy of the real record."""

import copy

import pytest

from tests.faults.soak import checker
from tests.faults.soak.checker import CALLS, PROMPT_SECONDS, PROPERTIES, History, check
from tests.faults.soak.clients import EDITED, SCRIPTED, SESSION
from tests.faults.soak.deployment import PARTS
from tests.faults.soak.run import soak

PLANTED = []


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    return soak(tmp_path_factory.mktemp("soak"), seconds=5, seed=7)


def test_every_guarantee_holds_while_workers_redis_and_postgresql_are_killed(record):
    assert check(record) == {}, record["log"]


def test_the_soak_killed_every_part_and_every_kind_of_call_worked_afterwards(record):
    history = History(record)
    assert {kill["part"] for kill in history.all("kill")} == set(PARTS)
    assert history.all("lost reply") and history.all("interrupt")
    last_kill = max(kill["began"] for kill in history.all("kill"))
    for kind in CALLS:
        assert any(event["began"] > last_kill for event in history.replied(kind)), kind


def breaks(rule, words):
    return lambda fault: PLANTED.append(pytest.param(fault, rule.__name__, words, id=fault.__name__))


def first(record, kind, condition=lambda event: True):
    return next(e for e in record["events"] if e["kind"] == kind and e.get("told", 1) and condition(e))


def long_turn(record):
    """An acknowledged batch of several messages, its transcript, and the row of its first message."""
    turn = first(record, "turn", lambda turn: len(turn["marks"]) > 1)
    rows = record["stored"]["transcripts"][turn["place"]]
    return turn, rows, rows.index([turn["told"][0], turn["marks"][0]])


@breaks(checker.no_write_is_lost, "but absent")
def a_message_vanishes(record):
    _, rows, at = long_turn(record)
    del rows[at]


@breaks(checker.no_write_is_lost, "half written")
def an_unacknowledged_batch_lands_in_part(record):
    turn, rows, at = long_turn(record)
    turn["told"] = None
    del rows[at]


@breaks(checker.no_write_is_lost, "but absent")
def an_entry_vanishes(record):
    record["stored"]["marks"][SESSION].remove(first(record, "entries")["marks"][0])


@breaks(checker.no_write_is_lost, "but absent")
def an_edit_is_overwritten(record):
    record["stored"]["marks"][EDITED].remove(first(record, "edit")["marks"][0])


@breaks(checker.no_write_is_lost, "not found")
def a_search_misses_a_new_entry(record):
    first(record, "search")["told"].pop()


@breaks(checker.no_write_is_lost, "but absent")
def a_question_vanishes(record):
    del record["stored"]["questions"][first(record, "ask")["id"]]


@breaks(checker.no_write_is_lost, "but absent")
def a_write_after_an_interrupt_never_commits(record):
    turn = first(record, "turn", lambda turn: turn["place"] == SCRIPTED)
    record["stored"]["transcripts"][SCRIPTED].remove([turn["told"][0], turn["marks"][0]])


@breaks(checker.every_event_arrives, "never arrived")
def an_event_is_lost(record):
    notified = record["stored"]["notified"]
    record["stored"]["notified"] = [event for event in notified if event != notified[-1]]


@breaks(checker.every_event_arrives, "never happened")
def an_answer_that_lost_is_announced(record):
    record["stored"]["notified"].append([first(record, "ask")["id"], "question.closed", "pending", "id"])


@breaks(checker.every_event_arrives, "two ids")
def a_retried_event_gets_a_new_id(record):
    record["stored"]["notified"].append([*record["stored"]["notified"][0][:3], "another"])


@breaks(checker.no_write_is_undone, "made 3 revisions")
def a_retry_writes_over_a_rivals_edit(record):
    edit = first(record, "rewrite", lambda write: write["told"] == 2)
    record["stored"]["rewritten"][edit["id"]] = [3, "first"]


@breaks(checker.no_write_is_undone, "at revision 1")
def an_edit_is_rolled_back(record):
    edit = first(record, "rewrite", lambda write: write["told"] == 2)
    record["stored"]["rewritten"][edit["id"]] = [1, "first"]


@breaks(checker.no_write_is_doubled, "2 times")
def a_retry_adds_its_message_again(record):
    _, rows, at = long_turn(record)
    rows.append([rows[-1][0] + 1, rows[at][1]])


@breaks(checker.no_write_is_doubled, "1 times")
def an_entry_that_nobody_sent_appears(record):
    record["stored"]["marks"][SESSION].append("stray")


@breaks(checker.no_transcript_is_out_of_order, "do not rise")
def two_messages_share_a_position(record):
    _, rows, at = long_turn(record)
    rows[at + 1][0] = rows[at][0]


@breaks(checker.no_transcript_is_out_of_order, "split or shuffled")
def a_batch_is_shuffled(record):
    _, rows, at = long_turn(record)
    rows[at][1], rows[at + 1][1] = rows[at + 1][1], rows[at][1]


@breaks(checker.no_transcript_is_out_of_order, "moved")
def a_writer_is_told_other_positions(record):
    first(record, "turn")["told"][0] += 1


@breaks(checker.no_transcript_is_out_of_order, "sent later")
def a_later_turn_stands_first(record):
    long_turn(record)[0]["began"] += 3600


@breaks(checker.no_transcript_is_out_of_order, "a reader saw")
def a_follower_skips_a_message(record):
    del first(record, "read", lambda read: len(read["told"]) > 1)["told"][0]


@breaks(checker.no_chunk_is_lost_doubled_or_out_of_order, "the stream holds [")
def a_replys_last_token_is_lost(record):
    record["stored"]["streams"][first(record, "reply")["place"]].pop()


@breaks(checker.no_chunk_is_lost_doubled_or_out_of_order, "a reader got")
def a_reader_gets_a_token_twice(record):
    told = first(record, "follow")["told"]
    told.insert(0, told[0])


@breaks(checker.no_chunk_is_lost_doubled_or_out_of_order, "whole and once")
def an_append_lands_twice(record):
    append = first(record, "append")
    record["stored"]["streams"][append["place"]] += append["marks"]


@breaks(checker.no_chunk_is_lost_doubled_or_out_of_order, "but absent")
def an_append_vanishes(record):
    append = first(record, "append")
    record["stored"]["streams"][append["place"]].remove(append["marks"][0])


@breaks(checker.no_chunk_is_lost_doubled_or_out_of_order, "came later")
def a_later_append_stands_first(record):
    first(record, "append")["began"] += 3600


@breaks(checker.no_graph_loses_a_turn, "not where it was")
def a_graphs_reply_vanishes(record):
    turn = first(record, "graph")
    for marks in record["stored"]["graphs"][turn["place"]].values():
        marks.remove(turn["marks"][1])


@breaks(checker.no_graph_loses_a_turn, "shows other messages")
def a_graphs_thread_falls_behind(record):
    record["stored"]["graphs"][first(record, "graph")["place"]]["shown"].pop()


@breaks(checker.no_question_has_two_answers, "stored answer")
def both_rivals_win(record):
    first(record, "answer", lambda answer: answer["told"] == "lost")["told"] = "won"


@breaks(checker.no_question_has_two_answers, "stored answer")
def a_waiter_gets_another_answer(record):
    first(record, "wait")["told"] = ["accept", {"mark": "another"}]


@breaks(checker.no_waiter_is_left_hanging, "never woken")
def a_waiter_never_returns(record):
    first(record, "wait").update(told=None, ended=None)


@breaks(checker.no_waiter_is_left_hanging, "late")
def a_waiter_is_woken_only_by_its_next_poll(record):
    record["events"] = [event for event in record["events"] if event["kind"] != "kill"]
    first(record, "resume")["ended"] += PROMPT_SECONDS + 1


@breaks(checker.no_parked_call_ran_twice, "ran again")
def both_runners_run(record):
    record["events"].append(first(record, "run"))


@breaks(checker.no_parked_call_ran_twice, "without that approval")
def a_declined_call_runs(record):
    record["stored"]["questions"][first(record, "run")["id"]]["answer"] = ["decline", None]


@breaks(checker.no_parked_call_ran_twice, "stored outcome")
def two_runners_get_different_outcomes(record):
    first(record, "resume")["told"] = [False, None, "another"]


@breaks(checker.no_parked_call_ran_twice, "without a run")
def a_call_succeeds_unrun(record):
    record["events"] = [event for event in record["events"] if event["kind"] != "run"]


@breaks(checker.no_error_but_unavailable, "failed")
def a_client_gets_a_500(record):
    record["events"].append({"kind": "error", "client": "repeat", "error": "The server failed."})


@breaks(checker.no_error_but_unavailable, "never returned")
def a_write_never_returns(record):
    first(record, "turn").update(told=None, ended=None)


@pytest.mark.parametrize(("fault", "rule", "words"), PLANTED)
def test_the_checker_finds_a_planted_fault(record, fault, rule, words):
    faulty = copy.deepcopy(record)
    fault(faulty)
    assert any(words in breach for breach in check(faulty)[rule])


def test_every_property_has_a_planted_fault():
    assert {case.values[1] for case in PLANTED} == {rule.__name__ for rule in PROPERTIES}
