"""Namespaces whose labels hold dots, such as e-mail addresses and file names.

`BaseStore`'s methods refuse them, because LangGraph's own stores join labels with dots. These methods
carry such labels past that one check, and keep the others.
"""

from collections.abc import Iterable
from typing import Any, Self

from langgraph.store.base import BaseStore, InvalidNamespaceError, Item, SearchItem

Namespace = tuple[str, ...]


class _Disguised(str):
    label: str

    def __new__(cls, label: str) -> Self:
        disguised = super().__new__(cls, label.replace(".", "_"))
        disguised.label = label
        return disguised


def true_labels(namespace: Iterable[object]) -> Namespace:
    labels = []
    for label in _labels(namespace):
        if not isinstance(label, str):
            raise InvalidNamespaceError(f"Namespace labels must be strings, but {label!r} is not.")
        labels.append(label.label if isinstance(label, _Disguised) else label)
    return tuple(labels)


def _disguise(namespace: Namespace) -> Namespace:
    return tuple(_Disguised(each) if isinstance(each, str) else each for each in _labels(namespace))


def _labels(namespace: Iterable[Any]) -> Iterable[Any]:
    if isinstance(namespace, str):
        raise InvalidNamespaceError(f"A namespace is a tuple of labels, such as ({namespace!r},).")
    return namespace


def _disguise_ends(options: dict[str, Any]) -> dict[str, Any]:
    return options | {end: _disguise(options[end]) for end in ("prefix", "suffix") if options.get(end)}


class DottedStore(BaseStore):
    """Its `batch` must read each namespace through `true_labels`."""

    def get(self, namespace: Namespace, key: str, **options: Any) -> Item | None:
        return super().get(_disguise(namespace), key, **options)

    def search(self, namespace_prefix: Namespace, /, **options: Any) -> list[SearchItem]:
        return super().search(_disguise(namespace_prefix), **options)

    def put(self, namespace: Namespace, *arguments: Any, **options: Any) -> None:
        super().put(_disguise(namespace), *arguments, **options)

    def delete(self, namespace: Namespace, key: str) -> None:
        super().delete(_disguise(namespace), key)

    def list_namespaces(self, **options: Any) -> list[Namespace]:
        return super().list_namespaces(**_disguise_ends(options))

    async def aget(self, namespace: Namespace, key: str, **options: Any) -> Item | None:
        return await super().aget(_disguise(namespace), key, **options)

    async def asearch(self, namespace_prefix: Namespace, /, **options: Any) -> list[SearchItem]:
        return await super().asearch(_disguise(namespace_prefix), **options)

    async def aput(self, namespace: Namespace, *arguments: Any, **options: Any) -> None:
        await super().aput(_disguise(namespace), *arguments, **options)

    async def adelete(self, namespace: Namespace, key: str) -> None:
        await super().adelete(_disguise(namespace), key)

    async def alist_namespaces(self, **options: Any) -> list[Namespace]:
        return await super().alist_namespaces(**_disguise_ends(options))
