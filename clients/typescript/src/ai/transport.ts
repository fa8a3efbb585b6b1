// A tab's side of the route: its copy of the thread, and the requests that send only what is new.
import {
  type ChatRequestOptions,
  type ChatTransport,
  parseJsonEventStream,
  type UIMessage,
  type UIMessageChunk,
  uiMessageChunkSchema,
} from "ai";
import type { StoredMessage } from "../api.ts";
import { applyChanges } from "../threads.ts";
import { answered, type Call, callsOf, hasResult, mapCalls, questionOf } from "./parts.ts";
import { ChatError, type Command, messageOf, type News, versionOf } from "./protocol.ts";

type Sending = Parameters<ChatTransport<UIMessage>["sendMessages"]>[0];
type HeaderSet = Record<string, string> | Headers;

export interface RouteOptions {
  /** The URL that `createChat` serves. "/api/chat" unless given. */
  api?: string;
  headers?: HeaderSet | (() => HeaderSet | Promise<HeaderSet>);
  credentials?: RequestCredentials;
  fetch?: typeof fetch;
}

export class StoredChatTransport implements ChatTransport<UIMessage> {
  readonly resumeStreamIsReplay = true;
  /** Settles once the route has answered the latest turn, after which a Stop cannot overtake it. */
  posted: Promise<unknown> = Promise.resolve();
  /** Makes a turn count as stale. It was asked for before the tab heard of a deletion, or of turns that it would remove. */
  isOutdated = false;
  /** How often this tab has seen the chat lose all of its messages. */
  deletions = 0;
  #hasBegun = false;
  readonly #chatId: string;
  readonly #route: RouteOptions;
  readonly #onError: ((error: ChatError) => void) | undefined;
  #news: News | undefined;
  #copy: StoredMessage[] = [];
  /** The copy as the user last saw it, which is what a turn follows. */
  #shown: StoredMessage[] = [];
  #isShown = true;
  /** A message that an outage kept from the route. It stays in view, and `regenerate` sends it again. */
  #undelivered: UIMessage | undefined;
  /** The answers in view that are not to be sent, since they have been. */
  readonly #spent = new Set<string>();

  constructor(chatId: string, route: RouteOptions, onError?: (error: ChatError) => void) {
    this.#chatId = chatId;
    this.#onError = onError;
    this.#route = route;
  }

  get isLoaded(): boolean {
    return this.#news !== undefined;
  }

  get isReplying(): boolean {
    return Boolean(this.#news?.replying);
  }

  /** Brings the copy up to date. With `wait`, once there is news. */
  async catchUp(wait = false, signal?: AbortSignal): Promise<void> {
    do {
      const cursor = this.#news?.cursor;
      const query = { ...(cursor && { cursor }), ...(wait && !this.#news?.more && { wait: "" }) };
      const news: News = await (await this.#request("GET", query, { signal })).json();
      signal?.throwIfAborted();
      // Another call got there first, and these changes may be older than its.
      if (this.#news?.cursor !== cursor) return this.catchUp(false, signal);
      this.#isShown &&= JSON.stringify(news) === JSON.stringify(this.#news);
      this.#copy = applyChanges(this.#copy, news);
      this.#news = { ...news, reset: false, messages: [], removed: [] };
    } while (this.#news.more);
    if (this.#hasBegun && !this.#copy.length) this.deletions++;
    this.#hasBegun = this.#copy.length > 0;
  }

  /** What the page should show in place of `current`, or null if there is nothing new. */
  show(current: UIMessage[]): UIMessage[] | null {
    if (this.#isShown || !this.#news || this.#news.more) return null;
    if (versionOf(this.#copy) !== versionOf(this.#shown)) {
      this.#handBack(this.#undelivered);
      this.#undelivered = undefined;
    }
    [this.#shown, this.#isShown] = [this.#copy, true];
    const { replying, answered: answers } = this.#news;
    const messages = this.#copy.filter((row) => !replying?.replaces.includes(row.id)).map(messageOf);
    const unsent = this.#unsentOf(current);
    this.#spent.clear();
    const last = messages.pop();
    const withAnswer = (call: Call) => {
      const given =
        call.state === "approval-requested" && answers.find((each) => each.id === call.approval.id);
      if (!given) return unsent.find((each) => each.toolCallId === call.toolCallId && isOpen(call)) ?? call;
      this.#spent.add(given.id);
      return answered(call, given);
    };
    return [
      ...messages,
      ...(last ? [mapCalls(last, withAnswer)] : []),
      ...(this.#undelivered ? [this.#undelivered] : []),
    ];
  }

  /** Whether the page holds an approval to send, or the results of all of its own tools. */
  hasAnswers(messages: UIMessage[]): boolean {
    const unsent = this.#unsentOf(messages);
    const isWorking = callsOf(messages.at(-1)).some(
      (call) => call.state === "input-available" && !call.providerExecuted,
    );
    return unsent.some((call) => call.state === "approval-responded") || (unsent.length > 0 && !isWorking);
  }

  async sendMessages(sending: Sending): Promise<ReadableStream<UIMessageChunk>> {
    const command = this.#commandOf(sending);
    const message = "message" in command ? command.message : undefined;
    for (const call of this.#unsentOf(sending.messages))
      this.#spent.add(keyOf(sending.messages.at(-1), call));
    const displaced = isAlike(this.#undelivered, message) ? undefined : this.#undelivered;
    this.#undelivered = undefined;
    const posting = this.#post(command, sending);
    this.posted = posting.catch(() => null);
    try {
      const response = await posting;
      this.#hasBegun = true;
      return this.#read(response, sending.abortSignal);
    } catch (error) {
      this.#isShown = false;
      await this.#tryCatchUp();
      if (error instanceof ChatError && error.status < 500) error.unsent = this.#unlessStored(message);
      else if (command.action === "send") this.#undelivered = this.#unlessStored(message);
      else this.#handBack(message);
      throw error;
    } finally {
      this.#handBack(displaced);
    }
  }

  async reconnectToStream({ abortSignal, headers }: { abortSignal?: AbortSignal } & ChatRequestOptions) {
    const response = await this.#request("GET", { resume: "" }, { signal: abortSignal, headers });
    return response.status === 204 ? null : this.#read(response, abortSignal);
  }

  async stopReply(messages: UIMessage[]): Promise<void> {
    // An undelivered question may or may not have arrived, so the reply may be to the one before it.
    const delivered = messages.filter(({ id }) => id !== this.#undelivered?.id);
    for (const question of new Set([questionOf(messages), questionOf(delivered)]))
      await this.#post({ action: "stop", question }, {});
    this.#isShown = false;
  }

  async deleteChat(): Promise<void> {
    await this.#request("DELETE", {}, {});
    this.#isShown = false;
  }

  /** A request can arrive though its response is lost, and the user must not be asked to send it again. */
  #unlessStored(message: UIMessage | undefined): UIMessage | undefined {
    const row = this.#copy.find(({ id }) => id === message?.id);
    return row && isAlike(messageOf(row), message) ? undefined : message;
  }

  /** Gives the page a message that an outage kept from the route, and that now leaves the view. */
  #handBack(message: UIMessage | undefined): void {
    const error = new ChatError("unavailable", "A message could not be sent. Please send it again.");
    error.unsent = this.#unlessStored(message);
    if (error.unsent) this.#onError?.(error);
  }

  #commandOf({ messages, trigger, messageId }: Sending): Command {
    const [last, version] = [messages.at(-1), this.isOutdated ? "" : versionOf(this.#shown)];
    if (!last) throw new ChatError("invalid", "There is no message to reply to.");
    const isStored = this.#shown.some((row) => row.id === last.id);
    if (!isStored && last.role !== "assistant") return { action: "send", version, message: last };
    const isAgain = trigger === "regenerate-message";
    if (last.role === "user" && !isAgain && messageId === last.id)
      return { action: "edit", version, message: last };
    if (last.role === "user" || isAgain) return { action: "regenerate", version, question: last.id };
    const unsent = this.#unsentOf(messages);
    const approvals = unsent.flatMap(({ state, approval }) =>
      state === "approval-responded"
        ? [{ id: approval.id, approved: approval.approved, reason: approval.reason }]
        : [],
    );
    const outputs = unsent
      .filter(hasResult)
      .map(({ toolCallId, output, errorText }) => ({ toolCallId, output, errorText }));
    return { action: "answer", version, messageId: last.id, approvals, outputs };
  }

  /** The calls that the page has answered, and the thread still has open. */
  #unsentOf(messages: UIMessage[]): Call[] {
    const last = messages.at(-1);
    const row = this.#shown.findLast((each) => each.id === last?.id);
    const open = callsOf(row && messageOf(row)).filter(isOpen);
    // A model may use one call id in several steps, and only the last of them can be open.
    return open.flatMap((stored) => {
      const call = callsOf(last).findLast((each) => each.toolCallId === stored.toolCallId);
      const isAnswered = call && (stored.approval ? call.state === "approval-responded" : hasResult(call));
      return isAnswered && !this.#spent.has(keyOf(last, call)) ? [call] : [];
    });
  }

  /** Reads a reply, and catches up before the chat hears that it is over. */
  #read(response: Response, signal?: AbortSignal): ReadableStream<UIMessageChunk> {
    const stream = response.body ?? new Blob().stream();
    const end = () => this.#tryCatchUp();
    const unwrapping = new TransformStream({
      async transform(parsed: { success: boolean; value?: UIMessageChunk; error?: unknown }, controller) {
        if (!parsed.success) throw parsed.error;
        if (parsed.value?.type === "error") await end();
        controller.enqueue(parsed.value);
      },
      flush: end,
    });
    return parseJsonEventStream({ stream, schema: uiMessageChunkSchema }).pipeThrough(unwrapping, { signal });
  }

  /** If it fails, the page keeps what it has, and its follower tries again. */
  async #tryCatchUp(): Promise<void> {
    try {
      await this.catchUp();
      this.#isShown = false;
    } catch {}
  }

  #post(command: Command, { headers, body }: ChatRequestOptions): Promise<Response> {
    // It has no signal: hanging up would leave open whether the turn was taken.
    return this.#request("POST", {}, { headers, body: JSON.stringify({ ...command, body }) });
  }

  async #request(method: string, query: Record<string, string>, init: RequestInit): Promise<Response> {
    const { api = "/api/chat", credentials, fetch = globalThis.fetch, headers: usual } = this.#route;
    const headers = new Headers(typeof usual === "function" ? await usual() : usual);
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    if (init.body) headers.set("Content-Type", "application/json");
    const target = `${api}${api.includes("?") ? "&" : "?"}${new URLSearchParams({ chat: this.#chatId, ...query })}`;
    const response = await fetch(target, { ...init, method, headers, credentials });
    if (response.ok) return response;
    const refusal = (await response.json().catch(() => null))?.error;
    if (refusal?.code) throw new ChatError(refusal.code, refusal.message);
    throw new ChatError(
      response.status === 413 ? "too_large" : "unavailable",
      `${api} answered ${response.status}.`,
    );
  }
}

function isOpen(call: Call): boolean {
  return call.state === "approval-requested" || call.state === "input-available";
}

/** Compares only what the user wrote or attached, since the route drops other fields. */
function isAlike(...messages: [UIMessage | undefined, UIMessage | undefined]): boolean {
  const [a, b] = messages.map((message) =>
    JSON.stringify(
      message?.parts.map((part) =>
        "text" in part ? part.text : "url" in part ? part.url : "data" in part && part.data,
      ),
    ),
  );
  return a === b;
}

function keyOf(message: UIMessage | undefined, call: Call): string {
  return call.approval?.id ?? `${message?.id} ${message?.parts.indexOf(call)}`;
}
