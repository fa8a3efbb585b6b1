from django.contrib import admin

from knowledge.models import Corpus, Entry, Passage, Toolset
from vendostore.core.inspecting import ReadOnlyAdmin


@admin.register(Toolset)
class ToolsetAdmin(ReadOnlyAdmin):
    list_display = ["name", "subject", "revision", "created_at"]


@admin.register(Corpus)
class CorpusAdmin(ReadOnlyAdmin):
    list_display = ["id", "session", "toolset", "model", "width", "size"]
    list_select_related = ["session", "toolset"]


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "corpus_id", "revision", "indexed", "created_at"]


@admin.register(Passage)
class PassageAdmin(ReadOnlyAdmin):
    exclude = ["embedding"]
    list_display = ["id", "entry_id", "position", "start", "stop"]
