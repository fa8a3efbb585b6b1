// The example, as a user runs it, in Chromium. SCREENSHOTS names a folder to keep pictures in.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { chromium, type Page } from "playwright-core";
import { service, serviceKey, until } from "./support.ts";

const executablePath = spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout.trim();
const skip = !executablePath && "Chromium is not installed.";

async function send(page: Page, text: string) {
  await page.getByLabel("Message").fill(text);
  await page.getByRole("button", { name: "Send" }).click();
}

async function photograph(page: Page, name: string) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

test("in a browser, a reply survives a reload, a second tab follows, and approvals work", {
  skip,
}, async (t) => {
  const env = { ...process.env, VENDOSTORE_KEY: serviceKey, PORT: "0", AI_GATEWAY_API_KEY: "" };
  const server = spawn(process.execPath, ["example/server.ts"], { env });
  t.after(() => server.kill());
  let printed = "";
  for (const output of [server.stdout, server.stderr]) output.on("data", (data) => (printed += data));
  await once(server.stdout, "data");
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const context = await browser.newContext({ viewport: { width: 760, height: 640 } });
  const faults: unknown[] = [];
  context.on("weberror", (fault) => faults.push(fault.error()));
  const page = await context.newPage();
  await page.goto(printed.match(/http\S+/)?.[0] ?? printed);

  await send(page, "Where is my parcel?");
  await page.getByText("Your parcel").waitFor();
  // The reply is not in the thread yet, so only its stream can bring it back.
  const resumed = page.waitForResponse(/resume/);
  await page.reload();
  assert.equal((await resumed).status(), 200);
  await page.getByText("Your parcel").waitFor();
  await photograph(page, "reloaded");
  await send(page, "refund 40");

  const second = await context.newPage();
  await second.goto(page.url());
  await second.getByRole("button", { name: "Approve" }).click();
  await page.getByText("The money is on its way.").waitFor();
  await send(page, "refund 400");
  await second.getByText("waiting for supervisors").waitFor();
  await photograph(second, "waiting");

  const { elicitation } = service.asSubject("supervisors");
  const asked = await until(async () =>
    (await elicitation.list({ assigned: true, status: "pending" }).all()).at(-1),
  );
  await elicitation.publishResult(asked.id, { owner: asked.subject, status: "decline" });
  for (const each of [page, second]) {
    await each.getByText("I refunded nothing.").waitFor();
    const shown = (await each.locator("article").allInnerTexts()).map((text) => text.replace(/\s+/g, " "));
    assert.equal(shown.length, 6);
    assert.match(
      shown.join("|"),
      /^Where is my parcel\?\|Your parcel left .* That is all\.\|refund 40\|.*\|refund 400\|/,
    );
    assert.equal(shown[1]?.match(/Your parcel/g)?.length, 1);
  }
  assert.deepEqual(
    [printed.trim().split("\n").slice(1), faults],
    [['Refunded 40 EUR for order "1042".'], []],
  );
});
