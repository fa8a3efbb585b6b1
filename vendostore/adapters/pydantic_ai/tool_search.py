"""A `ToolSearch` strategy that ranks an agent's deferred tools in a toolset."""

import asyncio
import contextlib
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from vendostore.contract.errors import RevisionConflict
from vendostore.contract.fields import check_id, check_int
from vendostore.contract.limits import Limits
from vendostore.contract.store import Vendostore
from vendostore.contract.tools import Tool


class ToolsetSearch:
    """Finds tools by meaning and keyword: `ToolSearch(strategy=ToolsetSearch(store, "support"))`.

    The agent's deferred tools are written to `toolset` when they are new or changed. Its other tools stay,
    and are never offered, so agents can share one. Each of the model's queries gives up to `k` tools.
    """

    def __init__(self, store: Vendostore, toolset: str, *, k: int = 5) -> None:
        self._tools = store.tools
        self._toolset = check_id(toolset, "toolset")
        self._k = check_int(k, "k", 1)

    async def __call__(
        self, ctx: RunContext[Any], queries: Sequence[str], tools: Sequence[ToolDefinition]
    ) -> list[str]:
        offered = {tool.name for tool in tools}
        while True:
            others = await self._write(tools) - len(offered)
            # Deep enough that tools which this agent lacks cannot crowd out its own.
            depth = min(self._k + others, Limits().max_page_items)
            searches = [
                self._tools.asearch(self._toolset, query, depth) for query in queries if query.strip()
            ]
            found = await asyncio.gather(*searches)
            # A toolset's first write has no revision to expect, so another agent's can replace this one's.
            stored = await self._tools.aget(self._toolset)
            if offered <= {tool.name for tool in (stored.tools if stored else ())}:
                break
        rankings = [[hit.name for hit in hits if hit.name in offered][: self._k] for hits in found]
        # Each query's best comes before any query's second, since `ToolSearch` cuts the list.
        by_rank = itertools.chain.from_iterable(itertools.zip_longest(*rankings))
        return list(dict.fromkeys(filter(None, by_rank)))

    async def _write(self, definitions: Sequence[ToolDefinition]) -> int:
        """Bring the toolset up to date, and give its size."""
        while True:
            stored = await self._tools.aget(self._toolset)
            known = {tool.name: tool for tool in stored.tools} if stored else {}
            wanted = known | {
                each.name: dataclasses.replace(
                    known.get(each.name, Tool(name=each.name)),
                    description=each.description or "",
                    input_schema=to_jsonable_python(each.parameters_json_schema),
                )
                for each in definitions
            }
            with contextlib.suppress(RevisionConflict):
                if wanted != known:
                    revision = stored.revision if stored else None
                    await self._tools.aput(self._toolset, list(wanted.values()), expected_revision=revision)
                return len(wanted)
