"""Holds what the clients were told to what the store ended up with. It imports nothing of the product.

A write that got no reply may have landed or not, but only whole and only once.
"""

import itertools
from collections import Counter, defaultdict

# Well under the 25 s after which a long poll asks again, which would hide a missed wake-up.
PROMPT_SECONDS = 15
# Every kind of call that the clients make.
CALLS = (
    "turn",
    "read",
    "edit",
    "rewrite",
    "entries",
    "search",
    "ask",
    "answer",
    "wait",
    "resume",
    "reply",
    "follow",
    "append",
    "graph",
)


def check(record):
    """The breaches of each property, by its name. A sound run has none."""
    history = History(record)
    found = {rule.__name__: list(rule(history)) for rule in PROPERTIES}
    return {name: breaches for name, breaches in found.items() if breaches}


class History:
    def __init__(self, record):
        self._events = defaultdict(list)
        for event in record["events"]:
            self._events[event["kind"]].append(event)
        self.transcripts = record["stored"]["transcripts"]
        self.questions = record["stored"]["questions"]
        self.rewritten = record["stored"]["rewritten"]
        self.notified = record["stored"]["notified"]
        self.streams = record["stored"]["streams"]
        self.graphs = record["stored"]["graphs"]
        in_threads = {name: [mark for _, mark in rows] for name, rows in self.transcripts.items()}
        self.marks = {
            name: Counter(marks) for name, marks in (record["stored"]["marks"] | in_threads).items()
        }
        self.writes = self.all("turn", "entries", "edit")

    def all(self, *kinds):
        return [event for kind in kinds for event in self._events[kind]]

    def replied(self, *kinds):
        return [event for event in self.all(*kinds) if event["told"] is not None]

    def question(self, event):
        return self.questions.get(event["id"], {"answer": [None, None], "closed": 0, "outcome": None})

    def delay(self, wait):
        """From the question's closing to the waiter's waking, less the time when a needed part was down."""
        start, end = max(wait["began"], self.question(wait)["closed"]), wait["ended"]
        outages = [kill for kill in self.all("kill") if kill["part"] != "redis"]
        return end - start - sum(max(0, min(end, k["ended"]) - max(start, k["began"])) for k in outages)


def no_write_is_lost(history):
    for write in history.writes:
        missing = [mark for mark in write["marks"] if mark not in history.marks[write["place"]]]
        if missing and write["told"] is not None:
            yield f"acknowledged, but absent: {write}"
        elif missing and missing != write["marks"]:
            yield f"half written: {write}"
    for search in history.replied("search"):
        if set(search["marks"]) - set(search["told"]):
            yield f"acknowledged, but not found: {search}"
    for ask in history.replied("ask"):
        if ask["id"] not in history.questions:
            yield f"acknowledged, but absent: {ask}"


def no_write_is_undone(history):
    """Each write makes at most one revision, so a row that shows more was written again by a retry."""
    by_row = defaultdict(list)
    for write in history.all("rewrite"):
        by_row[write["id"]].append(write)
    for id, writes in by_row.items():
        revision, mark = history.rewritten.get(id, [0, None])
        if revision > len(writes):
            yield f"{len(writes)} writes made {revision} revisions, and left {mark!r}: {writes}"
        for write in writes:
            if (told := write["told"]) and (told > revision or (told == revision and write["mark"] != mark)):
                yield f"acknowledged, but the row holds {mark!r} at revision {revision}: {write}"


def no_write_is_doubled(history):
    sent = {(write["place"], mark) for write in history.writes for mark in write["marks"]}
    for place, marks in history.marks.items():
        for mark, count in marks.items():
            if count > ((place, mark) in sent):
                yield f"{place} holds {mark} {count} times, which is more than was sent"


def no_transcript_is_out_of_order(history):
    for name, rows in history.transcripts.items():
        seqs = [seq for seq, _ in rows]
        if seqs != sorted(set(seqs)):
            yield f"the positions in {name} do not rise"
        turns = [turn for turn in history.all("turn") if turn["place"] == name]
        yield from _misplaced_turns(turns, {mark: seq for seq, mark in rows})
    for read in history.replied("read"):
        through = max((seq for seq, _ in read["told"]), default=read["after"])
        rows = history.transcripts[read["place"]]
        if read["told"] != [row for row in rows if read["after"] < row[0] <= through]:
            yield f"a reader saw another transcript than the final one: {read}"


def _misplaced_turns(turns, seq_of):
    landed = [turn for turn in turns if all(mark in seq_of for mark in turn["marks"])]
    latest_start = 0
    for turn in sorted(landed, key=lambda turn: seq_of[turn["marks"][0]]):
        seqs = [seq_of[mark] for mark in turn["marks"]]
        if seqs != list(range(seqs[0], seqs[0] + len(seqs))):
            yield f"a batch was split or shuffled, to {seqs}: {turn}"
        if turn["told"] not in (None, seqs):
            yield f"a batch moved to {seqs}: {turn}"
        if turn["told"] is not None and turn["ended"] < latest_start:
            yield f"a batch stands after one that was sent later: {turn}"
        latest_start = max(latest_start, turn["began"])


def no_chunk_is_lost_doubled_or_out_of_order(history):
    for reply in history.all("reply"):
        stored = history.streams[reply["place"]]
        if stored != reply["marks"][: None if reply["told"] else len(stored)]:
            yield f"the stream holds {stored}: {reply}"
    for follow in history.all("follow"):
        if follow["told"] != history.streams[follow["place"]]:
            yield f"a reader got something else than the stream holds: {follow}"
    for name in {append["place"] for append in history.all("append")}:
        appends = [append for append in history.all("append") if append["place"] == name]
        yield from _misplaced_appends(appends, history.streams[name])


def _misplaced_appends(appends, stored):
    place_of = {mark: place for place, mark in enumerate(stored)}
    landed = [each for each in appends if each["marks"][0] in place_of]
    landed.sort(key=lambda each: place_of[each["marks"][0]])
    if stored != [mark for each in landed for mark in each["marks"]]:
        yield "the log is not its appends, each whole and once"
    for each in appends:
        if each["told"] and each["marks"][0] not in place_of:
            yield f"acknowledged, but absent: {each}"
    acknowledged = [each for each in landed if each["told"]]
    for earlier, later in itertools.pairwise(acknowledged):
        if earlier["told"] >= later["told"] or later["ended"] < earlier["began"]:
            yield f"stands after an append that came later: {later}"


def no_graph_loses_a_turn(history):
    for name, stored in history.graphs.items():
        turns = [turn for turn in history.all("graph") if turn["place"] == name]
        said = [mark for turn in turns for mark in turn["marks"]]
        if stored["state"] != [mark for mark in said if mark in stored["state"]]:
            yield f"the graph {name} holds a message twice or out of order"
        if stored["shown"] != stored["state"]:
            yield f"the thread of the graph {name} shows other messages than its checkpoint holds"
        for turn in turns:
            if turn["told"] and stored["state"][: turn["told"]][-2:] != turn["marks"]:
                yield f"acknowledged, but not where it was: {turn}"


def no_question_has_two_answers(history):
    for answer in history.replied("answer"):
        stored = history.question(answer)["answer"]
        if (answer["sent"] == stored) != (answer["told"] == "won"):
            yield f"the stored answer is {stored}: {answer}"
    for wait in history.replied("wait"):
        if wait["told"] != (stored := history.question(wait)["answer"]):
            yield f"the stored answer is {stored}: {wait}"


def no_waiter_is_left_hanging(history):
    for wait in history.all("wait", "resume"):
        if wait["told"] is None:
            yield f"never woken: {wait}"
        elif history.delay(wait) > PROMPT_SECONDS:
            yield f"woken {history.delay(wait):.0f} s late: {wait}"


def no_parked_call_ran_twice(history):
    results = defaultdict(list)
    for run in history.all("run"):
        results[run["id"]].append(run["result"])
        if len(results[run["id"]]) > 1:
            yield f"ran again: {run}"
        if history.question(run)["answer"] != ["accept", run["content"]]:
            yield f"ran without that approval: {run}"
    for resume in history.replied("resume"):
        success, result, _ = resume["told"]
        if resume["told"] != (stored := history.question(resume)["outcome"]):
            yield f"the stored outcome is {stored}: {resume}"
        if success and result not in results[resume["id"]]:
            yield f"succeeded without a run: {resume}"


def every_event_arrives(history):
    for event in missing_events(history.questions, history.notified):
        yield f"never arrived: {event}"
    due, ids = _events_due(history.questions), {}
    for *event, id in history.notified:
        if tuple(event) not in due:
            yield f"never happened: {event}"
        if ids.setdefault(tuple(event), id) != id:
            yield f"came under two ids: {event}"


def missing_events(questions, notified):
    return _events_due(questions) - {tuple(event) for *event, _ in notified}


def _events_due(questions):
    due = set()
    for id, question in questions.items():
        due.add((id, "question.asked", "pending"))
        if (status := question["answer"][0]) != "pending":
            due.add((id, "question.closed", status))
        if question["run_status"] not in (None, "running"):
            due.add((id, "call.finished", question["run_status"]))
    return due


def no_error_but_unavailable(history):
    for error in history.all("error"):
        yield f"{error['client']}: {error['error']}"
    for call in history.all(
        "turn", "entries", "edit", "rewrite", "read", "search", "ask", "answer", "reply", "append", "graph"
    ):
        if call["ended"] is None:
            yield f"never returned: {call}"


PROPERTIES = (
    no_write_is_lost,
    no_write_is_undone,
    no_write_is_doubled,
    no_transcript_is_out_of_order,
    no_chunk_is_lost_doubled_or_out_of_order,
    no_graph_loses_a_turn,
    no_question_has_two_answers,
    no_waiter_is_left_hanging,
    no_parked_call_ran_twice,
    every_event_arrives,
    no_error_but_unavailable,
)
