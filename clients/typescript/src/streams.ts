// Streams over the Durable Streams protocol. A reader long-polls, which every host serves.
import { errorOf, invalid, isAbsence } from "./errors.ts";
import { type CallOptions, encodeJson, HOLD_SECONDS, queryOf, Remote, type WaitOptions } from "./routes.ts";
import { StreamWriter } from "./stream-writer.ts";
import { countdown, patiently, timedOut } from "./time.ts";
import { type Exchange, encodeName, type Reply } from "./transport.ts";

const JSON_TYPE = "application/json";
const START = "-1";

export interface Stream {
  name: string;
  content_type: string;
  /** The stream's end. */
  offset: string;
  closed: boolean;
  ttl_seconds: number | null;
  expires_at: string | null;
}

export interface StreamSettings {
  /** application/json unless given. */
  content_type?: string;
  /** It expires after this long with no read or write. */
  ttl_seconds?: number;
  expires_at?: string | Date;
}

export interface Append {
  content_type?: string;
  close?: boolean;
  /** With this, sending the append again changes nothing. */
  producer?: { id: string; epoch: number; seq: number };
  /** The append is refused unless this sorts after every earlier one's. */
  seq?: string;
}

/** What one read gave. Read on from its `offset`. */
export class Chunk {
  readonly bytes: Uint8Array;
  readonly offset: string;
  readonly up_to_date: boolean;
  readonly closed: boolean;

  constructor({ headers, bytes }: Reply) {
    const isEmptyList = isJson(headers.get("Content-Type") ?? "") && bytes.length === "[]".length;
    this.bytes = isEmptyList ? new Uint8Array() : bytes;
    this.offset = headers.get("Stream-Next-Offset") ?? "";
    this.up_to_date = headers.has("Stream-Up-To-Date");
    this.closed = headers.has("Stream-Closed");
  }

  text(): string {
    return new TextDecoder().decode(this.bytes);
  }

  /** The items of a JSON stream. */
  items<Item = unknown>(): Item[] {
    return JSON.parse(this.text() || "[]");
  }
}

/** One subject's streams. A name may hold "/", as in "chat-1/reply-7". */
export class Streams extends Remote {
  /** Makes an empty stream, or finds the open one that has these settings. Any other is `AlreadyExists`. */
  async create(name: string, settings: StreamSettings = {}, options?: CallOptions): Promise<Stream> {
    const { content_type = JSON_TYPE, ttl_seconds, expires_at } = settings;
    const headers = {
      "Content-Type": content_type,
      "Stream-TTL": ttl_seconds?.toString(),
      "Stream-Expires-At": expires_at instanceof Date ? expires_at.toISOString() : expires_at,
    };
    return streamOf(name, await this.#send("PUT", name, { headers, ...options }));
  }

  /** The stream's settings and its end. This does not count as a read for its TTL. */
  async get(name: string, options?: CallOptions): Promise<Stream | null> {
    while (true) {
      const reply = await this.#send("HEAD", name, { ...options });
      if (reply.status < 400) return streamOf(name, reply);
      // The refusal of a HEAD has no body to say why.
      try {
        await this.read(name, { offset: "now" }, options);
      } catch (error) {
        if (isAbsence(error)) return null;
        throw error;
      }
      if (reply.status !== 404) throw errorOf(reply.status, reply.headers, "");
    }
  }

  /** A page of what follows `offset`, at once. "now" gives no data, and the offset of the end. */
  async read(
    name: string,
    { offset = START }: { offset?: string } = {},
    options?: CallOptions,
  ): Promise<Chunk> {
    return new Chunk(await this.#send("GET", name, { ...options }, { offset }));
  }

  /**
   * Commits `data` at the stream's end, and gives the end's offset. A list is JSON items, a string is
   * text/plain and bytes are application/octet-stream, unless `content_type` says otherwise.
   */
  async append(
    name: string,
    data: readonly unknown[] | string | Uint8Array,
    { content_type, close, producer, seq }: Append = {},
    options?: CallOptions,
  ): Promise<string> {
    const [body, usualType] = encode(data);
    const headers = {
      "Content-Type": content_type ?? usualType,
      "Stream-Closed": close ? "true" : undefined,
      "Stream-Seq": seq,
      "Producer-Id": producer?.id,
      "Producer-Epoch": producer?.epoch.toString(),
      "Producer-Seq": producer?.seq.toString(),
    };
    const repeatable = Boolean(producer) || !(body.length || seq);
    return new Chunk(await this.#send("POST", name, { headers, body, repeatable, ...options })).offset;
  }

  /** Ends the stream for good, and gives its last offset. It stays readable. */
  close(name: string, options?: CallOptions): Promise<string> {
    return this.append(name, "", { close: true }, options);
  }

  /** Removes the stream, or throws `NotFound`. Its readers get `NotFound` too. */
  async delete(name: string, options?: CallOptions): Promise<void> {
    await this.#send("DELETE", name, { repeatable: false, ...options });
  }

  /** Creates the stream, and gives a writer that batches. Only the first one writes, if they are `exclusive`. */
  async writer(
    name: string,
    { exclusive = true, ...settings }: StreamSettings & { exclusive?: boolean } = {},
  ): Promise<StreamWriter> {
    const { content_type } = await this.create(name, settings);
    const send = (data: Uint8Array, append: Append) => this.append(name, data, { ...append, content_type });
    return new StreamWriter(send, isJson(content_type), exclusive);
  }

  /**
   * Each chunk after `offset`, as it arrives, until the stream is closed. It resumes after an outage.
   * Throws a `TimeoutError` if nothing arrives for `timeout` seconds (300), as when the writer has died.
   */
  async *follow(
    name: string,
    { offset = START, timeout = 300, signal }: WaitOptions & { offset?: string } = {},
  ): AsyncGenerator<Chunk> {
    let left = countdown(timeout);
    while (true) {
      const poll = () => {
        // "now" is turned into an offset first: a poll from it that broke off would lose what came meanwhile.
        const holds = offset === "now" ? 0 : Math.min(left(), HOLD_SECONDS);
        return this.#send(
          "GET",
          name,
          { holds, signal },
          { offset, live: "long-poll", timeout: holds.toFixed(3) },
        );
      };
      const chunk = new Chunk(await patiently(poll, left, signal));
      offset = chunk.offset;
      if (chunk.bytes.length) {
        yield chunk;
        left = countdown(timeout);
      } else if (!chunk.closed && !left()) {
        throw timedOut(`The stream is still open, but nothing came for ${timeout} seconds.`);
      }
      if (chunk.closed) return;
    }
  }

  async #send(method: string, name: string, more: Partial<Exchange>, query: object = {}): Promise<Reply> {
    const parts = encodeName(name, "name").split("%2F");
    if (parts.some((part) => ["", ".", ".."].includes(part))) {
      throw invalid("name", 'must not have an empty part, "." or ".." between its slashes');
    }
    const target = `/stream/${parts.join("/")}${queryOf(Object.entries(query))}`;
    const reply = await this.http.transport.send({ repeatable: true, ...more, method, target });
    if (method !== "DELETE" && reply.status < 400 && !reply.headers.has("Stream-Next-Offset")) {
      throw errorOf(reply.status, reply.headers, "");
    }
    return reply;
  }
}

function isJson(contentType: string): boolean {
  return contentType.split(";")[0]?.trim().toLowerCase() === JSON_TYPE;
}

function encode(data: unknown): [string | Uint8Array<ArrayBuffer>, string] {
  if (Array.isArray(data)) return [data.length ? encodeJson(data) : "", JSON_TYPE];
  if (typeof data === "string") return [data, "text/plain"];
  if (data instanceof Uint8Array) return [new Uint8Array(data), "application/octet-stream"];
  throw invalid("data", "must be a list of JSON items, a string or bytes");
}

function streamOf(name: string, reply: Reply): Stream {
  const { offset, closed } = new Chunk(reply);
  const ttl = reply.headers.get("Stream-TTL");
  return {
    name,
    content_type: reply.headers.get("Content-Type") ?? "",
    offset,
    closed,
    ttl_seconds: ttl === null ? null : Number(ttl),
    expires_at: reply.headers.get("Stream-Expires-At"),
  };
}
