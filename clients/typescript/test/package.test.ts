import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { url } from "./support.ts";

test("the packed package installs alone, and the manual's examples compile and run with it", async (t) => {
  const app = mkdtempSync(join(tmpdir(), "vendostore-app-"));
  t.after(() => rmSync(app, { recursive: true }));
  const run = (command: string, ...more: string[]) =>
    execFileSync(command, more, { cwd: app, encoding: "utf8" });
  // Other tests are reading dist/, so it is not built again.
  const tarball = run("npm", "pack", "--ignore-scripts", "--silent", resolve(".")).trim();
  writeFileSync(join(app, "package.json"), '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${tarball}`);
  assert.deepEqual(readdirSync(join(app, "node_modules")), [".package-lock.json", "vendostore"]);

  const types = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
  const compile = (file: string, ...more: string[]) =>
    run(
      resolve("node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--module",
      "nodenext",
      ...types,
      ...more,
      file,
    );
  const manual = readFileSync("../../docs/typescript.md", "utf8");
  assert(manual.includes(tarball));
  writeFileSync(join(app, "app.ts"), samplesIn(manual));
  compile("app.ts");
  assert.match(run(process.execPath, "app.ts"), /Where is it\?.*The thread ends at 0.*tomorrow/s);

  for (const peer of ["ai", "@ai-sdk", "@types", "react"])
    symlinkSync(resolve("node_modules", peer), join(app, "node_modules", peer));
  const leftToTheReader = `
    declare const signedInUser: (request: Request) => Promise<string | null>;
    declare const refund: import("ai").Tool<{ euros: number }, string>;
    declare const View: (props: object) => null;`;
  writeFileSync(
    join(app, "chat.tsx"),
    samplesIn(readFileSync("../../docs/adapters/vercel-ai.md", "utf8")) + leftToTheReader,
  );
  compile("chat.tsx", "--jsx", "react-jsx", "--skipLibCheck");
  assert.match(
    run(process.execPath, "--print", 'Object.keys(require("vendostore/ai"))'),
    /createChat.*storedChat/s,
  );
});

function samplesIn(page: string): string {
  return Array.from(page.matchAll(/```tsx?\n(.*?)```/gs), (each) => each[1]).join("");
}

test("the package has the server's version", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  assert.equal((await (await fetch(`${url}/openapi.json`)).json()).info.version, version);
});
