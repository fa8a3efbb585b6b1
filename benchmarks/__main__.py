"""Runs vendostore and its peers side by side, and prints a Markdown table for each kind of work."""

import argparse
import importlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.bench import set_up
from benchmarks.chart import chart
from benchmarks.harness import Row

COMPARISONS = (
    "transcripts",
    "langgraph",
    "search",
    "embedding",
    "delivery",
    "rest",
    "streams",
    "waiters",
    "fairness",
    "upgrade",
)


def table(rows: Sequence[Row]) -> Iterator[str]:
    yield "| Work | Contender | Median, ms | p99, ms | Its time over ours | Note |"
    yield "|---|---|--:|--:|--:|---|"
    for work, group in itertools.groupby(rows, lambda row: row.work):
        rivals = list(group)
        ours = rivals[0]
        for row in rivals:
            ratio = "" if row.ours else f"{row.median / ours.median:.2f}"
            name = f"**{row.contender}**" if row.ours else row.contender
            label = work if row is rivals[0] else ""
            times = f"{row.median * 1e3:.2f} | {row.p99 * 1e3:.2f}"
            yield f"| {label} | {name} | {times} | {ratio} | {row.note} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="COMPARISON", help=f"of {', '.join(COMPARISONS)}")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(COMPARISONS):
        parser.error(f"unknown comparison: {', '.join(unknown)}")
    measured: list[Row] = []
    with set_up() as bench:
        for name in arguments.names or COMPARISONS:
            rows = list(importlib.import_module(f"benchmarks.comparisons.{name}").run(bench))
            print(f"\n## {name}\n", *table(rows), sep="\n", flush=True)
            measured += rows
    if arguments.chart:
        arguments.chart.write_text(chart(measured))


if __name__ == "__main__":
    main()
