"""The only door to toolsets. A tool is stored and ranked as an entry of the toolset's corpus."""

import dataclasses
from collections.abc import Sequence

from knowledge import reading
from knowledge.arrays import read_vectors
from knowledge.corpora import Place
from knowledge.indexing import Index, Passage, configured_model, index_entries
from knowledge.search.mirror.cache import forget_on_commit
from knowledge.search.searching import search
from knowledge.search.terms import spell_out
from knowledge.writing import write_entries
from vendostore.contract import codec, fields
from vendostore.contract import tools as contract
from vendostore.contract.codec import JsonObject
from vendostore.contract.entries import CheckedEntry, check_search
from vendostore.contract.errors import invalid
from vendostore.contract.knowledge import CallOptions
from vendostore.contract.tools import Tool, ToolHit
from vendostore.core.auth.principals import Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, owner, rows
from vendostore.core.db.revisions import check_expected, require_revision
from vendostore.core.http.payloads import payload_rows

MCP_EXTRAS = ("title", "annotations", "outputSchema", "icons", "execution", "_meta")
_FIELDS = tuple(field.name for field in dataclasses.fields(Tool))

_READ = "SELECT * FROM vendostore_read_toolset(%(shard)s, %(subject)s, %(name)s)"
_READ_PASSAGES = "SELECT * FROM vendostore_read_passages(%(shard)s, %(subject)s, %(name)s, %(model)s)"
_BUMP = "SELECT * FROM vendostore_bump_toolset(%(shard)s, %(subject)s, %(name)s)"
_REMOVE = "SELECT vendostore_remove_toolsets(%(shard)s, %(subject)s, %(name)s)"


class ToolStore(Store, contract.Tools):
    @operation("write")
    def put(
        self,
        toolset: str,
        tools: Sequence[Tool | JsonObject],
        *,
        expected_revision: int | None = None,
        options: CallOptions | None = None,
    ) -> contract.Toolset:
        place, expected = self._place(toolset), check_expected(expected_revision)
        batch = fields.check_batch(tools, "tools", conf())
        entries = [tool_as_entry(tool, f"tools[{at}]") for at, tool in enumerate(batch)]
        fields.check_distinct([entry.id for entry in entries], "tools")
        definitions = [entry.metadata for entry in entries]

        revision, stored = _read(place) or (None, None)
        require_revision(revision, expected)
        passages = _reusable_passages(place)
        changed = [entry for entry in entries if (entry.id, entry.content) not in passages]
        if revision is None or changed or stored != definitions:
            fresh = index_entries(self.subject, changed, "tools", options)
            passages.update(zip(((each.id, each.content) for each in changed), fresh.passages, strict=True))
            index = Index(fresh.model, [passages[entry.id, entry.content] for entry in entries])
            revision = _replace(place, entries, index, expected)
        return _toolset(toolset, revision, definitions)

    @operation("read")
    def get(self, toolset: str) -> contract.Toolset | None:
        stored = _read(self._place(toolset))
        return None if stored is None else _toolset(toolset, *stored)

    @operation("write")
    def delete(self, toolset: str) -> None:
        place = self._place(toolset)
        remove_toolsets(self.subject, place.name)
        forget_on_commit(lambda held: held == place)

    @operation("read")
    def lookup(self, toolset: str, name: str) -> Tool | None:
        row = reading.by_id(self._place(toolset), fields.check_id(name, "name"), "metadata")
        return None if row is None else Tool(**codec.decode(row[0]))

    @operation("read")
    def search(
        self, toolset: str, query: str, k: int = 5, *, options: CallOptions | None = None
    ) -> list[ToolHit]:
        found = search(self._place(toolset), check_search(query, k, None, None, None, None, conf()), options)
        return [ToolHit(**codec.decode(hit.entry.metadata), score=hit.score) for hit in found]

    def _place(self, toolset: str) -> Place:
        return Place(self.subject, "toolset", fields.check_id(toolset, "toolset"))


def remove_toolsets(subject: str, name: str | None) -> None:
    """One toolset or, with no name, all of the subject's."""
    rows(_REMOVE, {**owner(subject), "name": name})


def tool_as_entry(tool: object, field: str) -> CheckedEntry:
    if isinstance(tool, Tool):
        tool = {name: getattr(tool, name) for name in _FIELDS}
    known = fields.check_keys(tool, field, (*_FIELDS, "inputSchema", *MCP_EXTRAS), ("name",))
    name = fields.check_id(known["name"], f"{field}.name")
    given = {key: value for key, value in known.items() if value is not None}
    if "input_schema" in given and "inputSchema" in given:
        raise invalid(f"{field}.inputSchema", "must not be given beside input_schema")
    description = fields.check_text(given.get("description", ""), f"{field}.description")
    schema = given.get("input_schema", given.get("inputSchema", {}))
    extra = fields.check_object(given.get("extra", {}), f"{field}.extra")
    definition = {
        "name": name,
        "description": description,
        "input_schema": fields.check_object(schema, f"{field}.input_schema"),
        "extra": {**extra, **{key: value for key, value in given.items() if key in MCP_EXTRAS}},
    }
    text = fields.storable(f"{spell_out(name)}: {description}")
    return CheckedEntry(
        id=name,
        content=codec.encode(text, field, conf()),
        metadata=codec.encode(definition, field, conf()),
        identity_key=None,
        index=True,
        text=text,
        vector=None,
    )


def _read(place: Place) -> tuple[int, list[str]] | None:
    found = payload_rows(_READ, place.params(), "array_to_string(definitions, '')")
    return (found[0][0], found[0][1]) if found else None


def _toolset(name: str, revision: int, definitions: Sequence[str]) -> contract.Toolset:
    return contract.Toolset(
        name=name, revision=revision, tools=[Tool(**codec.decode(d)) for d in definitions]
    )


def _reusable_passages(place: Place) -> dict[tuple[str, str], Sequence[Passage]]:
    """The stored passages, by their tool's name and text."""
    params = {**place.params(), "model": configured_model()}
    reusable: dict[tuple[str, str], Sequence[Passage]] = {}
    passages: list[Passage] = []
    for name, content, start, stop, terms, vector in rows(_READ_PASSAGES, params, binary=True):
        if content is not None:
            passages = reusable[name, content] = []
        passages.append(Passage(start, stop, terms, vector and read_vectors([vector])[0]))
    return reusable


def _replace(place: Place, entries: Sequence[CheckedEntry], index: Index, expected: int | None) -> int:
    with atomic():
        corpus, previous, revision = rows(_BUMP, place.params())[0]
        require_revision(previous, expected)
        if entries:
            write_entries(place, entries, index, corpus=corpus)
    return int(revision)
