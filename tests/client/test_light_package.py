"""What `clients/python` builds. `make check-install` also installs and runs it."""

import ast
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest

import vendostore
from tests.support.servers import ROOT

FOLDER = ROOT / "clients/python"
LIGHT, FULL = (tomllib.loads((each / "pyproject.toml").read_text())["project"] for each in (FOLDER, ROOT))
# What each requirement lets a module import. Both agent SDKs are built on Pydantic.
IMPORT_NAMES = {
    "langchain-core": {"langchain_core"},
    "langgraph": {"langgraph", "langchain_core", "ormsgpack", "pydantic", "pydantic_core"},
    "openai-agents": {"agents", "pydantic_core"},
    "pydantic-ai-slim": {"pydantic", "pydantic_ai", "pydantic_core"},
}
# The modules that need an extra. All others must do without.
EXTRAS = {
    "vendostore.adapters.langchain": "langchain",
    "vendostore.adapters.langgraph": "langgraph",
    "vendostore.adapters.openai_agents": "openai-agents",
    "vendostore.adapters.pydantic_ai": "pydantic-ai",
    "vendostore.contract.entries": "testing",
    "vendostore.contract.vectors": "testing",
    "vendostore.mcp": "mcp",
    "vendostore.testing": "testing",
}
# Imports that a module does without: they are guarded, or serve only an in-process store.
OPTIONAL = {
    "vendostore": ("vendostore.standalone",),
    "vendostore.contract.embedders": ("numpy.typing",),
    "vendostore.testing": ("pytest", "django", "vendostore.standalone"),
}


def build(target, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", f"--target={target}", f"--directory={folder}"]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return next(folder.iterdir())


def files_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}


def module_name(file):
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def imports_of(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                path = ROOT.joinpath(*node.module.split("."), alias.name)
                is_module = path.is_dir() or path.with_suffix(".py").exists()
                yield f"{node.module}.{alias.name}" if is_module and alias.name.islower() else node.module


def extra_of(module):
    return next((extra for name, extra in EXTRAS.items() if f"{module}.".startswith(f"{name}.")), None)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    return files_of(build("wheel", FOLDER, tmp_path_factory.mktemp("wheel")))


def test_both_packages_have_one_version_and_ask_for_the_same_versions_of_others():
    def requirements(project):
        return set(project["dependencies"]).union(*project["optional-dependencies"].values())

    assert LIGHT["version"] == vendostore.__version__
    assert LIGHT["requires-python"] == FULL["requires-python"]
    assert requirements(LIGHT) <= requirements(FULL)


def test_the_wheel_holds_the_projects_own_source_files_and_no_server(shipped):
    assert {"vendostore/client/store.py", "vendostore/rag.py", "vendostore/py.typed"} < shipped.keys()
    assert [name for name in shipped if not name.endswith((".py", "/py.typed"))] == []
    assert [name for name in shipped if not re.match("vendostore/(?!core|standalone)", name)] == []
    assert [name for name, content in shipped.items() if content != (ROOT / name).read_bytes()] == []


def test_the_source_distribution_builds_the_same_wheel(shipped, tmp_path):
    with tarfile.open(build("sdist", FOLDER, tmp_path / "sdist")) as archive:
        assert [name for name in archive.getnames() if "__pycache__" in name] == []
        archive.extractall(tmp_path / "source", filter="data")
    assert files_of(build("wheel", next((tmp_path / "source").iterdir()), tmp_path / "wheel")) == shipped


def test_shipped_modules_import_only_what_is_shipped_or_declared(shipped):
    modules = {module_name(file): source for file, source in shipped.items() if file.endswith(".py")}
    assert EXTRAS.keys() < modules.keys()
    missing = []
    for module, source in modules.items():
        extra = extra_of(module)
        declared = set(sys.stdlib_module_names)
        for requirement in LIGHT["dependencies"] + (LIGHT["optional-dependencies"][extra] if extra else []):
            name = re.match(r"[\w-]+", requirement)[0]
            declared |= IMPORT_NAMES.get(name, {name})
        for name in imports_of(source):
            is_at_hand = (
                extra_of(name) in (None, extra) if name in modules else name.split(".")[0] in declared
            )
            if not is_at_hand and not name.startswith(OPTIONAL.get(module, ())):
                missing.append((module, name))
    assert missing == []
