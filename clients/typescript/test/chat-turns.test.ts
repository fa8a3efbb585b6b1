import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import type { UIMessage } from "ai";
import { ChatError } from "vendostore/ai";
import { callsIn, lines, refusalIn, shows, startApp } from "./chats.ts";
import { until } from "./support.ts";

/** A chat of one turn, whose tab collects the questions that are handed back to it. */
async function startOnBadNetwork(t: TestContext) {
  const app = await startApp(t);
  app.script = (speech) => speech.say("A").end();
  const network = { loses: "nothing" as "nothing" | "requests" | "responses" };
  const unsent: UIMessage[] = [];
  const tab = app.tab({
    onError: (error) => error instanceof ChatError && error.unsent && unsent.push(error.unsent),
    async fetch(...given) {
      const { loses } = network;
      if (loses === "nothing") return fetch(...given);
      if (loses === "responses") await (await fetch(...given)).text();
      throw new TypeError("fetch failed");
    },
  });
  await tab.sendMessage({ text: "q1" });
  return { app, tab, network, unsent };
}

describe("turns", { concurrency: 4 }, () => {
  test("a reply streams to its tab and to one on another worker, and the model sees the thread", async (t) => {
    const app = await startApp(t);
    const [a, b] = [app.tab(), app.tab({ api: await app.serve() })];
    const sending = a.sendMessage({ text: "q1" });
    const speech = (await app.next()).say("A");
    for (const tab of [a, b]) await shows(tab, ["q1", "A"]);
    speech.say("1").end();
    await sending;
    assert.deepEqual(await app.stored(), ["q1", "A1"]);
    await app.settlesAt(["q1", "A1"], a, b);
    assert.match((await app.turn(b, "q2", "A2")).prompt, /q1.*A1.*q2/);
    await app.settlesAt(["q1", "A1", "q2", "A2"], a, b);
    assert.deepEqual(app.faults, []);
  });

  test("Stop, then Regenerate, leaves only the new answer", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    tab.sendMessage({ text: "q1" });
    const old = (await app.next()).say("old");
    await shows(tab, ["q1", "old"]);
    tab.stop();
    const regenerating = tab.regenerate();
    const speech = await app.next();
    assert(old.request.abortSignal?.aborted);
    assert.deepEqual(await app.stored(), ["q1", "old"]);
    assert.doesNotMatch(speech.prompt, /old/);
    speech.say("new").end();
    await regenerating;
    await app.settlesAt(["q1", "new"], tab);
    assert.deepEqual(app.faults, []);
  });

  test("Stop works from another worker, and a stale tab's Stop leaves a later reply alone", async (t) => {
    const app = await startApp(t);
    const [a, b] = [app.tab(), app.tab({ api: await app.serve() })];
    await app.turn(a, "q1", "A1");
    const stale = await app.staleTab();
    a.sendMessage({ text: "q2" });
    const speech = (await app.next()).say("Ha");
    await stale.stop();
    speech.say("lf");
    await shows(b, ["q1", "A1", "q2", "Half"]);
    await b.stop();
    assert(speech.request.abortSignal?.aborted);
    await app.settlesAt(["q1", "A1", "q2", "Half"], a, b);
    assert.ifError(a.error);
  });

  test("a Stop just after Send does not overtake it", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    tab.sendMessage({ text: "q1" });
    await new Promise<void>((resolve) => tab["~registerStatusCallback"](resolve));
    await tab.stop();
    assert.equal(await app.store.runs.get(app.id), null);
    await app.settlesAt(["q1"], tab);
  });

  test("after a reload in mid-reply the reply resumes, and a new question is taken after it", async (t) => {
    const app = await startApp(t);
    const before = app.tab();
    before.sendMessage({ text: "q1" });
    const speech = (await app.next()).say("A");
    await shows(before, ["q1", "A"]);
    before.leave();
    const after = app.tab();
    const sending = after.sendMessage({ text: "q2" });
    await shows(after, ["q1", "A"]);
    assert.equal(after.status, "streaming");
    speech.say("1").end();
    (await app.next()).say("A2").end();
    await sending;
    await app.settlesAt(["q1", "A1", "q2", "A2"], after);
  });

  for (const way of ["the page", "the store"]) {
    test(`a chat that is deleted in mid-reply, from ${way}, stays deleted`, async (t) => {
      const work: Promise<unknown>[] = [];
      const app = await startApp(t, { waitUntil: (each) => work.push(each) });
      const tab = app.tab();
      tab.sendMessage({ text: "q1" });
      const speech = (await app.next()).say("A");
      await shows(tab, ["q1", "A"]);
      const run = await app.store.runs.get(app.id);
      assert(run);
      await (way === "the page" ? tab.delete() : app.store.threads.delete(app.id));
      if (!speech.request.abortSignal?.aborted) speech.call("refund", { euros: 40 }).end("tool-calls");
      await Promise.all(work);
      await shows(tab, []);
      assert.equal(await app.store.threads.get(app.id), null);
      assert.equal(await app.store.streams.get((run.state as { reply: { log: string } }).reply.log), null);
      assert.deepEqual(await app.store.elicitation.list({ status: "pending" }).all(), []);
    });
  }

  for (const where of ["its own tab", "another tab"]) {
    test(`a question that is held in mid-reply does not bring back a chat that ${where} deletes`, async (t) => {
      const app = await startApp(t);
      const tab = app.tab();
      tab.sendMessage({ text: "q1" });
      const held = tab.sendMessage({ text: "q2" });
      (await app.next()).say("A");
      await shows(tab, ["q1", "A"]);
      app.script = (speech) => speech.say("A2").end();
      await (where === "its own tab" ? tab : app.tab()).delete();
      await held;
      assert.equal(await app.store.threads.get(app.id), null);
      assert.deepEqual((await refusalIn(tab)).unsent?.parts, [{ type: "text", text: "q2" }]);
    });
  }

  test("Regenerate from a stale tab gets a 409, and the tab catches up", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    await app.turn(tab, "q1", "A1");
    const stale = await app.staleTab();
    await app.turn(tab, "q2", "A2");
    await app.turn(tab, "q3", "A3");
    await stale.regenerate();
    assert.partialDeepStrictEqual({ ...stale.error }, { status: 409, code: "stale" });
    await app.settlesAt(["q1", "A1", "q2", "A2", "q3", "A3"], stale);
  });

  test("Regenerate on an old page that has not loaded yet removes no later turn", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    await app.turn(tab, "q1", "A1");
    const { messages } = tab;
    await app.turn(tab, "q2", "A2");
    const cached = app.tab({ messages });
    await cached.regenerate({ messageId: messages[1]?.id });
    assert.equal((await refusalIn(cached)).code, "stale");
    await app.settlesAt(["q1", "A1", "q2", "A2"], cached);
  });

  const changes = {
    "an edit": ["q1", "fixed"],
    "a deletion": ["A1"],
    compact: ["Summary"],
    "the chat's deletion": [],
  };
  for (const [change, expected] of Object.entries(changes)) {
    test(`a turn from a stale tab, after ${change}, gets a 409, and works once it has caught up`, async (t) => {
      const app = await startApp(t);
      const { threads } = app.store;
      await app.turn(app.tab(), "q1", "A1");
      const stale = await app.staleTab();
      const [question, answer] = await threads.list(app.id).all();
      assert(question && answer);
      const fixed = { ...answer.message, parts: [{ type: "text", text: "fixed" }] };
      if (change === "an edit") await threads.upsertMany(app.id, { messages: [fixed] });
      else if (change === "a deletion") await threads.deleteMessage(app.id, question.id);
      else if (change !== "compact") await threads.delete(app.id);
      else
        await threads.compact(app.id, {
          replacing: [question, answer],
          messages: [{ role: "system", content: "Summary" }],
        });

      await stale.sendMessage({ text: "q2" });
      const { status, unsent } = await refusalIn(stale);
      assert.deepEqual([status, lines([unsent as UIMessage])], [409, ["q2"]]);
      await app.settlesAt(expected, stale);
      assert.equal((await threads.get(app.id)) === null, expected.length === 0);
      assert.match((await app.turn(stale, "q2", "A2")).prompt, new RegExp([...expected, "q2"].join(".*")));
      await app.settlesAt([...expected, "q2", "A2"], stale);
    });
  }

  test("of two questions that are sent at once, on two workers, one is taken", async (t) => {
    const app = await startApp(t);
    await app.turn(app.tab(), "q1", "A1");
    const first = await app.staleTab();
    app.api = await app.serve();
    const tabs = [first, await app.staleTab()];
    app.script = (speech) => speech.say("A2").end();
    await Promise.all(tabs.map((tab) => tab.sendMessage({ text: "q2" })));
    assert.equal(tabs.filter((tab) => tab.error).length, 1);
    await app.settlesAt(["q1", "A1", "q2", "A2"]);
  });

  test("if the model fails during Regenerate, the old answer stays, and the cause stays on the server", async (t) => {
    const app = await startApp(t);
    const [tab, other] = [app.tab(), app.tab()];
    await app.turn(tab, "q1", "old");
    const regenerating = tab.regenerate();
    const speech = (await app.next()).say("ne");
    await shows(other, ["q1", "ne"]);
    speech.fail();
    await regenerating;
    assert.equal(tab.error?.message, "An error occurred.");
    assert.match(String(app.faults), /sk-secret/);
    await app.settlesAt(["q1", "old"], tab, other);
  });

  test("a reply that fails at once stores nothing, and Regenerate tries again", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    const sending = tab.sendMessage({ text: "q1" });
    (await app.next()).fail();
    await sending;
    await app.settlesAt(["q1"], tab);
    app.script = (speech) => speech.say("A1").end();
    await tab.regenerate();
    await app.settlesAt(["q1", "A1"], tab);
  });

  test("an edited question replaces what followed it", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    await app.turn(tab, "q1", "A1");
    await app.turn(tab, "q2", "A2");
    app.script = (speech) => speech.say("B1").end();
    await tab.sendMessage({ text: "edited", messageId: tab.messages[0]?.id });
    await app.settlesAt(["edited", "B1"], tab);
  });

  test("a question that the network lost stays in view, and Regenerate sends it", async (t) => {
    const app = await startApp(t);
    let isDown = false;
    const tab = app.tab({
      fetch: (...given) => (isDown ? Promise.reject(new TypeError("fetch failed")) : fetch(...given)),
    });
    await app.turn(tab, "q1", "A1");
    isDown = true;
    await tab.sendMessage({ text: "q2" });
    assert.deepEqual([tab.status, lines(tab.messages)], ["error", ["q1", "A1", "q2"]]);
    isDown = false;
    app.script = (speech) => speech.say("A2").end();
    await tab.regenerate();
    await app.settlesAt(["q1", "A1", "q2", "A2"], tab);
  });

  for (const [what, expected, returned] of [
    ["another tab's turn", ["q1", "A", "q3", "A"], ["q2"]],
    ["the next question", ["q1", "A", "q3", "A"], ["q2"]],
    ["the same question, typed again", ["q1", "A", "q2", "A"], []],
  ] as const) {
    test(`a question that the network lost is not dropped unseen for ${what}`, async (t) => {
      const { app, tab, network, unsent } = await startOnBadNetwork(t);
      network.loses = "requests";
      await tab.sendMessage({ text: "q2" });
      network.loses = "nothing";
      await (what === "another tab's turn" ? app.tab() : tab).sendMessage({ text: expected[2] });
      await app.settlesAt([...expected], tab);
      assert.deepEqual(lines(unsent), returned);
    });
  }

  test("an edit that the network lost is handed back", async (t) => {
    const { tab, network, unsent } = await startOnBadNetwork(t);
    network.loses = "requests";
    await tab.sendMessage({ text: "edited", messageId: tab.messages[0]?.id });
    assert.deepEqual(lines(unsent), ["edited"]);
  });

  test("a question that arrived, though its response was lost, is not handed back to be sent twice", async (t) => {
    const { app, tab, network, unsent } = await startOnBadNetwork(t);
    tab.leave();
    await new Promise(setImmediate);
    network.loses = "responses";
    await tab.sendMessage({ text: "q2" });
    network.loses = "nothing";
    await tab.regenerate();
    await app.settlesAt(["q1", "A", "q2", "A"], tab);
    assert.deepEqual(unsent, []);
  });

  test("Stop while a tool runs gives the call a result, so later turns work", async (t) => {
    const app = await startApp(t);
    app.toolGate = new Promise(() => {});
    const tab = app.tab();
    tab.sendMessage({ text: "q1" });
    (await app.next()).call("track", {}).end("tool-calls");
    await shows(tab, ["q1", "track:input-available"]);
    await tab.stop();
    assert.match((await app.turn(tab, "q2", "A2")).prompt, /tool-result.*may have run/);
    await app.settlesAt(["q1", "track:output-error", "q2", "A2"], tab);
  });

  test("a tool that runs in the page gives its result once, also to a page that is reloaded later", async (t) => {
    const app = await startApp(t);
    let runs = 0;
    const onToolCall = ({ toolCall: { toolCallId } }: { toolCall: { toolCallId: string } }) => {
      runs++;
      tab.addToolOutput({ tool: "locate", toolCallId, output: "Bergen" });
    };
    const tab = app.tab({ onToolCall });
    const sending = tab.sendMessage({ text: "q1" });
    (await app.next()).call("locate", {}).end("tool-calls");
    const speech = (await app.next()).say("Rain.");
    assert.match(speech.prompt, /Bergen/);
    const reloaded = app.tab({ onToolCall });
    await shows(reloaded, ["q1", "locate:output-available Rain."]);
    assert.equal(callsIn(reloaded)[0]?.output, "Bergen");
    speech.end();
    await sending;
    await app.settlesAt(["q1", "locate:output-available Rain."], tab, reloaded);
    assert.equal(runs, 1);
  });
});

test("five 5 MiB photos, one a turn, are each sent once, and a reply can hold one too", async (t) => {
  const app = await startApp(t);
  const sizes: number[] = [];
  const tab = app.tab({
    fetch(target, init) {
      if (init?.body) sizes.push(String(init.body).length);
      return fetch(target, init);
    },
  });
  const data = Buffer.alloc(5 * 2 ** 20).toString("base64");
  const url = `data:image/png;base64,${data}`;
  app.script = (speech) => speech.say("Nice.").end();
  for (let turn = 0; turn < 5; turn++) {
    await tab.sendMessage({ files: [{ type: "file", mediaType: "image/png", url }] });
    assert.ifError(tab.error);
  }
  assert(Math.max(...sizes) < url.length + 1000);
  assert.equal(app.speeches[4]?.request.prompt.length, 9);
  app.script = (speech) =>
    speech.emit({ type: "file", mediaType: "image/png", data: { type: "data", data } }).end();
  await tab.sendMessage({ text: "Draw" });
  await app.settlesAt([...Array(5).fill(["file", "Nice."]).flat(), "Draw", "file"], tab);
  await until(() => tab.lastMessage?.parts.some((part) => part.type === "file" && part.url === url));
});
