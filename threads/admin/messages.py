"""Messages in the admin: a thread's conversation, and each message by itself."""

import base64
from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern
from django.utils.html import format_html

from threads.admin.threads import InThreadAdmin
from threads.models import Message, Thread
from threads.shapes import Part, read_message
from threads.store import ThreadStore
from vendostore.contract import codec
from vendostore.contract.limits import MIB
from vendostore.core.admin.inspecting import Action, Section, acting_for
from vendostore.core.admin.inspecting.display import BRIEF, FULL, Bytes, clip, pretty, shown
from vendostore.core.admin.inspecting.pages import inert_response
from vendostore.core.admin.inspecting.paging import page_of

_PAGE_BYTES = 16 * MIB
# Of one message, for each `BRIEF` characters of the limit on a part.
_PARTS = 40
_GLIMPSE = 120


def _delete(request: HttpRequest, message: Message) -> None:
    store = ThreadStore(acting_for(request, message.thread.subject, "write"))
    store.delete_message(message.thread.public_id, message.public_id)


class MessageAdmin(InThreadAdmin):
    list_display = ["public_id", "in_thread", "position", "stored_size", "created_at"]
    fields = ["in_thread", "position", "stored_size", "created_at", "revision"]
    large_columns = raw_columns = ["body"]
    shown_under = [Thread]
    row_actions = [Action.delete(_delete, "A model may refuse a tool call or a result that lacks the other.")]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        messages: QuerySet[Any] = super().get_queryset(request).annotate(size=Bytes("body"))
        return messages

    def get_urls(self) -> list[URLPattern]:
        return [self.route("image/<int:index>", self.image_view, "image"), *super().get_urls()]

    @admin.display(description="seq")
    def position(self, message: Message) -> str:
        thread = self.url("change", message.thread_id, model=Thread)
        start = f"?after={message.seq - 1}" if message.seq else ""
        return format_html('<a href="{0}{1}#seq-{2}">{2}</a>', thread, start, str(message.seq))

    @admin.display(description="size")
    def stored_size(self, message: Any) -> str:
        return filesizeformat(message.size)

    def sections(self, request: HttpRequest, row: Message) -> Iterator[Section]:
        yield Section("", "conversation.html", {"turns": [self._turn(row, row.body, FULL, {})]})

    def section_under(self, request: HttpRequest, parent: Thread) -> Section:
        # Sizes first: fifty messages can be too much to load.
        sized = Message.objects.filter(thread=parent).defer("body").annotate(size=Bytes("body"))
        page = page_of(request, sized.order_by("seq"), max_bytes=_PAGE_BYTES)
        bodies = dict(Message.objects.filter(pk__in=[row.pk for row in page.rows]).values_list("pk", "body"))
        tools: dict[str, str] = {}
        turns = [self._turn(row, bodies[row.pk], BRIEF, tools) for row in page.rows if row.pk in bodies]
        return Section("Conversation", "conversation.html", {"turns": turns, "links": page.links})

    def image_view(self, request: HttpRequest, object_id: str, index: int) -> HttpResponse:
        """An inline image, apart from the page so that the page stays small."""
        parts = read_message(codec.decode(self.viewable(request, object_id).body)).parts
        if index >= len(parts) or parts[index].kind != "image":
            raise Http404
        try:
            # It reads both alphabets: Pydantic AI writes the URL-safe one.
            image = base64.urlsafe_b64decode(parts[index].value + "==")
        except ValueError:
            raise Http404 from None
        return inert_response(image, parts[index].name)

    def _turn(self, row: Message, body: str, limit: int, tools: dict[str, str]) -> dict[str, Any]:
        message = codec.decode(body)
        role, parts = read_message(message)
        shown_parts = parts[: _PARTS * limit // BRIEF]
        return {
            "role": clip(role, _GLIMPSE),
            "seq": str(row.seq),
            "edited": row.revision > 1,
            "time": shown(row.created_at),
            "parts": [self._part(row, at, part, limit, tools) for at, part in enumerate(shown_parts)],
            "more_parts": len(parts) - len(shown_parts),
            "json": pretty(message, limit),
            "url": self.url("change", row.pk),
            "raw_link": self.raw_link(row, "body"),
        }

    def _part(
        self, row: Message, index: int, part: Part, limit: int, tools: dict[str, str]
    ) -> dict[str, Any]:
        """`tools` remembers the names of calls, which most shapes do not repeat in a result."""
        if part.kind == "image":
            return {"kind": part.kind, "url": self.url("image", row.pk, index)}
        if part.call_id and part.name:
            tools[part.call_id] = part.name
        text = clip(part.value, limit) if isinstance(part.value, str) else pretty(part.value, limit)
        return {
            "kind": part.kind,
            "name": clip(part.name or tools.get(part.call_id, part.call_id), _GLIMPSE),
            "text": text,
            "glimpse": " ".join(text[: _GLIMPSE * 4].split())[:_GLIMPSE],
        }
