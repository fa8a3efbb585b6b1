// The protocol's official client, used as docs/streams.md shows.
import { DurableStream, IdempotentProducer, stream } from "@durable-streams/client";
import { expect, test } from "vitest";

const headers = { Authorization: `Bearer ${process.env.VENDOSTORE_KEY}` };
const newUrl = () => `${process.env.VENDOSTORE_URL}/v1/stream/chat-1/${crypto.randomUUID()}`;
const items = Array.from({ length: 200 }, (_, n) => ({ n, text: "注文 😀\n" }));

test.each(["sse", "long-poll"])("a producer's items reach a %s reader once, in order", async (live) => {
  const url = newUrl();
  const handle = await DurableStream.create({ url, headers, contentType: "application/json", ttlSeconds: 60 });
  const reading = Array.fromAsync((await stream({ url, headers, live })).jsonStream());

  const errors = [];
  // Small batches, so that several are in flight at once.
  const producer = new IdempotentProducer(handle, "writer", { maxBatchBytes: 200, onError: (e) => errors.push(e) });
  for (const item of items) producer.append(JSON.stringify(item));
  await producer.flush();
  await producer.close();

  expect(errors).toEqual([]);
  expect(await reading).toEqual(items);
});

test("a reader resumes from its offset", async () => {
  const url = newUrl();
  const handle = await DurableStream.create({ url, headers, contentType: "text/plain" });
  await handle.append("seen");
  const first = await stream({ url, headers, live: false });
  expect(await first.text()).toBe("seen");

  await handle.append(" and missed");
  const second = await stream({ url, headers, offset: first.offset, live: false });
  expect(await second.text()).toBe(" and missed");
});

test("a character that two appends share, and leading spaces, survive server-sent events", async () => {
  const url = newUrl();
  const handle = await DurableStream.create({ url, headers, contentType: "text/plain" });
  const reading = Array.fromAsync((await stream({ url, headers, live: "sse" })).textStream());

  const text = " a 😀\n  b";
  for (const byte of new TextEncoder().encode(text)) await handle.append(Uint8Array.of(byte));
  await handle.close();
  expect((await reading).join("")).toBe(text);
});

test("without the key there is no reading", async () => {
  const url = newUrl();
  await DurableStream.create({ url, headers });
  await expect(stream({ url, live: false })).rejects.toMatchObject({ status: 401 });
});
