"""`make soak`: mixed load on two workers and a script, under kills, lost replies and Ctrl-C."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.faults.soak.checker import CALLS, PROPERTIES, History, check
from tests.faults.soak.run import soak


def summary(record):
    history = History(record)
    for part, count in sorted(Counter(kill["part"] for kill in history.all("kill")).items()):
        slowest = max(kill["ended"] - kill["began"] for kill in history.all("kill") if kill["part"] == part)
        yield f"{part}: killed {count} times, back within {slowest:.1f} s"
    yield f"replies lost at random: {len(history.all('lost reply')):,}"
    yield f"calls interrupted in process: {len(history.all('interrupt')):,}"
    for kind in CALLS:
        yield f"{kind}: {len(history.replied(kind)):,} of {len(history.all(kind)):,} calls succeeded"
    interrupted = [q for q in history.questions.values() if q["outcome"] == [False, None, "interrupted"]]
    yield f"parked calls: {len(history.all('run')):,} ran, {len(interrupted):,} interrupted"
    yield f"events delivered: {len(history.notified):,}"
    slowest = max(map(history.delay, history.replied("wait")), default=0)
    yield f"slowest waking: {slowest:.1f} s beyond outages"


def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="vendostore-soak-") as folder:
        record = soak(Path(folder), options.seconds, options.seed)
    breaches = check(record)
    print(*summary(record), sep="\n")
    for rule in PROPERTIES:
        found = breaches.get(rule.__name__, [])
        print(
            f"{rule.__name__}: {f'BROKEN {len(found)} times' if found else 'holds'}", *found[:5], sep="\n  "
        )
    if breaches:
        with tempfile.NamedTemporaryFile(
            "w", prefix="vendostore-soak-", suffix=".json", delete=False
        ) as file:
            json.dump(record, file)
        sys.exit(f"The whole record, with the server's log, is in {file.name}")


if __name__ == "__main__":
    main()
