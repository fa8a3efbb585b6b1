from functools import partial

from knowledge.store import KnowledgeStore as Knowledge
from knowledge.toolsets import ToolStore as Tools
from vendostore.core.http.routes import Route

knowledge, tools = partial(Route, Knowledge, "knowledge"), partial(Route, Tools, "tools")

_SESSION, _TOOLSET = "sessions/<session_id>", "toolsets/<toolset>"
_ENTRIES, _ARTIFACTS = f"{_SESSION}/entries", f"{_SESSION}/artifacts"
_ENTRY = {"id": "example-entry", "content": "Order 1042 is late.", "metadata": {"identity_key": "order:1042"}}
_FILED = {"id": "example-folder:note", "content": "The customer prefers email."}
_TOOL = {"name": "track_order", "description": "Tells where an order is."}

routes = [
    knowledge("POST", f"{_SESSION}/search", Knowledge.semantic_query, {"query": "delays"}, repeatable=True),
    knowledge("POST", _ENTRIES, Knowledge.put_many, {"entries": [_ENTRY, _FILED]}),
    knowledge("GET", _ENTRIES, Knowledge.page_of_entries, like=Knowledge.scan),
    knowledge("DELETE", _ENTRIES, Knowledge.delete_session),
    knowledge("GET", f"{_ENTRIES}/<entry_id>", Knowledge.get),
    knowledge("PUT", f"{_ENTRIES}/<entry_id>", Knowledge.update, {"content": "Order 1042 has arrived."}),
    knowledge("DELETE", f"{_ENTRIES}/<entry_id>", Knowledge.delete),
    knowledge("POST", f"{_SESSION}/refresh", Knowledge.refresh, {"ids": ["example-entry"]}, repeatable=True),
    knowledge("GET", f"{_SESSION}/folders", Knowledge.page_of_folders, like=Knowledge.list_folders),
    knowledge("POST", f"{_SESSION}/warm", Knowledge.warm, repeatable=True),
    knowledge("GET", _ARTIFACTS, Knowledge.page_of_artifacts, like=Knowledge.list_artifacts),
    knowledge(
        "GET", f"{_ARTIFACTS}/latest", Knowledge.get_artifact, {"identity_key": "order:1042"}, noun="artifact"
    ),
    tools("PUT", _TOOLSET, Tools.put, {"tools": [_TOOL]}),
    tools("GET", _TOOLSET, Tools.get),
    tools("DELETE", _TOOLSET, Tools.delete),
    tools("GET", f"{_TOOLSET}/tools/<name>", Tools.lookup, {"name": "track_order"}),
    tools("POST", f"{_TOOLSET}/search", Tools.search, {"query": "where is my order?"}, repeatable=True),
]
