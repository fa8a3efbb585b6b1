from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from knowledge.indexing import configured_model
from knowledge.reembedding import reembed
from vendostore.core.management.base import StoreCommand


class Command(StoreCommand):
    help = "Move sessions and toolsets to the configured embedding model. Run it again to go on after a stop."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--own-vectors", action="store_true", help="also replace vectors that callers supplied, for good"
        )
        parser.add_argument(
            "--all", action="store_true", dest="everything", help="also redo what already has this model"
        )

    def handle(self, *, own_vectors: bool, everything: bool, verbosity: int, **_: Any) -> str:
        with tqdm(unit=" entries", disable=verbosity == 0) as bar:
            moved, left = reembed(
                own_vectors=own_vectors, everything=everything, on_start=bar.reset, on_progress=bar.update
            )
        report = f"Sessions and toolsets moved to {configured_model()}: {moved}"
        if left:
            report += f"\nSessions left with their callers' own vectors (see --own-vectors): {left}"
        return report
