"""`/openapi.json` is true to the server and to the Python client, and its examples are real and harmless."""

import functools
import inspect
import json
import re
import uuid

import httpx
import jsonschema
import pytest

import vendostore
from tests.client.mock_server import MockServer, error_reply
from vendostore import errors
from vendostore.client import transport
from vendostore.contract.wire import REQUEST_HEADER

JSON = "application/json"
# These give the others something to act on, or need what an earlier one left.
FIRST = ["threads.upsert_many", "threads.compact", "knowledge.put_many", "checkpoints.save"]
# Each takes away what the ones before it need.
LAST = [
    "checkpoints.delete_runs",
    "threads.pop",
    "threads.delete_message",
    "threads.clear",
    "threads.delete",
    "streams.delete",
    "knowledge.delete",
    "knowledge.delete_session",
    "tools.delete",
    "elicitation.delete_pending",
    "elicitation.delete_pending_fallback",
    "elicitation.delete_resolved_result",
    "sessions.delete",
    "erase",
]
# Python's arguments, where they are not the example's fields.
IN_PYTHON = {
    "elicitation.publish_result": lambda id, status: {
        "id": id,
        "session_id": None,
        "result": {"status": status},
    }
}


class Operation:
    def __init__(self, path, method, described):
        self.path, self.method, self.described = path, method.upper(), described
        self.name = described["operationId"]
        self.content = described.get("requestBody", {}).get("content", {}).get(JSON, {})
        self.body = self.content.get("example")
        self.ids, self.query = self.examples("path"), self.examples("query")

    def parameters(self, place):
        return {each["name"]: each for each in self.described["parameters"] if each["in"] == place}

    def examples(self, place):
        """What `/docs/` fills in."""
        return {
            name: json.dumps(each["content"][JSON]["example"]) if "content" in each else each["example"]
            for name, each in self.parameters(place).items()
            if "content" in each or "example" in each
        }

    def send(self, api, ids=None, **fields):
        path = self.path.format(**{**self.ids, **(ids or {})}).removeprefix("/v1")
        body = None if self.body is None else {**self.body, **fields}
        return api.request(self.method, path, params=self.query, json=body)

    def method_of(self, store):
        return functools.reduce(getattr, self.name.split("."), store)

    def call(self, store, **more):
        given = {
            **self.ids,
            **{name: self.query[name] for name in self.query.keys() - {"filter"}},
            **(self.body or {}),
        }
        return self.method_of(store)(**IN_PYTHON.get(self.name, dict)(**given), **more)


@pytest.fixture
def document(server):
    """With ids of its own, as each visit to `/docs/` has."""
    text = httpx.get(f"{server.url}/openapi.json", verify=False).raise_for_status().text
    return json.loads(re.sub(r'"(example-[a-z]+)"', rf'"\1-{uuid.uuid4().hex}"', text))


@pytest.fixture
def operations(document):
    found = [
        Operation(path, *each) for path, methods in document["paths"].items() for each in methods.items()
    ]
    by_name = {each.name: each for each in found}
    assert len(by_name) == len(found) > 40
    return by_name


@pytest.fixture
def json_operations(operations):
    """Without those of the streams' protocol, whose headers and bodies are not Python's arguments."""
    return {name: each for name, each in operations.items() if not name.startswith("streams.")}


@pytest.fixture
def real(local):
    """Gives a reader of data that is no example's. Its thread, session and toolset share one id."""
    id = uuid.uuid4().hex
    local.threads.upsert_many(id, [{"id": "a", "content": "One"}, {"id": "b", "content": "Two"}])
    local.knowledge.put(id, "Kept", id="kept", index=False)
    local.tools.put(id, [{"name": "kept"}])
    local.elicitation.set_pending(id, "Kept?", id=id)

    def read():
        return {
            "messages": local.threads.list(id)[:2],
            "expiries": (local.threads.get(id).expires_at, local.sessions.get(id).expires_at),
            "entry": local.knowledge.get(id, "kept"),
            "toolset": local.tools.get(id),
            "question": local.elicitation.get(id),
        }

    read.id = id
    return read


def nodes(value):
    """Everything in a JSON value, at any depth."""
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(child)


def validate(value, schema, document):
    jsonschema.validate(value, {**schema, "components": document["components"]})


def test_every_example_succeeds_as_described_and_leaves_other_data_alone(
    document, operations, api, local, real
):
    before, fields = real(), {}
    assert {name for name in operations if operations[name].method == "DELETE"} < set(LAST)
    for name in [*FIRST, *(name for name in operations if name not in FIRST + LAST), *LAST]:
        if name == LAST[0]:
            made = [*local.threads.list_threads().items, *local.sessions.list().items]
            assert {each.expires_at for each in made} == {None}
        if name == "erase":
            assert real() == before
        operation = operations[name]
        reply = operation.send(api, **fields.get(name, {}))
        assert reply.is_success, (name, reply.text)
        described = operation.described["responses"][str(reply.status_code)]
        if operation.body is not None:
            validate(operation.body, operation.content["schema"], document)
        if reply.content:
            validate(reply.json(), described["content"][JSON]["schema"], document)
            items = reply.json() if name == "streams.read" else reply.json().get("items")
            # One example saves one checkpoint, which has no ancestors.
            assert items != [] or name == "checkpoints.ancestors", name
        if name == "elicitation.claim":
            fields["elicitation.publish_fallback_result"] = {"lease": reply.json()["lease"]}
        if name in ("runs.pause", "runs.claim"):
            fields["runs.release"] = fields["runs.finish"] = {"lease": reply.json()["lease"]}


def test_a_prefilled_body_destroys_nothing_when_it_is_aimed_at_a_real_thread_or_session(
    operations, api, real
):
    before = real()
    aimed = [
        each
        for each in operations.values()
        if each.body is not None and each.ids.keys() & {"thread_id", "session_id"}
    ]
    assert {"threads.upsert_many", "threads.update", "sessions.put"} < {each.name for each in aimed}
    for operation in aimed:
        reply = operation.send(api, {"thread_id": real.id, "session_id": real.id})
        assert reply.is_success or reply.status_code in (404, 409), (operation.name, reply.text)
        assert real() == before, operation.name


def test_examples_leave_nothing_for_the_page_to_make_up(operations):
    for name, each in operations.items():
        assert (each.body is None) == (not each.content), name
        assert {key for key, one in each.parameters("query").items() if one["required"]} <= each.query.keys()
        for node in nodes([each.ids, each.query, each.body]):
            assert node not in ("string", ""), name
            if isinstance(node, dict):
                assert not node.keys() & {"ttl_seconds", "expires_at", "prune", "additionalProp1"}, name


def test_operations_have_the_names_of_the_python_methods_that_send_them(json_operations):
    with MockServer(error_reply(errors.Forbidden("No."))) as mock, vendostore.connect(mock.url, "k") as store:
        for each in json_operations.values():
            with pytest.raises(errors.Forbidden):
                each.call(store)
            assert (mock.requests[-1].method, mock.requests[-1].path) == (
                each.method,
                each.path.format(**each.ids),
            )


def test_only_what_python_requires_is_required(json_operations, document, remote):
    for name, each in json_operations.items():
        parameters = inspect.signature(each.method_of(remote)).parameters
        needed = {key for key, one in parameters.items() if one.default is one.empty}
        if name in IN_PYTHON:
            needed = {"id", "status"}
        required = {one["name"] for one in each.described["parameters"] if one.get("required")}
        required |= set(each.content.get("schema", {}).get("required", ()))
        assert required - each.ids.keys() == needed - each.ids.keys(), name
    schemas = document["components"]["schemas"]
    assert (schemas["NewEntry"]["required"], schemas["NewTool"]["required"]) == (["content"], ["name"])
    # Generators take a field that has a `default` for a required one.
    assert [node for node in nodes(document) if isinstance(node, dict) and "default" in node] == []


def test_payloads_are_open_types(operations, document):
    schemas, anything = document["components"]["schemas"], {"type": "object", "additionalProperties": True}
    assert schemas["StoredMessage"]["properties"]["message"] == anything
    assert operations["threads.append"].content["schema"]["properties"]["messages"]["items"] == anything
    assert schemas["Thread"]["properties"]["state"] == schemas["ParkedCall"]["properties"]["tool_input"] == {}
    # Generators take an object with neither for one that must be empty.
    objects = [node for node in nodes(document) if isinstance(node, dict) and node.get("type") == "object"]
    assert [
        each for each in objects if not (each.get("properties") or each.get("additionalProperties"))
    ] == []


def test_error_codes_are_an_enum_of_the_real_ones(operations, document, api):
    kinds = [kind for kind in vars(errors).values() if inspect.isclass(kind) and issubclass(kind, Exception)]
    codes = document["components"]["schemas"]["Error"]["properties"]["code"]["enum"]
    assert sorted(codes) == sorted({kind.code for kind in kinds})

    absent = operations["threads.get"]
    schema = absent.described["responses"]["404"]["content"][JSON]["schema"]
    validate(absent.send(api).json(), schema, document)


@pytest.fixture
def tries(monkeypatch):
    """The requests that one call makes while the server keeps failing, having perhaps done the work."""
    monkeypatch.setattr(transport, "_RETRY_PAUSES", (0.001,))
    failure = error_reply(errors.Unavailable("The database did not answer."))
    with MockServer(failure) as mock, vendostore.connect(mock.url, "k") as store:

        def call(operation, **more):
            mock.requests.clear()
            with pytest.raises(errors.Unavailable):
                operation.call(store, **more)
            return list(mock.requests)

        yield call


def test_the_client_sends_again_exactly_what_is_marked_repeatable(json_operations, tries):
    operations = json_operations
    calls = [*((each, {}) for each in operations.values()), (operations["elicitation.claim"], {"lease": "l"})]
    for operation, more in calls:
        mark = operation.described["x-repeatable"]
        first, *again = tries(operation, **more)
        if isinstance(mark, str):
            key = mark.removeprefix("with ")
            assert key in {**operation.parameters("header"), **operation.content["schema"]["properties"]}
            values = {each.headers.get(key) or each.body.get(key) for each in (first, *again)}
            assert len(values) == 1, operation.name
            mark = values != {None}
        assert bool(again) is mark, operation.name


@pytest.mark.parametrize("condition", [{"prune": True}, {"expected_tail": -1}], ids=str)
def test_the_client_holds_back_a_conditional_turn_which_only_an_older_server_would_repeat(
    operations, tries, condition, api, local
):
    operation = operations["threads.upsert_many"]
    assert len(tries(operation, **condition)) == 1

    api.headers[REQUEST_HEADER] = "r1"
    first = operation.send(api, **condition).raise_for_status().json()
    local.threads.append(operation.ids["thread_id"], [{"n": 2}])
    assert operation.send(api, **condition).json() == first
    assert len(local.threads.list(operation.ids["thread_id"])) == 2
