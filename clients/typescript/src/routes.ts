// From a method's arguments to a JSON request, and from its reply to a value.
import { errorOf, invalid, isAbsence, LimitExceeded } from "./errors.ts";
import { countdown, patiently, sleep } from "./time.ts";
import { encodeName, mintId, type Transport } from "./transport.ts";

/** The longest single wait. It is under the idle timeouts of common proxies. */
export const HOLD_SECONDS = 25;
const EMPTY_POLL_SECONDS = 0.25;
// Leaves room for the path in the 64 KiB that the server allows a URL.
const MAX_QUERY_LENGTH = 60_000;
const REQUEST_HEADER = "Vendostore-Request-Id";

export interface CallOptions {
  signal?: AbortSignal;
}

export interface WaitOptions extends CallOptions {
  /** In seconds. Without it, the wait has no end. */
  timeout?: number;
}

export interface Route {
  method: string;
  path: string;
  /** The schema's `x-repeatable`. */
  repeatable: boolean | string;
  /** The fields of a write that go in its query. */
  query?: string[];
  /** The key of the reply that holds the result. */
  under?: string;
  mayBeAbsent?: boolean;
}

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** A list. Nothing is fetched until you iterate over it, or call `all` or `page`. */
export class Pages<Item> implements AsyncIterable<Item> {
  /** One page: the first, or the one at a `next_cursor`. */
  readonly page: (cursor?: string) => Promise<Page<Item>>;

  constructor(page: Pages<Item>["page"]) {
    this.page = page;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item> {
    let cursor: string | undefined;
    do {
      const page = await this.page(cursor);
      yield* page.items;
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
  }

  async all(): Promise<Item[]> {
    const items = [];
    for await (const item of this) items.push(item);
    return items;
  }
}

export class Remote {
  protected readonly http: Routes;

  constructor(http: Routes) {
    this.http = http;
  }
}

export class Routes {
  readonly transport: Transport;
  #hold = HOLD_SECONDS;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  async call<T>(route: Route, ids: string[], fields: object = {}, options: CallOptions = {}): Promise<T> {
    const { idempotency_key: key, ...given } = fields as Record<string, unknown>;
    // The schema names the header or the field that makes a request safe to repeat.
    const guard = typeof route.repeatable === "string" ? route.repeatable.replace("with ", "") : "";
    if (guard === "id") given.id ??= mintId();
    const hasBody = route.method !== "GET" && route.method !== "DELETE";
    const entries = Object.entries(given);
    const isInQuery = (name: string) => !hasBody || route.query?.includes(name);
    try {
      const { status, headers, bytes } = await this.transport.send({
        method: route.method,
        target: pathOf(route.path, ids) + queryOf(entries.filter(([name]) => isInQuery(name))),
        headers: {
          "Content-Type": hasBody ? "application/json" : undefined,
          "Idempotency-Key": key === undefined ? key : encodeName(key, "idempotency_key"),
          [REQUEST_HEADER]: guard === REQUEST_HEADER ? mintId() : undefined,
        },
        body: hasBody
          ? encodeJson(Object.fromEntries(entries.filter(([name]) => !isInQuery(name))))
          : undefined,
        repeatable: route.repeatable === true || guard === REQUEST_HEADER || given[guard] != null,
        holds: typeof given.wait === "number" ? given.wait : undefined,
        signal: options.signal,
      });
      if (status === 204) return undefined as T;
      let reply: Record<string, unknown>;
      try {
        reply = JSON.parse(new TextDecoder().decode(bytes));
      } catch {
        throw errorOf(status, headers, "");
      }
      return (route.under ? reply[route.under] : reply) as T;
    } catch (error) {
      if (route.mayBeAbsent && isAbsence(error)) return null as T;
      throw error;
    }
  }

  pages<Item>(route: Route, ids: string[], fields?: object, options?: CallOptions): Pages<Item> {
    return new Pages((cursor) => this.call(route, ids, cursor ? { ...fields, cursor } : fields, options));
  }

  /** Long-polls with `ask`, through outages, until its reply `isNews` or the time is up. Gives the last reply. */
  async poll<T>(
    ask: (wait: number) => Promise<T>,
    isNews: (reply: T) => boolean,
    options: WaitOptions,
  ): Promise<T> {
    const left = countdown(options.timeout);
    while (true) {
      const pause = countdown(EMPTY_POLL_SECONDS);
      try {
        const wait = () => Math.ceil(Math.min(this.#hold, left()) * 1000) / 1000;
        const reply = await patiently(() => ask(wait()), left, options.signal);
        if (isNews(reply) || !left()) return reply;
      } catch (error) {
        if (!(error instanceof LimitExceeded && error.details.limit === "max_wait_seconds")) throw error;
        this.#hold = Number(error.details.maximum);
        continue;
      }
      // A server that is stopping answers at once.
      await sleep(Math.min(pause(), left()), options.signal);
    }
  }
}

/** As `JSON.stringify`, but refuses what that would silently turn into something else. */
export function encodeJson(value: unknown): string {
  try {
    return JSON.stringify(value, exactly);
  } catch (error) {
    throw error instanceof RangeError ? invalid("value", "is too large, or nested too deeply") : error;
  }
}

function exactly(key: string, each: unknown): unknown {
  const isLost =
    typeof each === "number"
      ? !Number.isFinite(each)
      : typeof each === "bigint" || each instanceof Map || each instanceof Set;
  if (isLost) throw invalid(key || "value", `holds ${each}, which JSON cannot carry`);
  // Models give their vectors as typed arrays.
  return each instanceof Float32Array || each instanceof Float64Array ? Array.from(each) : each;
}

function pathOf(template: string, ids: string[]): string {
  const rest = [...ids];
  return template.replace(/\{(\w+)\}/g, (_, field) => {
    const id = rest.shift();
    // In a URL these would name another route.
    if (id === "." || id === ".." || String(id).includes("/")) {
      throw invalid(field, 'must not hold "/" or be "." or ".."');
    }
    return encodeName(id, field);
  });
}

export function queryOf(entries: [string, unknown][]): string {
  const pairs = entries
    .filter(([, value]) => value != null)
    .map(([name, value]) => {
      const text = typeof value === "string" ? value : encodeJson(value);
      if (!text.isWellFormed()) throw invalid(name, "must have no lone surrogates");
      const pair = `${encodeURIComponent(name)}=${encodeURIComponent(text)}`;
      if (pair.length > MAX_QUERY_LENGTH) throw invalid(name, "is too long for a URL: at most 60,000 bytes");
      return pair;
    });
  return pairs.length ? `?${pairs.join("&")}` : "";
}
