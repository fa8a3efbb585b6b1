import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, type TestContext, test } from "node:test";
import { connect } from "vendostore";
import { callsIn, decide, lines, shows, startApp } from "./chats.ts";
import { serviceKey, until, url } from "./support.ts";

const DOOMED_WORKER = `
  import { serve } from "@hono/node-server";
  import { App } from "./test/chats.ts";
  const app = new App({ after() {} }, { name: process.argv[1] });
  app.script = (speech) => speech.say("Half");
  serve({ fetch: app.worker().handler, hostname: "127.0.0.1", port: 0 }, ({ port }) => console.log(port + ""));
`;

async function doomedWorker(t: TestContext, name: string) {
  const child = spawn(process.execPath, ["--input-type=module", "--eval", DOOMED_WORKER, name]);
  const kill = () => child.kill("SIGKILL");
  t.after(kill);
  const [port] = await once(child.stdout, "data");
  return { api: `http://127.0.0.1:${Number(port)}/api/chat`, kill };
}

describe("a worker that is killed", { concurrency: true }, () => {
  test("leaves a reply that a reader closes, with its text", async (t) => {
    const app = await startApp(t);
    const { api, kill } = await doomedWorker(t, app.name);
    app.tab({ api }).sendMessage({ text: "q1" });
    const reader = app.tab();
    await shows(reader, ["q1", "Half"]);
    kill();
    await app.settlesAt(["q1", "Half"], reader);
    assert.equal(reader.error?.message, "This reply was interrupted.");
    await app.turn(reader, "q2", "A2");
  });

  test("during Regenerate leaves the old answer, and another worker frees the chat", async (t) => {
    const app = await startApp(t);
    const { api, kill } = await doomedWorker(t, app.name);
    const first = app.tab();
    await app.turn(first, "q1", "old");
    first.leave();
    const tab = app.tab({ api });
    await shows(tab, ["q1", "old"]);
    tab.regenerate();
    await shows(tab, ["q1", "Half"]);
    kill();
    await until(() =>
      app
        .worker()
        .workOnce()
        .then(async () => !(await app.store.runs.get(app.id))),
    );
    assert.deepEqual(await app.stored(), ["q1", "old"]);
  });
});

/** A frozen worker is worse than a dead one: it wakes up and carries on. Gives false if it has no such step. */
async function freezeAt(t: TestContext, step: number): Promise<boolean> {
  const [app, frozen, thaw] = [
    await startApp(t),
    Promise.withResolvers<void>(),
    Promise.withResolvers<void>(),
  ];
  t.after(() => thaw.resolve());
  let [writes, lease] = [0, "none"];
  const freezing: typeof fetch = async (target, init) => {
    const isWrite = !["GET", "HEAD"].includes(init?.method ?? "") && !String(target).endsWith("/run/claim");
    if (writes < step && isWrite && ++writes === step) frozen.resolve();
    if (writes >= step) await thaw.promise;
    const response = await fetch(target, init);
    if (String(target).includes("/run") && response.status === 200)
      lease = (await response.clone().json()).lease ?? lease;
    return response;
  };
  const work: Promise<unknown>[] = [];
  const api = await app.serve({
    store: connect(url, serviceKey, { fetch: freezing }),
    waitUntil: (each) => work.push(each),
  });
  app.script = (speech) => {
    if (speech.request.prompt.length === 1) speech.call("refund", { euros: 40 }).end("tool-calls");
    else speech.say("Done.").end();
  };
  const isAsked = (tab: typeof first) =>
    tab.status === "ready" && callsIn(tab)[0]?.state === "approval-requested";
  const first = app.tab({ api });
  const flow = first.sendMessage({ text: "q1" }).then(async () => {
    if (writes < step && isAsked(first)) await decide(first, true);
    await until(() => writes >= step || lines(first.messages)[1]?.endsWith("Done."));
  });
  await Promise.race([frozen.promise, flow]);
  first.leave();
  if (writes < step) return false;

  const second = app.tab();
  await until(async () => {
    // In place of waiting for the lease to lapse, as the tests above do.
    await app.store.runs.release(app.id, { lease });
    if (isAsked(second)) await decide(second, true);
    return !(await app.store.runs.get(app.id));
  });
  const [before, refunds] = [await app.stored(), app.refunds.length];
  await shows(second, before);
  const call = callsIn(second)[0];
  assert(refunds <= 1);
  if (call?.state === "output-available") assert.equal(refunds, 1);
  else if (refunds) assert.match(call?.errorText ?? "", /may have run/);

  if (!before.length) return true; // The question never arrived, so the frozen worker may still take it.
  await second.sendMessage({ text: "q2" });
  thaw.resolve();
  await Promise.all(work);
  await app.settlesAt([...before, "q2", "Done."]);
  // A call that was claimed before the freeze may run late, as the thread says.
  assert(app.refunds.length <= (call?.state === "output-denied" || !call ? 0 : 1));
  assert.deepEqual(await app.store.elicitation.list({ resumable: true }).all(), []);
  assert.deepEqual(await app.store.elicitation.list({ status: "pending" }).all(), []);
  return true;
}

test("whichever write a worker freezes at, a refund runs at most once, and the chat goes on", {
  concurrency: true,
}, async (t) => {
  let steps = 0;
  const lane = async () => {
    for (let wasReached = true; wasReached; ) {
      const step = ++steps;
      wasReached = false;
      await t.test(`write ${step}`, async (t) => {
        wasReached = await freezeAt(t, step);
      });
    }
  };
  await Promise.all([lane(), lane(), lane()]);
  assert(steps > 15);
});
