"""The apps' `.sql` files: statements, and functions, which the database knows by their content.

`vendostore_write_turn` is installed as `vendostore_write_turn_<digest>`. So a changed function is a new one
that `migrate` adds, and workers of the release before go on calling the body that they were written for.

An app may be absent, so SQL reaches another app only through a hook: a function in a file `hook_*.sql`, which
is also installed under its plain name. Its callers first ask `to_regproc` whether it is there.
"""

import functools
import hashlib
import re
from importlib import resources
from typing import NamedTuple

from vendostore.core.domains import domains

_CALL = re.compile(r"\bvendostore_(?!hook_)(\w+)(?=\()")
_LANGUAGE = "LANGUAGE plpgsql"
# A function keeps its plans. One that was made while a table was small would go on reading all of it.
_ALWAYS_BY_INDEX = "SET enable_seqscan = off"


class Function(NamedTuple):
    name: str
    definition: str


@functools.cache
def load_sql(package: str, name: str) -> str:
    """The text of `<package>/sql/<name>.sql`, without its comment lines."""
    text = (resources.files(package) / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    return "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("--"))


@functools.lru_cache(maxsize=512)
def with_installed_names(sql: str) -> str:
    return _CALL.sub(lambda call: _function(call[1]).name if call[1] in _packages() else call[0], sql)


def functions_of(package: str) -> list[Function]:
    return [_function(name) for name, home in _packages().items() if home == package]


def hooks_of(package: str) -> list[str]:
    """The statements that give the package's hooks their plain names."""
    return [
        definition.replace(f"CREATE FUNCTION {name}", f"CREATE OR REPLACE FUNCTION {name.rpartition('_')[0]}")
        for name, definition in functions_of(package)
        if name.startswith("vendostore_hook_")
    ]


@functools.cache
def _packages() -> dict[str, str]:
    """The package of each function, by the function's file name."""
    files = {
        file.name.removesuffix(".sql"): domain.name
        for domain in domains()
        for file in (resources.files(domain.name) / "sql").iterdir()
        if file.name.endswith(".sql")
    }
    return {name: home for name, home in files.items() if load_sql(home, name).startswith("CREATE FUNCTION")}


@functools.cache
def _function(name: str) -> Function:
    # The digest covers the names of the functions that it calls, and so their content too.
    rest = with_installed_names(load_sql(_packages()[name], name).partition(f"vendostore_{name}")[2])
    rest = rest.replace(_LANGUAGE, f"{_LANGUAGE} {_ALWAYS_BY_INDEX}", 1)
    installed = f"vendostore_{name}_{hashlib.sha256(rest.encode()).hexdigest()[:12]}"
    return Function(installed, f"CREATE FUNCTION {installed}{rest}")
