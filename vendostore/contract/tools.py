"""Toolsets: named catalogues of tools, searched so that a model is shown only the few that it needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from vendostore.contract.codec import JsonObject
from vendostore.contract.knowledge import CallOptions
from vendostore.contract.twins import twin


@dataclass(frozen=True, kw_only=True, slots=True)
class Tool:
    """`extra` keeps the other fields of an MCP tool, such as `title` and `annotations`."""

    name: str
    description: str = ""
    input_schema: JsonObject = field(default_factory=dict)
    extra: JsonObject = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class ToolHit(Tool):
    """A tool that a search found. A higher `score` is better."""

    score: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Toolset:
    """A catalogue, with its tools in the order in which they were given."""

    name: str
    revision: int
    tools: list[Tool]


class Tools(ABC):
    """A subject's toolsets. An absent or foreign toolset reads as an empty one."""

    @abstractmethod
    def put(
        self,
        toolset: str,
        tools: Sequence[Tool | JsonObject],
        *,
        expected_revision: int | None = None,
        options: CallOptions | None = None,
    ) -> Toolset:
        """Replace the whole catalogue, embedding only the tools whose text changed.

        A tool is a `Tool`, an object with its fields, or a tool as MCP lists it (with `inputSchema`).
        """

    @abstractmethod
    def get(self, toolset: str) -> Toolset | None:
        """The catalogue, or None."""

    @abstractmethod
    def delete(self, toolset: str) -> None:
        """Remove the catalogue, if it is there."""

    @abstractmethod
    def lookup(self, toolset: str, name: str) -> Tool | None:
        """The tool with exactly this name, or None."""

    @abstractmethod
    def search(
        self, toolset: str, query: str, k: int = 5, *, options: CallOptions | None = None
    ) -> list[ToolHit]:
        """The `k` tools that best fit the query, best first. Tools that it names come before all others."""

    aput = twin(put, "indexing")
    aget = twin(get)
    adelete = twin(delete)
    alookup = twin(lookup)
    asearch = twin(search, "searches")
