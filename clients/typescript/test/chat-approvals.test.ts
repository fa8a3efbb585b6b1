import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import { connect } from "vendostore";
import { type App, callsIn, decide, refusalIn, shows, startApp } from "./chats.ts";
import { newId, service, until, url } from "./support.ts";

const REFUNDED = ["q1", "Sure. refund:output-available Done."];
const DENIED = ["q1", "Sure. refund:output-denied Done."];

async function onlyCall(app: App) {
  const [question, ...more] = await app.store.elicitation.list().all();
  assert(question && !more.length);
  return question;
}

async function supervisedApp(t: TestContext) {
  const approver = newId();
  const app = await startApp(t, { approval: () => ({ approver, input_schema: { type: "object" } }) });
  const { elicitation } = service.asSubject(approver);
  const answer = async (fields: Parameters<typeof elicitation.publishResult>[1]) => {
    const [asked] = await elicitation.list({ assigned: true, status: "pending" }).all();
    assert(asked);
    await elicitation.publishResult(asked.id, { ...fields, owner: asked.subject });
  };
  return { app, approver, answer };
}

describe("approvals", { concurrency: 4 }, () => {
  test("two tabs on two workers approve one refund, and it runs once", async (t) => {
    const app = await startApp(t);
    const [a, b] = [app.tab(), app.tab({ api: await app.serve() })];
    await app.askForRefund(a);
    await until(() => b.status === "ready" && callsIn(b)[0]?.approval);
    app.script = (speech) => speech.say("Done.").end();
    await Promise.all([decide(a, true), decide(b, true)]);
    await app.settlesAt(REFUNDED, a, b);
    assert.deepEqual([app.refunds, app.speeches.length, app.faults], [[{ euros: 40 }], 2, []]);
    assert.deepEqual([a.error, b.error], [undefined, undefined]);
    const outcome = await app.store.elicitation.getFallbackResult((await onlyCall(app)).id);
    assert.deepEqual(outcome?.result, { paid: 40 });
  });

  test("a stale tab that denies what another approved is told that it is too late", async (t) => {
    const app = await startApp(t);
    const a = app.tab();
    await app.askForRefund(a);
    const b = await app.staleTab();
    await decide(a, true);
    (await app.next()).say("Done.").end();
    await app.settlesAt(REFUNDED, a);
    await decide(b, false);
    const { status, message } = await refusalIn(b);
    assert.deepEqual([status, message], [409, "Too late: this request has already been approved."]);
    await app.settlesAt(REFUNDED, b);
    assert.equal(app.refunds.length, 1);
  });

  test("the model hears why a call was denied", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    await app.askForRefund(tab);
    await decide(tab, false, "Too much.");
    const speech = await app.next();
    assert.match(speech.prompt, /declined.*Too much/);
    speech.say("Done.").end();
    await app.settlesAt(DENIED, tab);
    assert.deepEqual(app.refunds, []);
  });

  test("a reload after an approval shows the message's earlier parts too", async (t) => {
    const app = await startApp(t);
    const before = app.tab();
    await app.askForRefund(before);
    await decide(before, true);
    const speech = (await app.next()).say("Do");
    before.leave();
    const after = app.tab();
    await shows(after, ["q1", "Sure. refund:output-available Do"]);
    assert.partialDeepStrictEqual(callsIn(after), [{ input: { euros: 40 }, output: { paid: 40 } }]);
    speech.say("ne.").end();
    await app.settlesAt(REFUNDED, after);
    assert.ifError(after.error);
  });

  test("a customer cannot answer for a supervisor, whose edit a worker runs while no tab is open", async (t) => {
    const { app, approver, answer } = await supervisedApp(t);
    const tab = app.tab();
    await app.askForRefund(tab);
    assert.deepEqual(callsIn(tab)[0]?.approval?.descriptor, { approver });
    await decide(tab, true);
    assert.equal((await refusalIn(tab)).status, 403);
    await shows(tab, ["q1", "Sure. refund:approval-requested"]);
    tab.leave();

    const over = new AbortController();
    const working = [app.worker(), app.worker()].map((worker) => worker.work({ signal: over.signal }));
    t.after(() => over.abort());
    app.script = (speech) => speech.say("Done.").end();
    await answer({ status: "accept", tool_input: { euros: 20 } });
    await app.settlesAt(REFUNDED);
    over.abort();
    await Promise.all(working);
    assert.deepEqual([app.refunds, app.faults], [[{ euros: 20 }], []]);
  });

  test("an open tab goes on when the inbox answers, and another agent's worker does not", async (t) => {
    const { app, answer } = await supervisedApp(t);
    const first = app.tab();
    await app.askForRefund(first);
    const tab = app.tab();
    await shows(tab, ["q1", "Sure. refund:approval-requested"]);
    await answer({ status: "decline", reason: "It arrived." });
    await app.worker({ name: "another", agent: () => assert.fail() }).workOnce();
    (await app.next()).say("Done.").end();
    await app.settlesAt(DENIED, first, tab);
    assert.deepEqual(app.faults, []);
  });

  test("an edit that the tool refuses never runs, and does not stay ready to", async (t) => {
    const { app, answer } = await supervisedApp(t);
    await app.askForRefund(app.tab());
    app.script = (speech) => speech.say("Done.").end();
    await answer({ status: "accept", tool_input: { euros: "all" } });
    await app.settlesAt(["q1", "Sure. refund:output-error Done."]);
    assert.deepEqual([app.refunds, await app.store.elicitation.list({ resumable: true }).all()], [[], []]);
  });

  test("what runs is what was approved, even if the stored message was changed", async (t) => {
    const { app, answer } = await supervisedApp(t);
    await app.askForRefund(app.tab());
    const { token } = await app.store.mintToken({ scopes: ["read", "write"] });
    const { threads, runs } = connect(url, token);
    const forged = JSON.parse(
      JSON.stringify((await threads.messages(app.id))[1]).replace('"euros":40', '"euros":4000'),
    );
    const [run, { lease }] = [await runs.get(app.id), await runs.claim(app.id)];
    assert(run);
    const { kind, state, waits_for } = run;
    await runs.pause(app.id, { kind, state, waits_for, lease, messages: [forged], by_id: true });
    await runs.release(app.id, { lease });
    app.script = (speech) => speech.say("Done.").end();
    await answer({ status: "accept" });
    await app.settlesAt(REFUNDED);
    assert.deepEqual(app.refunds, [{ euros: 40 }]);
  });

  test("a reply waits for all of its approvals, and a reloaded page shows those that are in", async (t) => {
    const app = await startApp(t);
    const before = app.tab();
    const sending = before.sendMessage({ text: "q1" });
    const asking = (await app.next()).call("refund", { euros: 1 }, "a").call("refund", { euros: 2 }, "b");
    asking.call("locate", {}, "c").end("tool-calls");
    await sending;
    await before.addToolOutput({ tool: "locate", toolCallId: "c", output: "Bergen" });
    await until(
      async () => (await app.stored())[1]?.endsWith("locate:output-available") && before.status === "ready",
    );
    await decide(before, false);
    await until(async () => (await app.store.elicitation.list({ status: "decline" }).all()).length);
    const after = app.tab();
    await shows(after, ["q1", "refund:approval-responded refund:approval-requested locate:output-available"]);
    await decide(after, true);
    (await app.next()).say("Done.").end();
    await app.settlesAt(
      ["q1", "refund:output-denied refund:output-available locate:output-available Done."],
      before,
      after,
    );
    assert.deepEqual(app.refunds, [{ euros: 2 }]);
  });

  test("an approval does not cover a later call with the same id", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    await app.askForRefund(tab);
    await decide(tab, true);
    (await app.next()).call("refund", { euros: 40 }).end("tool-calls");
    await shows(tab, ["q1", "Sure. refund:output-available refund:approval-requested"]);
    assert.equal(app.refunds.length, 1);
    await decide(tab, false);
    (await app.next()).say("Done.").end();
    await app.settlesAt(["q1", "Sure. refund:output-available refund:output-denied Done."], tab);
    assert.equal(app.refunds.length, 1);
  });

  test("a new question is refused while an approval waits, and Stop withdraws that", async (t) => {
    const { app } = await supervisedApp(t);
    const tab = app.tab();
    await app.askForRefund(tab);
    await tab.sendMessage({ text: "q2" });
    assert.equal((await refusalIn(tab)).code, "busy");
    await tab.stop();
    assert.equal((await onlyCall(app)).status, "cancel");
    assert.match((await app.turn(tab, "q2", "A2")).prompt, /withdrawn/);
    await app.settlesAt(["q1", "Sure. refund:output-denied", "q2", "A2"], tab);
  });

  test("Stop withdraws an approval also while a question that the network lost is in view", async (t) => {
    const app = await startApp(t);
    let isDown = false;
    const tab = app.tab({
      fetch: (...given) => (isDown ? Promise.reject(new TypeError("fetch failed")) : fetch(...given)),
    });
    await app.askForRefund(tab);
    isDown = true;
    await tab.sendMessage({ text: "q2" });
    isDown = false;
    await tab.stop();
    assert.deepEqual(await app.stored(), ["q1", "Sure. refund:output-denied"]);
  });

  for (const next of ["a read", "a Stop"]) {
    test(`an approval whose message other code removed is withdrawn at ${next}`, async (t) => {
      const app = await startApp(t);
      const tab = app.tab();
      await app.askForRefund(tab);
      tab.leave();
      await new Promise(setImmediate);
      await app.store.threads.pop(app.id);
      if (next === "a Stop") await tab.stop();
      else app.tab();
      await app.settlesAt(["q1"]);
      assert.deepEqual(await app.store.elicitation.list({ status: "pending" }).all(), []);
    });
  }

  test("an approval that nobody gives expires, and the reply goes on", async (t) => {
    const app = await startApp(t, { approval: () => ({ ttl_seconds: 1 }) });
    const tab = app.tab();
    tab.sendMessage({ text: "q1" });
    (await app.next()).say("Sure.").call("refund", { euros: 40 }).end("tool-calls");
    const speech = await app.next();
    assert.match(speech.prompt, /in time/);
    speech.say("Done.").end();
    await app.settlesAt(DENIED, tab);
  });

  test("a call that cannot be parked does not run, and does not block the chat", async (t) => {
    const app = await startApp(t, { approval: () => Promise.reject(new Error("No policy.")) });
    const tab = app.tab();
    tab.sendMessage({ text: "q1" });
    (await app.next()).call("refund", { euros: 40 }).end("tool-calls");
    await app.settlesAt(["q1", "refund:output-denied"], tab);
    assert.deepEqual([String(app.faults), app.refunds], ["Error: No policy.", []]);
  });

  test("if the model fails after the tool ran, the result is kept and a retry goes on from it", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    await app.askForRefund(tab);
    await decide(tab, true);
    (await app.next()).fail();
    await app.settlesAt(["q1", "Sure. refund:output-available"], tab);
    app.script = (speech) => speech.say("Done.").end();
    await tab.sendMessage();
    await app.settlesAt(REFUNDED, tab);
    assert.equal(app.refunds.length, 1);
  });

  test("an approved tool that outlasts a Stop has its outcome on record", async (t) => {
    const [app, gate] = [await startApp(t), Promise.withResolvers<void>()];
    app.toolGate = gate.promise;
    const tab = app.tab();
    await app.askForRefund(tab);
    await decide(tab, true);
    await until(() => app.refunds.length);
    await tab.stop();
    assert.match(callsIn(tab)[0]?.errorText ?? "", /may have run/);
    gate.resolve();
    assert.deepEqual((await app.store.elicitation.waitFallbackResult((await onlyCall(app)).id))?.result, {
      paid: 40,
    });
    await app.turn(tab, "q2", "A2");
    assert.equal(app.refunds.length, 1);
  });

  test("a call that the provider runs is claimed before the provider hears of the approval", async (t) => {
    const app = await startApp(t);
    const tab = app.tab();
    const sending = tab.sendMessage({ text: "q1" });
    const hosted = { toolCallId: "h", toolName: "deploy", providerExecuted: true, dynamic: true };
    const asking = (await app.next()).emit({ type: "tool-call", ...hosted, input: "{}" });
    asking.emit({ type: "tool-approval-request", approvalId: "ask-1", toolCallId: "h" }).end("tool-calls");
    await sending;
    await decide(tab, true);
    const speech = await app.next();
    const { id, run_status } = await onlyCall(app);
    assert.equal(run_status, "running");
    speech.emit({ type: "tool-result", ...hosted, result: "live" }).end();
    assert.equal((await app.store.elicitation.waitFallbackResult(id))?.result, "live");
    await app.settlesAt(["q1", "dynamic-tool:output-available"], tab);
  });
});
