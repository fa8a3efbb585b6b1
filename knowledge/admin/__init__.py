from django.contrib import admin

from knowledge.admin.corpora import CorpusAdmin, PassageAdmin, ToolsetAdmin
from knowledge.admin.entries import EntryAdmin
from knowledge.models import Corpus, Entry, Passage, Toolset

admin.site.register(Entry, EntryAdmin)
admin.site.register(Toolset, ToolsetAdmin)
admin.site.register(Corpus, CorpusAdmin)
admin.site.register(Passage, PassageAdmin)
