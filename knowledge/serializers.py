from dataclasses import dataclass
from typing import Any, get_args

from rest_framework import serializers

from vendostore.contract.knowledge import Entry, Hit, SearchMode, Usage, WrittenEntry
from vendostore.contract.tools import ToolHit, Toolset
from vendostore.core.rest.envelopes import Envelope, id_field, optional, revision_field


def _embedding() -> Any:
    return optional(serializers.ListField, child=serializers.FloatField(), min_length=1)


class EntryFields(Envelope):
    content = serializers.CharField(allow_blank=True)
    metadata = optional(serializers.DictField)
    embedding = _embedding()


class NewEntry(EntryFields):
    id = optional(id_field, help_text="A known id replaces that entry.")
    index = serializers.BooleanField(required=False, help_text="False stores it without ranking it.")


class NewEntries(Envelope):
    entries = NewEntry(many=True)


class EntryChange(EntryFields):
    index = optional(serializers.BooleanField)
    expected_revision = optional(revision_field)


class Search(Envelope):
    query = optional(serializers.CharField, allow_blank=True)
    embedding = _embedding()
    k = serializers.IntegerField(required=False, min_value=0, help_text="10 unless given.")
    filter = optional(serializers.DictField)
    mode = optional(serializers.ChoiceField, choices=get_args(SearchMode))
    min_score = optional(serializers.FloatField)


class ArtifactQuery(Envelope):
    identity_key = serializers.CharField(allow_blank=True)


class NewTool(Envelope):
    name = id_field()
    description = optional(serializers.CharField, allow_blank=True)
    input_schema = optional(serializers.DictField)
    extra = optional(serializers.DictField)
    # As MCP lists a tool. All but the first are kept in `extra`.
    inputSchema = optional(serializers.DictField)
    title = optional(serializers.JSONField)
    annotations = optional(serializers.JSONField)
    outputSchema = optional(serializers.JSONField)
    icons = optional(serializers.JSONField)
    execution = optional(serializers.JSONField)
    _meta = optional(serializers.JSONField)


class Catalogue(Envelope):
    tools = NewTool(many=True)
    expected_revision = optional(revision_field)


class ToolSearch(Envelope):
    query = serializers.CharField()
    k = serializers.IntegerField(required=False, min_value=0, help_text="5 unless given.")


@dataclass(frozen=True)
class WrittenEntries:
    items: list[WrittenEntry]
    usage: Usage | None


@dataclass(frozen=True, kw_only=True)
class EditedEntry(Entry):
    usage: Usage | None


@dataclass(frozen=True)
class Hits:
    items: list[Hit]
    usage: Usage | None


@dataclass(frozen=True, kw_only=True)
class WrittenToolset(Toolset):
    usage: Usage | None


@dataclass(frozen=True)
class ToolHits:
    items: list[ToolHit]
    usage: Usage | None
