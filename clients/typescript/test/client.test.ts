import assert from "node:assert/strict";
import { test } from "node:test";
import * as vendostore from "vendostore";
import { listen, lossy, newId, newStore, service, serviceKey, until, url } from "./support.ts";

const { connect } = vendostore;
const refund = (session_id: string) => ({
  session_id,
  tool_name: "refund",
  tool_input: { euros: 40 },
  message: "OK?",
});

test("messages come back exactly, across pages, under ids that need escaping", async () => {
  const { threads } = newStore();
  const id = `a b?#%é${newId()}`;
  const messages = Array.from({ length: 5 }, (_, n) => ({ id: `m${n}`, z: "\0😀\ud800", a: [n, null] }));
  await threads.upsertMany(id, { messages, title: "Orders" });
  assert.equal(JSON.stringify(await threads.messages(id, { limit: 2 })), JSON.stringify(messages));
  assert.equal((await threads.list(id, { limit: 2 }).page()).items.length, 2);
  assert.equal((await threads.pop(id))?.id, "m4");
  await threads.update(id, { metadata: { team: "a&b" } });
  const listed = await threads.listThreads({ filter: { team: "a&b" } }).all();
  assert.deepEqual(
    listed.map((each) => [each.id, each.message_count]),
    [[id, 4]],
  );
  assert.equal(await newStore().threads.get(id), null);
});

test("a refusal is an error of its own class, with its code and details", async () => {
  const [{ threads }, id] = [newStore(), newId()];
  await threads.append(id, { messages: [{}] });
  const error = await threads.append(id, { messages: [{}], expected_tail: -1 }).catch((error) => error);
  assert(error instanceof vendostore.SeqConflict && error instanceof vendostore.Conflict);
  assert.deepEqual([error.code, error.details], ["seq_conflict", { tail: 0 }]);
  await assert.rejects(newStore().threads.append(id, { messages: [{}] }), vendostore.ThreadNotOwned);
  await assert.rejects(connect(url, "wrong").describe(), { code: "unauthenticated" });
  // @ts-expect-error A misspelt guard is refused by the compiler and by the server.
  await assert.rejects(threads.update(id, { expectedRevision: 1 }), vendostore.Invalid);
});

test("what a URL or JSON would change is refused by name", async () => {
  const { threads, streams } = newStore();
  for (const id of ["", "..", "a/b", "\ud800", undefined as never]) {
    await assert.rejects(threads.delete(id), { code: "invalid", details: { field: "thread_id" } });
  }
  for (const score of [Number.NaN, 1n, new Map()]) {
    await assert.rejects(threads.append(newId(), { messages: [{ score }] }), { details: { field: "score" } });
  }
  await assert.rejects(streams.delete("a/../../subject"), { details: { field: "name" } });
  assert.throws(() => service.asSubject(undefined as never), { details: { field: "subject" } });
  assert.throws(() => connect(undefined, "key"), { details: { field: "url" } });
  assert.throws(() => connect(url, undefined), { details: { field: "key" } });
});

test("a mistyped URL does not read as an empty store", async () => {
  const lost = connect(`${url}/v1/oops`, serviceKey, { subject: "alice" });
  await assert.rejects(lost.threads.get("t"), vendostore.NotFound);
  await assert.rejects(lost.streams.get("s"), vendostore.NotFound);
});

test("entries, tools, sessions, runs and tokens work", async () => {
  const [store, id] = [newStore(), newId()];
  const entries = [{ id: "e", content: "Parcels ship on Monday", embedding: [1, 0] }];
  await store.knowledge.putMany(id, { entries });
  const found = await store.knowledge.semanticQuery(id, { embedding: [1, 0], k: 1 });
  assert.deepEqual(
    found.items.map((hit) => hit.id),
    ["e"],
  );
  assert.equal((await store.sessions.list().all())[0]?.id, id);
  assert.equal(await store.tools.get("none"), null);
  const { lease } = await store.runs.pause(id, { kind: "test", state: 1 });
  await store.runs.finish(id, { lease, messages: [{ text: "done" }] });

  const { token } = await store.mintToken({ scopes: ["read"], threads: [id] });
  const browser = connect(url, async () => token);
  assert.deepEqual(await browser.threads.messages(id), [{ text: "done" }]);
  await assert.rejects(browser.threads.clear(id), vendostore.Forbidden);
  await store.erase();
  assert.equal(await store.threads.get(id), null);
});

test("a write whose reply is lost takes effect once, and keeps another's edit", async () => {
  const [{ lose, fetch }, subject, id] = [lossy(), newId(), newId()];
  const [{ threads, elicitation }, other] = [newStore({ subject, fetch }), newStore({ subject })];
  lose.count = 2;
  await threads.append(id, { messages: [{ n: 1 }] });
  lose.count = 1;
  await elicitation.setPending(id, { message: "Sure?", exclusive: false });
  lose.count = 1;
  lose.meanwhile = () => other.threads.upsertMany(id, { messages: [{ id: "m", by: "other" }] });
  await threads.upsertMany(id, { messages: [{ id: "m", by: "me" }], expected_tail: 0 });
  assert.deepEqual(await threads.messages(id), [{ n: 1 }, { id: "m", by: "other" }]);
  assert.equal((await elicitation.list().all()).length, 1);
});

test("a write that is not safe to repeat is sent once", async () => {
  const [{ lose, fetch }, id] = [lossy(), newId()];
  const { threads } = newStore({ fetch });
  await threads.append(id, { messages: [{ n: 1 }, { n: 2 }] });
  lose.count = 1;
  await assert.rejects(threads.pop(id), { code: "unavailable", message: /may have taken effect/ });
  assert.deepEqual(await threads.messages(id), [{ n: 1 }]);
});

test("a busy server is waited for, but not past the timeout, and a lasting fault is not retried", async (t) => {
  const replies: [number, object, string?][] = [];
  const standIn = await listen(t, (_, response) => {
    const [status, details, retryAfter] = replies.shift() ?? [200, {}];
    const body =
      status === 200 ? { item: null } : { error: { code: "unavailable", message: "No.", details } };
    response.writeHead(status, retryAfter ? { "Retry-After": retryAfter } : {}).end(JSON.stringify(body));
  });
  const { threads } = connect(standIn, "key", { timeout: 10 });
  replies.push([429, { retry_after: 1 }, "1"]);
  const start = performance.now();
  assert.equal(await threads.pop("t"), null);
  assert(performance.now() - start >= 990);
  replies.push([429, { retry_after: 60 }, "60"]);
  await assert.rejects(threads.pop("t"), vendostore.Busy);
  replies.push([503, { reason: "wrong_secret" }]);
  await assert.rejects(threads.get("t"), vendostore.Unavailable);
});

test("a silent server times out, and a signal ends a call at once", async (t) => {
  const silent = await listen(t, () => {});
  await assert.rejects(
    connect(silent, "key", { timeout: 0.05 }).describe(),
    /did not answer in 0.05 seconds/,
  );
  await assert.rejects(connect(silent, "key").describe({ signal: AbortSignal.timeout(20) }), {
    name: "TimeoutError",
  });
});

test("a follower's copy keeps up with additions, edits and removals", async () => {
  const [{ threads }, id] = [newStore(), newId()];
  const writes = [
    () => threads.upsertMany(id, { messages: [{ id: "a" }, { id: "b" }] }),
    () => threads.upsertMany(id, { messages: [{ id: "a", edited: true }] }),
    () => threads.deleteMessage(id, "b"),
  ];
  let copy: vendostore.StoredMessage[] = [];
  for await (const changes of threads.follow(id)) {
    copy = vendostore.applyChanges(copy, changes);
    assert.deepEqual(copy, await threads.list(id).all());
    if (!writes.length) break;
    await writes.shift()?.();
  }
  assert.deepEqual(
    copy.map((each) => each.message),
    [{ id: "a", edited: true }],
  );
  const { cursor } = await threads.changes(id);
  assert.equal((await threads.waitChanges(id, { cursor, timeout: 0.05 })).cursor, cursor);
});

test("a wait gives the answer, the pending question at its timeout, or cancel if the session goes", async () => {
  const [{ elicitation, sessions }, session] = [newStore(), newId()];
  const asking = elicitation.ask(session, { message: "Sure?" });
  const { id } = await until(() => elicitation.getPending(session));
  assert.equal((await elicitation.waitResult(id, { timeout: 0.05 })).status, "pending");
  await elicitation.publishResult(id, { status: "decline", reason: "No." });
  assert.equal((await asking).reason, "No.");

  const doomed = elicitation.ask(session, { message: "And now?" });
  await until(() => elicitation.getPending(session));
  await sessions.delete(session);
  assert.equal((await doomed).status, "cancel");
  await assert.rejects(elicitation.waitResult(newId(), { timeout: 0.05 }), vendostore.NotFound);
});

test("an approved call runs once among its callers, with the edited input, for longer than its lease", async () => {
  const [subject, approver, id] = [newId(), newId(), newId()];
  const { elicitation } = newStore({ subject });
  await elicitation.setPendingFallback(id, { ...refund(id), approver, input_schema: { type: "object" } });
  await assert.rejects(elicitation.resume(id, assert.fail, { timeout: 0.05 }), { name: "TimeoutError" });
  let runs = 0;
  const run = async (input: { euros: number }) => {
    runs++;
    // The server under test has leases of 5 seconds.
    await new Promise((done) => setTimeout(done, 5500));
    return input.euros;
  };
  const outcomes = Promise.all([elicitation.resume(id, run), elicitation.resume(id, run)]);
  await service
    .asSubject(approver)
    .elicitation.publishResult(id, { owner: subject, status: "accept", tool_input: { euros: 20 } });
  assert.deepEqual([(await outcomes).map((each) => each.result), runs], [[20, 20], 1]);
});

test("a call that throws, or returns what JSON cannot carry, has an outcome that says so", async () => {
  const { elicitation } = newStore();
  const outcomeOf = async (run: () => unknown, id = newId()) => {
    await elicitation.setPendingFallback(id, refund(id));
    await elicitation.publishResult(id, { status: "accept" });
    return elicitation.resume(id, run);
  };
  assert.equal(
    (await outcomeOf(() => Promise.reject(new RangeError("Too much")))).error,
    "RangeError: Too much",
  );
  const unstorable = await outcomeOf(() => 1n);
  assert(unstorable.success && unstorable.error?.includes("could not be stored"));
});

test("a writer's items reach a follower once and in order, though replies are lost", async () => {
  const { lose, fetch } = lossy();
  const { streams } = newStore({ fetch });
  const writer = await streams.writer("chat 1/reply", { ttl_seconds: 60 });
  const following = Array.fromAsync(streams.follow("chat 1/reply"));
  const items = Array.from({ length: 500 }, (_, n) => [n, "😀"]);
  lose.count = 2;
  for (const item of items) await writer.write(item);
  await writer.close();
  assert.deepEqual(
    (await following).flatMap((chunk) => chunk.items()),
    items,
  );
  assert(lose.sent < 10);
  assert.partialDeepStrictEqual(await streams.get("chat 1/reply"), { closed: true, ttl_seconds: 60 });
  await assert.rejects(streams.append("chat 1/reply", [1]), vendostore.StreamClosed);
  await streams.delete("chat 1/reply");
  assert.equal(await streams.get("chat 1/reply"), null);
});

test("a stream has one writer, and its reader resumes from an offset or gives up on silence", async () => {
  const { streams } = newStore();
  const settings = { content_type: "text/plain" };
  const [first, second] = [await streams.writer("s", settings), await streams.writer("s", settings)];
  await first.write("seen");
  await first.flush();
  await second.write("intruder");
  await assert.rejects(second.close(), vendostore.AlreadyExists);
  const { offset } = await streams.read("s");
  await streams.append("s", " and missed");
  const following = streams.follow("s", { offset, timeout: 0.2 });
  assert.equal((await following.next()).value.text(), " and missed");
  await assert.rejects(following.next(), { name: "TimeoutError" });
});
