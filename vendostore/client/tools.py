import dataclasses

from vendostore.client.operations import Arguments, Remote, remote
from vendostore.contract.tools import Tool, Tools

_TOOLSET = "/toolsets/{toolset}"


def _as_objects(given: Arguments, headers: dict[str, str]) -> None:
    if isinstance(given["tools"], list | tuple):
        names = [field.name for field in dataclasses.fields(Tool)]
        given["tools"] = [
            {name: getattr(tool, name) for name in names} if isinstance(tool, Tool) else tool
            for tool in given["tools"]
        ]


class ToolsClient(Remote, Tools):
    put = remote(Tools.put, "PUT", _TOOLSET, prepare=_as_objects)
    get = remote(Tools.get, "GET", _TOOLSET)
    delete = remote(Tools.delete, "DELETE", _TOOLSET)
    lookup = remote(Tools.lookup, "GET", _TOOLSET + "/tools/{name}")
    search = remote(Tools.search, "POST", _TOOLSET + "/search", repeatable=True)
