// A writer that takes a token at a time, and appends them in batches, each exactly once.
import { AlreadyExists, Invalid, invalid, SeqConflict, StreamClosed } from "./errors.ts";
import { encodeJson } from "./routes.ts";
import type { Append } from "./streams.ts";
import { countdown, patiently, sleep } from "./time.ts";
import { mintId } from "./transport.ts";

// The first token goes out at once. Those that follow gather for this long.
const GATHER_SECONDS = 0.02;
const BATCH_BYTES = 64 * 1024;
// With more than this unsent, `write` waits.
const BACKLOG_BYTES = 1024 * 1024;
const OUTAGE_SECONDS = 60;

type Send = (data: Uint8Array, append: Append) => Promise<unknown>;

export class StreamWriter {
  readonly #send: Send;
  readonly #isJson: boolean;
  readonly #isExclusive: boolean;
  readonly #producer = { id: mintId(), epoch: 0, seq: 0 };
  readonly #unsent: Uint8Array<ArrayBuffer>[] = [];
  #unsentBytes = 0;
  #sending: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #error: unknown;

  constructor(send: Send, isJson: boolean, isExclusive: boolean) {
    this.#send = send;
    this.#isJson = isJson;
    this.#isExclusive = isExclusive;
  }

  /** Queues a JSON item or, for another kind of stream, a string or bytes. Throws if an earlier batch failed. */
  async write(value: unknown): Promise<void> {
    if (this.#error) throw this.#error;
    if (this.#closing) throw new StreamClosed("This writer is closed.");
    for (const piece of this.#encode(value)) {
      this.#unsent.push(piece);
      this.#unsentBytes += piece.length;
    }
    if (this.#unsent.length) this.#sending ??= this.#drain();
    if (this.#unsentBytes > BACKLOG_BYTES) await this.flush();
  }

  /** Waits until all that was written is committed. */
  async flush(): Promise<void> {
    await this.#sending;
    if (this.#error) throw this.#error;
  }

  /** Sends the rest, and closes the stream. Call it in a `finally`, so that readers are freed. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.#sending;
      // If only the data was at fault, the stream is still this writer's to close.
      if (!this.#error || this.#error instanceof Invalid) await this.#append(new Uint8Array(), true);
      if (this.#error) throw this.#error;
    })();
    return this.#closing;
  }

  #encode(value: unknown): Uint8Array<ArrayBuffer>[] {
    if (this.#isJson) return [new TextEncoder().encode(encodeJson([value]).slice(1, -1))];
    const bytes = typeof value === "string" ? new TextEncoder().encode(value) : value;
    if (!(bytes instanceof Uint8Array))
      throw invalid("value", "must be a string or bytes, unless the stream is JSON");
    // Cut up, so that no size of value is past the limit of one append.
    const length = Math.ceil(bytes.length / BACKLOG_BYTES);
    return Array.from(
      { length },
      (_, n) => new Uint8Array(bytes.subarray(n * BACKLOG_BYTES, (n + 1) * BACKLOG_BYTES)),
    );
  }

  async #drain(): Promise<void> {
    try {
      while (this.#unsent.length) {
        await this.#append(await this.#takeBatch(), false);
        if (!this.#closing && this.#unsentBytes < BATCH_BYTES) await sleep(GATHER_SECONDS);
      }
    } catch (error) {
      this.#error = error;
    }
    this.#sending = undefined;
  }

  async #takeBatch(): Promise<Uint8Array> {
    let [count, size] = [0, 0];
    for (const piece of this.#unsent) {
      if (count && size + piece.length > BATCH_BYTES) break;
      [count, size] = [count + 1, size + piece.length];
    }
    this.#unsentBytes -= size;
    const pieces = this.#unsent.splice(0, count);
    const parts = this.#isJson ? [...pieces.flatMap((piece, n) => [n ? "," : "[", piece]), "]"] : pieces;
    return new Uint8Array(await new Blob(parts).arrayBuffer());
  }

  async #append(data: Uint8Array, close: boolean): Promise<void> {
    // A stream refuses a `seq` that it has seen, so of two writers only one gets its first batch in.
    const seq = this.#isExclusive && this.#producer.seq === 0 ? "0" : undefined;
    try {
      await patiently(
        () => this.#send(data, { producer: this.#producer, seq, close }),
        countdown(OUTAGE_SECONDS),
      );
    } catch (error) {
      if (!(seq && error instanceof SeqConflict)) throw error;
      throw new AlreadyExists("The stream has had another writer. Use a new name, or exclusive: false.");
    }
    this.#producer.seq++;
  }
}
