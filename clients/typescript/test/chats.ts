// An app with a chat route, a model that each test speaks for, and tabs that run the SDK's own chat client.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { Chat } from "@ai-sdk/react";
import { getRequestListener } from "@hono/node-server";
import { isToolUIPart, tool, type UIMessage } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import {
  type ChatError,
  type ChatOptions,
  createChat,
  type StoredChatOptions,
  storedChat,
} from "vendostore/ai";
import { z } from "zod";
import { listen, newId, service, until } from "./support.ts";

type Request = Parameters<MockLanguageModelV4["doStream"]>[0];

/** One call to the model. */
export class Speech {
  readonly request: Request;
  readonly stream = new ReadableStream({ start: (controller) => Object.assign(this, { controller }) });
  declare controller: ReadableStreamDefaultController;
  #isTalking = false;

  constructor(request: Request) {
    this.request = request;
    request.abortSignal?.addEventListener("abort", () => this.controller.error(request.abortSignal?.reason));
  }

  /** What the model was given, as JSON. */
  get prompt(): string {
    return JSON.stringify(this.request.prompt);
  }

  say(delta: string): this {
    if (!this.#isTalking) this.controller.enqueue({ type: "text-start", id: "t" });
    this.#isTalking = true;
    return this.emit({ type: "text-delta", id: "t", delta });
  }

  call(toolName: string, input: object, toolCallId = "call-0"): this {
    return this.emit({ type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) });
  }

  emit(part: object): this {
    this.controller.enqueue(part);
    return this;
  }

  end(unified = "stop"): void {
    if (this.#isTalking) this.emit({ type: "text-end", id: "t" });
    this.emit({ type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } });
    this.controller.close();
  }

  fail(): void {
    this.emit({ type: "error", error: new Error("The key sk-secret is over its quota.") }).end("error");
  }
}

export type Tab = ReturnType<App["tab"]>;

export class App {
  readonly user = `zoë/${newId()}`;
  readonly id = newId();
  readonly name = newId();
  readonly store = service.asSubject(this.user);
  /** The input of each refund that ran. */
  readonly refunds: unknown[] = [];
  readonly faults: unknown[] = [];
  readonly speeches: Speech[] = [];
  /** What a running tool waits for. */
  toolGate: Promise<unknown> = Promise.resolve();
  /** If set, it speaks for the model. */
  script: ((speech: Speech) => void) | undefined;
  api = "";
  #heard = 0;
  readonly #t: TestContext;
  readonly #options: Partial<ChatOptions>;
  readonly #ends: (() => unknown)[] = [];

  readonly agent = {
    model: new MockLanguageModelV4({
      doStream: async (request) => {
        const speech = new Speech(request);
        this.speeches.push(speech);
        this.script?.(speech);
        return { stream: speech.stream };
      },
    }),
    tools: {
      refund: tool({
        inputSchema: z.object({ euros: z.number() }),
        execute: async (input) => {
          this.refunds.push(input);
          await this.toolGate;
          return { paid: input.euros };
        },
      }),
      track: tool({ inputSchema: z.object({}), execute: () => this.toolGate.then(() => "In Oslo") }),
      locate: tool({ inputSchema: z.object({}) }),
    },
    toolApproval: { refund: "user-approval" as const },
  };

  constructor(t: TestContext, options: Partial<ChatOptions>) {
    this.#t = t;
    this.#options = options;
    t.after(async () => {
      for (const end of this.#ends) await end();
      await this.store.erase();
    });
  }

  /** Another worker of the same app. */
  worker(options: Partial<ChatOptions> = {}) {
    return createChat({
      store: service,
      name: this.name,
      user: (request) => decodeURIComponent(request.headers.get("X-User") ?? ""),
      agent: this.agent,
      onError: (error) => this.faults.push(error),
      ...this.#options,
      ...options,
    } as ChatOptions);
  }

  async serve(options: Partial<ChatOptions> = {}): Promise<string> {
    const listener = getRequestListener(this.worker(options).handler, { overrideGlobalObjects: false });
    return `${await listen(this.#t, listener)}/api/chat`;
  }

  /** A page that follows the chat. After `leave`, it hears nothing more, and so grows stale. */
  tab({
    user = this.user,
    ...options
  }: Partial<StoredChatOptions<ConstructorParameters<typeof Chat<UIMessage>>[0]>> & { user?: string } = {}) {
    const headers = { "X-User": encodeURIComponent(user) };
    const chat = storedChat(Chat<UIMessage>, { id: this.id, api: this.api, headers, ...options });
    const leave = chat.follow();
    this.#ends.push(leave);
    return Object.assign(chat, { leave });
  }

  async staleTab(): Promise<Tab> {
    const tab = this.tab();
    await shows(tab, await this.stored());
    tab.leave();
    await new Promise(setImmediate);
    return tab;
  }

  /** The next call to the model. */
  next(): Promise<Speech> {
    const number = this.#heard++;
    return until(() => this.speeches[number]);
  }

  async turn(tab: Tab, question: string, answer: string): Promise<Speech> {
    const sending = tab.sendMessage({ text: question });
    const speech = await this.next();
    speech.say(answer).end();
    await sending;
    assert.ifError(tab.error);
    return speech;
  }

  /** A turn that ends in a refund of 40 that waits for approval. */
  async askForRefund(tab: Tab): Promise<void> {
    const sending = tab.sendMessage({ text: "q1" });
    (await this.next()).say("Sure.").call("refund", { euros: 40 }).end("tool-calls");
    await sending;
    assert.deepEqual(lines(tab.messages), ["q1", "Sure. refund:approval-requested"]);
  }

  async stored(): Promise<string[]> {
    return lines(await this.worker().load(this.user, this.id));
  }

  /** Waits until no reply is under way, and then the thread and each tab must hold these lines. */
  async settlesAt(expected: string[], ...tabs: Tab[]): Promise<void> {
    await until(async () => !(await this.store.runs.get(this.id)));
    assert.deepEqual(await this.stored(), expected);
    for (const tab of tabs) {
      await shows(tab, expected);
      await until(() => tab.status === "ready" || tab.status === "error");
    }
  }

  /** A request as any program could send it, signed in as the user. */
  post(command: object | string, user = this.user): Promise<Response> {
    const headers = { "X-User": encodeURIComponent(user), "Content-Type": "application/json" };
    const body = typeof command === "string" ? command : JSON.stringify(command);
    return fetch(`${this.api}?chat=${this.id}`, { method: "POST", headers, body });
  }
}

export async function startApp(t: TestContext, options: Partial<ChatOptions> = {}): Promise<App> {
  const app = new App(t, options);
  app.api = await app.serve();
  return app;
}

/** A line for each message: its text, and the state of each call. */
export function lines(messages: UIMessage[]): string[] {
  const word = (part: UIMessage["parts"][number]) => {
    if (isToolUIPart(part)) return `${part.type.replace("tool-", "")}:${part.state}`;
    return part.type === "text" ? part.text : part.type === "file" ? "file" : [];
  };
  return messages.map((message) => message.parts.flatMap(word).join(" "));
}

export async function shows(tab: Tab, expected: string[]): Promise<void> {
  await until(() => JSON.stringify(lines(tab.messages)) === JSON.stringify(expected)).catch(() => null);
  assert.deepEqual(lines(tab.messages), expected);
}

export function callsIn(tab: Tab) {
  return tab.messages.flatMap((message) => message.parts.filter(isToolUIPart));
}

/** Clicks Approve or Deny on the first call that waits. */
export function decide(tab: Tab, approved: boolean, reason?: string) {
  const id = callsIn(tab).find((call) => call.state === "approval-requested")?.approval.id;
  assert(id);
  return tab.addToolApprovalResponse({ id, approved, reason });
}

export async function refusalIn(tab: Tab): Promise<ChatError> {
  return (await until(() => tab.error)) as ChatError;
}
