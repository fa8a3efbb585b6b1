"""Builds the client from the project's own source files: those that need neither Django nor a model."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PARTS = ("__init__.py", "py.typed", "contract", "client", "adapters", "mcp", "rag.py", "testing.py")


class SharedSource(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A source distribution holds its own copy.
        source = Path(self.root, "vendostore")
        source = source if source.exists() else Path(self.root).parents[1] / "vendostore"
        build_data["force_include"].update({str(source / part): f"vendostore/{part}" for part in PARTS})
