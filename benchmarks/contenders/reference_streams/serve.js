// The Durable Streams reference server, on files. It syncs each append to disk before it answers.
import { parseArgs } from "node:util";
import { DurableStreamTestServer } from "@durable-streams/server";

const { values } = parseArgs({ options: { port: { type: "string" }, data: { type: "string" } } });
const url = await new DurableStreamTestServer({ port: Number(values.port), dataDir: values.data }).start();
// Every path is a stream here, and the benchmark waits for this one to answer.
await fetch(`${url}/readyz`, { method: "PUT" });
