"""Entries in the admin: a session's blackboard or a toolset's tools, with the search that agents get."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from django import forms
from django.contrib import admin
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Left
from django.http import HttpRequest
from django.utils.html import format_html

from knowledge.models import Corpus, Entry, Toolset
from knowledge.store import KnowledgeStore
from knowledge.toolsets import ToolStore
from vendostore.contract import codec
from vendostore.contract.errors import VendostoreError
from vendostore.contract.knowledge import SearchMode
from vendostore.core.admin.inspecting import Action, ReadOnlyAdmin, Section, acting_for
from vendostore.core.admin.inspecting.display import as_json, as_text, clip, pretty, shown
from vendostore.core.admin.inspecting.paging import page_of, within
from vendostore.core.conf import conf
from vendostore.core.models import Session

_HITS = 20
_OPENING = 600
_TAGS = 12
_TAG_LENGTH = 80
# The start of a JSON string, up to the last whole escape.
_WHOLE_ESCAPES = re.compile(r'"(?:[^"\\]|\\[^u]|\\u.{4})*')


class ToolSearch(forms.Form):
    q = forms.CharField(label="Search, as an agent would", required=False)

    def hits(self, request: HttpRequest, parent: Any) -> list[tuple[str, float, str]]:
        """Each hit's id, its score and the text that earned it."""
        store = ToolStore(acting_for(request, parent.subject, "read"))
        found = store.search(parent.name, self.cleaned_data["q"], min(_HITS, conf().max_page_items))
        return [(hit.name, hit.score, hit.description) for hit in found]


class EntrySearch(ToolSearch):
    filter = forms.CharField(
        label="Metadata filter", required=False, widget=forms.TextInput({"placeholder": '{"run_id": "r1"}'})
    )
    mode = forms.ChoiceField(
        required=False, choices=[("", "default"), *((mode, mode) for mode in get_args(SearchMode))]
    )

    def hits(self, request: HttpRequest, parent: Any) -> list[tuple[str, float, str]]:
        store, given = KnowledgeStore(acting_for(request, parent.subject, "read")), self.cleaned_data
        k = min(_HITS, conf().max_page_items)
        filter = codec.parse(given["filter"] or "null", "filter", conf())
        found = store.semantic_query(parent.public_id, given["q"], k, filter, mode=given["mode"] or None)
        return [(hit.id, hit.score, hit.passage) for hit in found]


def _delete(request: HttpRequest, entry: Any) -> None:
    session = entry.corpus.session
    KnowledgeStore(acting_for(request, session.subject, "write")).delete(session.public_id, entry.public_id)


def _opening(entry: Any) -> str:
    """The start of the content, from the start of its JSON text."""
    whole = _WHOLE_ESCAPES.findall(entry.opening)[0]
    return str(codec.decode(f'{whole}"')) + ("" if entry.opening == f'{whole}"' else "…")


def _tag(key: str, value: object) -> str:
    text = f"{key}: {value if isinstance(value, str) else pretty(value, 4 * _TAG_LENGTH)}"
    # Not Django's `Truncator`, which keeps every combining mark and sorts a run of them in quadratic time.
    return text if len(text) <= _TAG_LENGTH else f"{text[: _TAG_LENGTH - 1]}…"


class EntryAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "content_start", "belongs_to", "subject", "created_at"]
    fields = [
        "belongs_to",
        "subject",
        "created_at",
        "updated_at",
        "expires_at",
        "revision",
        "indexed",
        "vectors",
    ]
    large_columns = raw_columns = ["content", "metadata", "payload"]
    shown_under = [Session, Toolset]
    row_actions = [
        Action(
            verb="delete",
            done="deleted",
            consequence="Agents will no longer find it.",
            run=_delete,
            # A toolset is only ever replaced whole.
            applies=lambda entry: entry.corpus.session_id is not None,
        )
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).select_related("corpus__session", "corpus__toolset")

    def listed(self, request: HttpRequest) -> QuerySet[Any]:
        entries: QuerySet[Any] = super().listed(request).annotate(opening=Left("content", _OPENING))
        return entries

    @admin.display(description="content")
    def content_start(self, entry: Entry) -> str:
        return _opening(entry)

    def belongs_to(self, entry: Any) -> str:
        return self.link(entry.corpus.session or entry.corpus.toolset)

    def subject(self, entry: Any) -> object:
        return (entry.corpus.session or entry.corpus.toolset).subject

    def vectors(self, entry: Entry) -> str | None:
        corpus = entry.corpus
        return f"{corpus.model}, {corpus.width} wide" if entry.indexed and corpus.width else None

    def sections(self, request: HttpRequest, row: Entry) -> Iterator[Section]:
        content, metadata = as_text(codec.decode(row.content)), as_json(codec.decode(row.metadata))
        payloads: dict[str, object] = {
            "Content": format_html("{}{}", content, self.raw_link(row, "content")),
            "Metadata" if row.corpus.session_id else "Definition": metadata,
        }
        if row.payload is not None:
            payloads["Payload"] = format_html(
                "{}{}", as_json(codec.decode(row.payload)), self.raw_link(row, "payload")
            )
        yield Section.payloads("", payloads)

    def section_under(self, request: HttpRequest, parent: Session | Toolset) -> Section:
        of_session = isinstance(parent, Session)
        form = (EntrySearch if of_session else ToolSearch)(request.GET)
        corpus = Corpus.objects.filter(**{"session" if of_session else "toolset": parent}).first()
        entries = self.listed(request).select_related(None).order_by("position")
        # A tool's metadata is its definition, which can be large.
        entries = entries.annotate(tags=F("metadata") if of_session else Value("{}"))
        context: dict[str, Any] = {"form": form, "cards": []}
        if form.has_changed():
            context["cards"] = self._ranked(
                request, parent, form, entries.filter(corpus_id=corpus and corpus.pk)
            )
        elif corpus:
            page = page_of(request, within(entries, "corpus_id", corpus.pk))
            context |= {"cards": [self._card(row, _opening(row)) for row in page.rows], "links": page.links}
        return Section("Entries" if of_session else "Tools", "entries.html", context)

    def _ranked(
        self, request: HttpRequest, parent: object, form: ToolSearch, entries: QuerySet[Any]
    ) -> list[dict[str, Any]]:
        try:
            hits = form.hits(request, parent) if form.is_valid() else []
        except VendostoreError as error:
            form.add_error(None, error.message)
            return []
        rows = {row.public_id: row for row in entries.filter(public_id__in=[id for id, _, _ in hits])}
        return [
            {**self._card(rows[id], clip(text, 4 * _OPENING)), "score": f"{score:.3f}"}
            for id, score, text in hits
            if id in rows
        ]

    def _card(self, entry: Any, text: str) -> dict[str, Any]:
        return {
            "link": self.link(entry),
            "row": entry,
            "time": shown(entry.created_at),
            "text": text,
            "tags": [_tag(key, value) for key, value in list(codec.decode(entry.tags).items())[:_TAGS]],
        }
