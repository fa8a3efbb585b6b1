import pytest

from tests.support.waiting import race
from vendostore import errors
from vendostore.contract.tools import Tool
from vendostore.rag import CallOptions, ToolsRag

WEATHER = {"name": "forecast", "description": "Tomorrow's rain and temperature for a city"}
MAIL = {"name": "sendMail", "description": "Deliver a message to someone's inbox"}


def names(tools):
    return [tool.name for tool in tools]


def test_tools_are_found_by_meaning_and_by_name(store):
    rag = ToolsRag(store.tools, "t")
    assert (rag.query("anything"), rag.lookup("forecast"), store.tools.get("t")) == ([], None, None)
    rag.replace([MAIL, WEATHER])

    assert names(rag.query("do I need an umbrella?")) == ["forecast", "sendMail"]
    assert (rag.lookup("sendMail"), rag.lookup("sendmail")) == (Tool(**MAIL), None)


def test_a_tool_as_mcp_lists_it_is_kept_exactly(store):
    schema = {"type": "object", "properties": {"zz": {"const": 1.0}, "a": {"const": "\x00\ud83d"}}}
    written = store.tools.put("t", [{"name": "x", "description": None, "inputSchema": schema, "title": "X"}])

    assert repr(written.tools) == repr([Tool(name="x", input_schema=schema, extra={"title": "X"})])
    assert repr(store.tools.get("t")) == repr(store.tools.put("t", written.tools)) == repr(written)
    assert store.tools.search("t", "x")[0].input_schema == schema


def test_a_catalogue_is_replaced_whole_and_only_changed_text_is_embedded(store):
    spent = []

    def put(*tools):
        return store.tools.put("t", tools, options=CallOptions(request_logger=spent.append)).revision

    assert put(WEATHER, MAIL, {"name": "gone"}) == 1
    score = store.tools.search("t", "forecast")[0].score
    assert put(WEATHER, MAIL, {"name": "gone"}) == 1
    assert put({"name": "gone"}, MAIL, {**WEATHER, "input_schema": {"type": "object"}}) == 2
    assert store.tools.search("t", "forecast")[0].score == pytest.approx(score, abs=1e-5)
    assert put({**MAIL, "description": "Post a letter"}, WEATHER) == 3

    assert [usage.texts for usage in spent] == [3, 1]
    assert (
        names(store.tools.get("t").tools)
        == names(store.tools.search("t", "letter"))
        == ["sendMail", "forecast"]
    )
    assert (put(), store.tools.get("t").tools, store.tools.search("t", "letter")) == (4, [], [])
    store.tools.delete("t")
    assert store.tools.get("t") is None


def test_a_stale_revision_changes_nothing(store):
    with pytest.raises(errors.RevisionConflict):
        store.tools.put("t", [MAIL], expected_revision=1)
    assert store.tools.get("t") is None
    store.tools.put("t", [MAIL])
    results = race(*(lambda n=n: store.tools.put("t", [{"name": n}], expected_revision=1) for n in "abc"))
    assert [each for each in results if not isinstance(each, errors.RevisionConflict)] == [
        store.tools.get("t")
    ]


@pytest.mark.parametrize(
    ("tool", "field"),
    [
        ({"description": "x"}, "tools[1].name"),
        ({"name": "a/b"}, "tools[1].name"),
        ({"name": "sendMail"}, "tools"),
        ({"name": "x", "description": 5}, "tools[1].description"),
        ({"name": "x", "inputSchema": []}, "tools[1].input_schema"),
        ({"name": "x", "inputSchema": {}, "input_schema": {}}, "tools[1].inputSchema"),
        ({"name": "x", "parameters": {}}, "tools[1].parameters"),
        ("x", "tools[1]"),
    ],
    ids=str,
)
def test_a_bad_tool_is_named_and_nothing_is_written(store, tool, field):
    with pytest.raises(errors.Invalid) as refusal:
        store.tools.put("t", [MAIL, tool])
    assert (refusal.value.details["field"], store.tools.get("t")) == (field, None)


def test_named_tools_come_first_among_200_similar_ones(local, source):
    similar = [
        {"name": f"{start}_{number}", "description": "Billing: get an invoice or refund an order"}
        for start in ("get_invoice", "refund_order")
        for number in range(99)
    ]
    named = [{"name": "get_invoice", "description": "Old"}, {"name": "refund_order", "description": "Older"}]
    local.tools.put("t", similar + named)

    hits = local.tools.search("t", "get_invoice refund_order billing")
    assert (len(hits), set(names(hits[:2]))) == (5, {"get_invoice", "refund_order"})
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for query in "billing, with `get_invoice_71`.", "请用get_invoice_71查询", "Call get_invoice_71.":
        first, second = local.tools.search("t", query, k=2)
        assert (first.name, first.score - second.score >= 0.99) == ("get_invoice_71", True)
