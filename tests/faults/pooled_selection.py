"""A pytest plugin that keeps the tests worth repeating behind a pooler."""

_WHOLE_FILES = ("test_purge.py",)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if _is_contract(item) or item.path.name in _WHOLE_FILES]


def _is_contract(item):
    # The twins and the client send the same statements as the sync store.
    return hasattr(item, "callspec") and item.callspec.params.get("store") == "sync"
