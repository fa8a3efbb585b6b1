// Threads are saved by the recipe of release 0.1.0, from git's history, and then opened by the package.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, streamText } from "ai";
import { transformSync } from "esbuild";
import { type App, decide, shows, startApp, type Tab } from "./chats.ts";
import { serviceKey, until } from "./support.ts";

process.env.VENDOSTORE_KEY = serviceKey;
const source = execFileSync("git", ["show", "7d89eed:examples/vercel_ai_chat.ts"], { encoding: "utf8" });
const { code } = transformSync(source.replace("'ai'", JSON.stringify(import.meta.resolve("ai"))), {
  loader: "ts",
});
const recipe = await import(`data:text/javascript,${encodeURIComponent(code)}`);

function recipeTab(app: App, abortSignal?: AbortSignal) {
  const generate = (messages: []) => streamText({ ...app.agent, messages, abortSignal, onError() {} });
  const fetch = (_: unknown, init?: RequestInit) =>
    recipe.respond(app.user, new Request(app.api, init), generate);
  return new Chat({ id: app.id, transport: new DefaultChatTransport({ fetch }) as never }) as Tab;
}

test("a thread with a finished refund and a failed reply opens whole, and goes on", async (t) => {
  const app = await startApp(t);
  const old = recipeTab(app);
  await app.askForRefund(old);
  await decide(old, true);
  await Promise.all([old.sendMessage(), app.next().then((speech) => speech.say("Done.").end())]);
  await Promise.all([old.sendMessage({ text: "q2" }), app.next().then((speech) => speech.fail())]);
  await until(async () => (await app.stored()).length === 4);

  const tab = app.tab();
  const saved = ["q1", "Sure. refund:output-available Done.", "q2", ""];
  await shows(tab, saved);
  assert.deepEqual(tab.messages, await recipe.loadChat(app.user, app.id));
  assert.match((await app.turn(tab, "q3", "A3")).prompt, /q1.*"paid":40.*q2.*q3/);
  await app.settlesAt([...saved, "q3", "A3"], tab);
  assert.equal(app.refunds.length, 1);
});

test("a thread that was left waiting for an approval can be approved, once", async (t) => {
  const app = await startApp(t);
  await app.askForRefund(recipeTab(app));
  const tabs = [app.tab(), app.tab()];
  for (const tab of tabs) await shows(tab, ["q1", "Sure. refund:approval-requested"]);
  app.script = (speech) => speech.say("Done.").end();
  await Promise.all(tabs.map((tab) => decide(tab, true)));
  await app.settlesAt(["q1", "Sure. refund:output-available Done."], ...tabs);
  assert.deepEqual([app.refunds, app.faults], [[{ euros: 40 }], []]);
});

test("a thread that a stopped tool had broken goes on", async (t) => {
  const [app, stop, gate] = [await startApp(t), new AbortController(), Promise.withResolvers<void>()];
  app.toolGate = gate.promise;
  const old = recipeTab(app, stop.signal);
  old.sendMessage({ text: "q1" });
  (await app.next()).call("track", {}).end("tool-calls");
  await shows(old, ["q1", "track:input-available"]);
  stop.abort();
  gate.resolve();
  await until(async () => (await app.stored()).length === 2);
  const tab = app.tab();
  await app.turn(tab, "q2", "A2");
  await app.settlesAt(["q1", "track:input-available", "q2", "A2"], tab);
});
