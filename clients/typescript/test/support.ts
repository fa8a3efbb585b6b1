// The tests run against the real server that `make test-js` starts.
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { type ConnectOptions, connect } from "vendostore";

export const { VENDOSTORE_URL: url, VENDOSTORE_SERVICE_KEY: serviceKey } = process.env;
export const service = connect(url, serviceKey);
export const newId = () => crypto.randomUUID();

/** The store of a subject that no other test has. */
export function newStore(options: ConnectOptions = {}) {
  return connect(url, serviceKey, { subject: `zoë/${newId()}`, ...options });
}

/** Waits for `condition` to give something, and gives that. */
export async function until<T>(condition: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (let waited = 0, step = 5; waited < 30_000; waited += step, step = Math.min(step * 1.5, 200)) {
    const found = await condition();
    if (found) return found;
    await pause(step);
  }
  throw new Error(`This never came true: ${condition}`);
}

/** Serves on a free port until the test ends, and gives the URL. */
export async function listen(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A fetch whose next `lose.count` writes reach the server, and then lose their replies. */
export function lossy() {
  const lose = { count: 0, sent: 0, meanwhile: async (): Promise<unknown> => null };
  const lossyFetch: typeof fetch = async (target, init) => {
    const response = await fetch(target, init);
    if (init?.method === "GET") return response;
    lose.sent++;
    if (lose.count-- <= 0) return response;
    await lose.meanwhile();
    throw new TypeError("fetch failed");
  };
  return { lose, fetch: lossyFetch };
}
