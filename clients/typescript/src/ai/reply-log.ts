// A reply in the making: the SDK's chunks in a stream, one to a line. What is in it when it closes is the reply.
// It is text and not a JSON stream, so that a chunk can be larger than one append.
import type { UIMessageChunk } from "ai";
import { ignoring, NotFound, StreamClosed } from "../errors.ts";
import type { StreamWriter } from "../stream-writer.ts";
import type { Place } from "./options.ts";

const CONTENT_TYPE = "application/x-ndjson";
// A log is deleted once its reply is saved. This is how long the text of a dead writer waits for that.
const TTL_SECONDS = 30 * 24 * 3600;

export const STOPPED: UIMessageChunk = { type: "abort" };
export const INTERRUPTED: UIMessageChunk = { type: "error", errorText: "This reply was interrupted." };

export function openLog({ store }: Place, name: string): Promise<StreamWriter> {
  return store.streams.writer(name, { content_type: CONTENT_TYPE, ttl_seconds: TTL_SECONDS });
}

export function lineOf(chunk: UIMessageChunk): string {
  return `${JSON.stringify(chunk)}\n`;
}

/** Ends the log from outside, unless it has ended. Its writer can add nothing after that. */
export async function cutLog({ store }: Place, name: string, last: UIMessageChunk): Promise<void> {
  // The writer may be in mid-line.
  const cut = { content_type: CONTENT_TYPE, close: true };
  await store.streams.append(name, `\n${lineOf(last)}`, cut).catch(ignoring(StreamClosed, NotFound));
}

export async function deleteLog({ store }: Place, name: string): Promise<void> {
  await store.streams.delete(name).catch(ignoring(NotFound));
}

/** The log's chunks from its start, as they come, until it is closed or gone. */
export async function* followLog(
  { store }: Place,
  name: string,
  signal?: AbortSignal,
): AsyncGenerator<UIMessageChunk> {
  const decoder = new TextDecoder();
  let rest = "";
  try {
    for await (const { bytes } of store.streams.follow(name, { signal, timeout: Number.POSITIVE_INFINITY })) {
      const lines = (rest + decoder.decode(bytes, { stream: true })).split("\n");
      rest = lines.pop() ?? "";
      for (const chunk of lines.flatMap(parse)) {
        yield chunk;
        // A Stop or a rescue that came after the last chunk changes nothing.
        if (chunk.type === "finish") return;
      }
    }
  } catch (error) {
    ignoring(NotFound)(error);
  }
}

function parse(line: string): UIMessageChunk[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return []; // The line was cut.
  }
}
