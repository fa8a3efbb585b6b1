"""Streams in the admin, with their chunks and producers."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from threads.streams.models import Stream, StreamChunk, StreamProducer
from threads.streams.store import StreamStore
from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, Section, acting_for, exact_field
from vendostore.core.admin.inspecting.display import as_text

_SHOWN_CHUNKS = 50


class StreamFinder(Finder):
    subject = exact_field("Subject")


def _delete(request: HttpRequest, stream: Stream) -> None:
    StreamStore(acting_for(request, stream.subject, "write")).delete(stream.name)


class StreamAdmin(ReadOnlyAdmin):
    list_display = ["name", "owner", "content_type", "size", "closed", "expires"]
    fields = ["owner", "content_type", "size", "closed", "created_at", "ttl_seconds", "expires"]
    finder = StreamFinder
    row_actions = [Action.delete(_delete, "All of its chunks go with it, and its readers are cut off.")]


class InStreamAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).select_related("stream")

    @admin.display(description="stream")
    def in_stream(self, row: StreamChunk | StreamProducer) -> str:
        return self.link(row.stream)


class StreamChunkAdmin(InStreamAdmin):
    list_display = ["reaches", "in_stream"]
    large_columns = ["data"]
    shown_under = [Stream]

    def sections(self, request: HttpRequest, row: StreamChunk) -> Iterator[Section]:
        yield Section.payloads("Data", {"As text": as_text(bytes(row.data).decode(errors="replace"))})

    def section_under(self, request: HttpRequest, parent: Stream) -> Section:
        last = self.listed(request).filter(shard=parent.shard, stream=parent).order_by("-reaches")
        table = self.table(last[:_SHOWN_CHUNKS], ["reaches"])
        return Section(f"The last {_SHOWN_CHUNKS} chunks", "table.html", table)


class StreamProducerAdmin(InStreamAdmin):
    list_display = ["name", "in_stream", "epoch", "seq"]
