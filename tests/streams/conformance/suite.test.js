// The Durable Streams protocol's own suite.
import { runConformanceTests } from "@durable-streams/server-conformance-tests";

const { VENDOSTORE_URL: baseUrl, VENDOSTORE_KEY: key } = process.env;

// The suite has no option for credentials.
const plainFetch = globalThis.fetch;
globalThis.fetch = (url, options = {}) => {
  if (new URL(url).origin !== baseUrl) throw new Error(`${url} is not the server under test.`);
  const headers = new Headers(options.headers);
  headers.set("Authorization", `Bearer ${key}`);
  return plainFetch(url, { ...options, headers });
};

runConformanceTests({ baseUrl, subscriptions: false });
