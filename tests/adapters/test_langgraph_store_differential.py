"""Seeded runs of the same operations on our store and on LangGraph's `InMemoryStore`."""

import asyncio
import random
import zlib

import pytest
from langgraph.store.memory import InMemoryStore

from vendostore.adapters.langgraph.store import VendostoreStore

LABELS = ["user", "1", "10", "a/b", "a", "b", "%", "_", "zoë", "日本", ":", "x" * 300]
KEYS = ["k", "K", "", "a/b", "..", "a.b", "ключ", "k" * 1000, "nul\x00", "\ud800", ":"]
FIELDS = ["a", "b", "a.b", "kind", "seq", "identity_key", "namespace", "ü ber", "f" * 80]
SCALARS = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    -0.0,
    2.5,
    "1",
    "",
    "x",
    "y" * 90,
    "y" * 90 + "z",
    2**70,
    "\x00",
    'q"\\',
]
NUMBERS = [0, 1, 2.5, -3, "2", "10", True, 1e30]
EVERYTHING = 10_000


def embed(texts):
    return [[random.Random(zlib.crc32(f"{at}{text}".encode())).gauss() for at in range(8)] for text in texts]


class Draw(random.Random):
    def namespace(self, least=1):
        return tuple(self.choice(LABELS[: self.choice([3, 12])]) for _ in range(self.randint(least, 3)))

    def field(self, depth=0):
        kind = self.random() + depth / 4
        if kind < 0.3:
            return {self.choice(FIELDS[:3]): self.field(depth + 1) for _ in range(self.randint(0, 2))}
        if kind < 0.45:
            return [self.field(depth + 1) for _ in range(self.randint(0, 2))]
        return self.choice(SCALARS)

    def value(self):
        value = {name: self.field() for name in self.sample(FIELDS, self.randint(0, 4))}
        if self.random() < 0.05:
            value |= {f"wide{at}": at for at in range(150)}
        # LangGraph raises when a range meets anything but a number.
        return value | {"n": self.choice(NUMBERS), "text": f"note {self.random()}"}

    def wanted(self, field):
        """Mostly near something that is stored, or nearly every search would be empty."""
        kind = self.random()
        if kind < 0.3:
            return {self.choice(["$eq", "$ne"]): field}
        if isinstance(field, dict) and kind < 0.8:
            return {name: self.wanted(each) for name, each in field.items() if self.random() < 0.7}
        if isinstance(field, list) and kind < 0.8:
            return list(map(self.wanted, field))
        return field if kind < 0.9 else self.field()

    def filter(self, like):
        names = self.sample([*like, self.choice(FIELDS)], self.randint(0, 2))
        filter = {name: self.wanted(like.get(name)) for name in names}
        if self.random() < 0.3:
            names = self.sample(["$gt", "$gte", "$lt", "$lte"], self.randint(1, 2))
            filter["n"] = {name: self.choice(NUMBERS) for name in names}
        return filter

    def pattern(self):
        return tuple("*" if self.random() < 0.3 else label for label in self.namespace(0)[:2])


def plain(item):
    return item and (item.namespace, item.key, repr(item.value))


@pytest.mark.parametrize("style", ["sync", "async"])
def test_it_behaves_as_langgraphs_own_store(store, style):
    draw, index = Draw(f"{style}0"), {"dims": 8, "embed": embed, "fields": ["text"]}
    ours, theirs = VendostoreStore(store, index=index), InMemoryStore()
    # By address, in the order of last writing.
    written = {}
    found = 0

    def call(name, *arguments, **options):
        if style == "async":
            return asyncio.run(getattr(ours, f"a{name}")(*arguments, **options))
        return getattr(ours, name)(*arguments, **options)

    for _ in range(350):
        kind, address = draw.random(), (draw.namespace(), draw.choice(KEYS))
        if written and draw.random() < 0.4:
            address = draw.choice(list(written))
        if kind < 0.3 or not written:
            value = draw.value()
            written.pop(address, None)
            written[address] = value
            call("put", *address, value, index=draw.choice([None, None, False]))
            theirs.put(*address, value)
        elif kind < 0.38:
            written.pop(address, None)
            call("delete", *address)
            theirs.delete(*address)
        elif kind < 0.48:
            assert plain(call("get", *address)) == plain(theirs.get(*address))
        elif kind < 0.88:
            prefix = address[0][: draw.randint(0, 2)]
            filter = draw.filter(draw.choice(list(written.values())))
            matching = theirs.search(prefix, filter=filter, limit=EVERYTHING)
            matching.sort(key=lambda item: -list(written).index((item.namespace, item.key)))
            expected, offset, limit = list(map(plain, matching)), draw.randint(0, 2), draw.randint(0, 6)
            query = draw.choice([None, "note"])
            whole = list(map(plain, call("search", prefix, query=query, filter=filter, limit=EVERYTHING)))
            assert (sorted(whole) == sorted(expected)) if query else (whole == expected), filter
            page = call("search", prefix, query=query, filter=filter, offset=offset, limit=limit)
            assert list(map(plain, page)) == whole[offset : offset + limit], filter
            found += bool(filter and expected)
        else:
            # LangGraph's store goes on listing a namespace that was emptied, or only ever read.
            for namespace in [each for each, items in theirs._data.items() if not items]:
                del theirs._data[namespace]
            options = {
                "prefix": draw.pattern(),
                "suffix": draw.pattern()[:1],
                "max_depth": draw.choice([None, 1, 2]),
                "offset": draw.randint(0, 1),
                "limit": draw.choice([2, 100]),
            }
            assert call("list_namespaces", **options) == theirs.list_namespaces(**options)
    assert found >= 30


def test_without_shared_words_it_ranks_as_langgraphs_own_store(store):
    draw, index = Draw(0), {"dims": 8, "embed": embed, "fields": ["text"]}
    ours, theirs = VendostoreStore(store, index=index), InMemoryStore(index=index)
    for number in range(40):
        namespace, value = draw.namespace(), draw.value()
        for each in ours, theirs:
            each.put(namespace, str(number), value)
    for prefix in (), ("user",), ("1",):
        options = {"query": "unrelated", "filter": {"n": {"$gte": 1}}, "limit": 5, "offset": 1}
        got, expected = (each.search(prefix, **options) for each in (ours, theirs))
        assert list(map(plain, got)) == list(map(plain, expected)) != []
        assert [item.score for item in got] == pytest.approx([item.score for item in expected], abs=1e-5)
