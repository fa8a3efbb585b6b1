"""From an answer in one process to its waiter in another, against DBOS."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.harness import Contender, Row, require

_ANSWERS = 420
_WARM_UP = 20
# For the waiter to be asleep, as it is when a person answers.
_SETTLE_SECONDS = 0.03


def run(bench: Bench) -> Iterator[Row]:
    url = bench.new_database("dbos")
    with (
        Contender("ours", "Questions") as our_waiter,
        Contender("ours", "Questions") as our_answerer,
        Contender("dbos_messages", "Dbos", url, "waiter") as their_waiter,
        Contender("dbos_messages", "Dbos", url, "answerer") as their_answerer,
    ):
        pairs = {"sync API": (our_waiter, our_answerer), "DBOS": (their_waiter, their_answerer)}
        delays: dict[str, list[float]] = {name: [] for name in pairs}
        for number in range(_ANSWERS):
            for name, (waiter, answerer) in pairs.items():
                waiter.call("begin_waiting", f"question-{number}")
                time.sleep(_SETTLE_SECONDS)
                sent = answerer.call("answer", f"question-{number}", {"amount": number})
                woken, content = waiter.call("finish_waiting")
                require(content == {"amount": number}, f"{name}: the answer")
                delays[name].append(woken - sent)
        for name, (waiter, _) in pairs.items():
            yield Row("Answer to waiter", name, delays[name][_WARM_UP:], waiter.ours)
