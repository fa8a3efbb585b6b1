// Sending requests, and repeating only what is safe to repeat.
import { Busy, errorOf, invalid, isPassing, Unavailable } from "./errors.ts";
import { countdown, sleep } from "./time.ts";

const RETRY_PAUSES = [0.05, 0.2, 0.5, 1, 2];
const BUSY_PAUSE = 2;
// Node names these causes. A browser names none, so there every failed request may have arrived.
const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

export interface ConnectOptions {
  /** With a service key: whose data this is. */
  subject?: string;
  /** The longest wait for one reply, in seconds. 300 unless given, because a write may have to be embedded. */
  timeout?: number;
  fetch?: typeof fetch;
}

/** An API key or a token, or a function that gives the current one. */
export type Credential = string | (() => string | Promise<string>);

export interface Exchange {
  method: string;
  target: string;
  headers?: Record<string, string | undefined>;
  body?: string | Uint8Array<ArrayBuffer>;
  repeatable: boolean;
  /** For a long poll: how long the server may hold it. */
  holds?: number;
  signal?: AbortSignal;
}

export interface Reply {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
}

export class Transport {
  readonly #root: string;
  readonly #key: Credential;
  readonly #options: ConnectOptions;

  constructor(url: string | undefined, key: Credential | undefined, options: ConnectOptions) {
    if (typeof url !== "string" || !/^https?:\/\/[^\s/?#@]+(\/[^\s?#]*)?$/.test(url)) {
      throw invalid("url", "must look like https://host or http://host:8000/prefix");
    }
    this.#root = `${url.replace(/\/+$/, "").replace(/\/v1$/, "")}/v1`;
    this.#key = typeof key === "function" ? key : checkKey(key);
    this.#options = options;
    if ("subject" in options) encodeName(options.subject, "subject");
    countdown(options.timeout);
  }

  asSubject(subject: string): Transport {
    return new Transport(this.#root, this.#key, { ...this.#options, subject });
  }

  /** A successful reply. A request that may have arrived is sent again only if it is `repeatable`. */
  async send(exchange: Exchange): Promise<Reply> {
    const seconds = exchange.holds === undefined ? (this.#options.timeout ?? 300) : exchange.holds + 10;
    const left = countdown(seconds);
    for (let tries = 0; ; tries++) {
      try {
        return await this.#sendOnce(exchange, seconds);
      } catch (error) {
        // A long poll is repeated by its caller, who has the deadline.
        if (!isPassing(error) || exchange.holds !== undefined || !left()) throw error;
        // A busy server has done nothing, and is worth waiting for as long as for a reply.
        const isBusy = error instanceof Busy;
        const asked = Number(error.details.retry_after ?? 0);
        const pause = RETRY_PAUSES[tries] ?? (isBusy ? BUSY_PAUSE : 0);
        const isSafe = exchange.repeatable || isBusy || wasNeverSent(error.cause);
        if (!isSafe || !pause || asked >= left()) throw error;
        const spread = Math.max(pause * (0.75 + Math.random() / 2), asked * (1 + Math.random() / 4));
        await sleep(Math.min(spread, left()), exchange.signal);
      }
    }
  }

  async #sendOnce({ method, target, body, signal, ...exchange }: Exchange, seconds: number): Promise<Reply> {
    const { subject, fetch = globalThis.fetch } = this.#options;
    const key = typeof this.#key === "function" ? checkKey(await this.#key()) : this.#key;
    const headers = new Headers({ Authorization: `Bearer ${key}` });
    if (subject !== undefined) headers.set("Vendostore-Subject", encodeURIComponent(subject));
    for (const [name, value] of Object.entries(exchange.headers ?? {})) {
      if (value === undefined) continue;
      if (!/^[ -~]*$/.test(value)) throw invalid(name, "must be printable ASCII");
      headers.set(name, value);
    }

    signal?.throwIfAborted();
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const timer = setTimeout(abort, Math.min(seconds * 1000, 2 ** 31 - 1));
    signal?.addEventListener("abort", abort);
    let response: Response;
    let bytes: Uint8Array;
    try {
      // A followed redirect would turn a POST into a GET.
      response = await fetch(this.#root + target, {
        method,
        headers,
        body,
        signal: attempt.signal,
        redirect: "manual",
      });
      bytes = new Uint8Array(await response.arrayBuffer());
    } catch (cause) {
      signal?.throwIfAborted();
      const why = attempt.signal.aborted ? `in ${seconds} seconds` : `(${codeOf(cause) ?? cause})`;
      const effect = wasNeverSent(cause) ? "" : " The request may have taken effect.";
      throw new Unavailable(`${this.#root} did not answer ${why}.${effect}`, {}, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    if (response.ok || (method === "HEAD" && response.status >= 400 && response.status < 500)) {
      return { status: response.status, headers: response.headers, bytes };
    }
    throw errorOf(response.status, response.headers, new TextDecoder().decode(bytes));
  }
}

/** A name as it stands in a URL or a header. */
export function encodeName(name: unknown, field: string): string {
  if (typeof name !== "string" || !name.trim() || !name.isWellFormed()) {
    throw invalid(field, "must be a string that is not blank and has no lone surrogates");
  }
  return encodeURIComponent(name);
}

/** Unlike `crypto.randomUUID`, this also works on a page that is served without TLS. */
export function mintId(): string {
  return hex(crypto.getRandomValues(new Uint8Array(16)));
}

export function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function checkKey(key: unknown): string {
  // A key that was pasted or read from a file often ends in a newline.
  if (typeof key !== "string" || !/^[!-~]+$/.test(key.trim()))
    throw invalid("key", "must be an API key or a token");
  return key.trim();
}

function codeOf(failure: unknown): string | undefined {
  return (failure as { cause?: { code?: string } } | undefined)?.cause?.code;
}

function wasNeverSent(failure: unknown): boolean {
  return NEVER_SENT.includes(codeOf(failure) ?? "");
}
