// Serves the page and the chat's route, to this machine only.
import { readFileSync } from "node:fs";
import { serve } from "@hono/node-server";
import { buildSync } from "esbuild";
import { chat } from "./chat.ts";

const page = readFileSync(`${import.meta.dirname}/index.html`, "utf8");
const script = buildSync({ entryPoints: [`${import.meta.dirname}/page.tsx`], bundle: true, write: false })
  .outputFiles[0]?.text;

function route(request: Request) {
  const { pathname } = new URL(request.url);
  if (pathname === "/api/chat") return chat.handler(request);
  const [body, type] = pathname === "/page.js" ? [script, "text/javascript"] : [page, "text/html"];
  return new Response(body, { headers: { "Content-Type": `${type}; charset=utf-8` } });
}

serve({ fetch: route, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }, ({ port }) =>
  console.log(`The chat is at http://127.0.0.1:${port}/`),
);
chat.work();
