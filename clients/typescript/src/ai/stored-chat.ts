// The SDK's own chat, kept in step with a stored thread.
import { type AbstractChat, type ChatInit, convertFileListToFileUIParts, type UIMessage } from "ai";
import { sleep } from "../time.ts";
import { questionOf } from "./parts.ts";
import { ChatError } from "./protocol.ts";
import { type RouteOptions, StoredChatTransport } from "./transport.ts";

const RETRY_SECONDS = 1;

/** The route's options, and those of the chat's class but for the ones that `storedChat` supplies. */
export type StoredChatOptions<Init = ChatInit<UIMessage>> = RouteOptions & { id: string } & Omit<
    Init,
    "id" | "transport" | "sendAutomaticallyWhen" | "experimental_queue"
  >;

export interface Stored {
  /** Loads the chat, joins a reply that is being written, and shows what others do. Returns how to end that. */
  follow(): () => void;
  /** Deletes the chat, also in mid-reply. */
  delete(): Promise<void>;
}

/** Makes a `Chat`, such as that of `@ai-sdk/react`, for the route that `createChat` serves. */
export function storedChat<Class extends new (init: never) => { resumeStream(): Promise<void> }>(
  ChatClass: Class,
  options: StoredChatOptions<ConstructorParameters<Class>[0]>,
): InstanceType<Class> & Stored {
  // The types above are loose because the class often comes with a copy of `ai` of its own.
  const Base = ChatClass as unknown as new (init: ChatInit<UIMessage>) => AbstractChat<UIMessage>;
  const { api, headers, credentials, fetch, ...init } = options as StoredChatOptions;
  const transport = new StoredChatTransport(init.id, { api, headers, credentials, fetch }, init.onError);
  const chat = new Base({
    ...init,
    transport,
    sendAutomaticallyWhen: ({ messages }) => transport.hasAnswers(messages),
    onFinish(event) {
      if (!event.isAbort) tab.show();
      init.onFinish?.(event);
      tab.wake();
    },
  });
  const tab = new Tab(chat, transport);
  const { sendMessage, regenerate, stop: hangUp } = chat;
  return Object.assign(chat, {
    sendMessage(...[message, options]: Parameters<typeof sendMessage>) {
      // Read now, because a page empties its file input as soon as this returns.
      const chosen =
        message?.files && !Array.isArray(message.files) && convertFileListToFileUIParts(message.files);
      const send = async () =>
        sendMessage(chosen ? ({ ...message, files: await chosen } as typeof message) : message, options);
      return tab.inTurn(send, message?.messageId !== undefined);
    },
    regenerate: (...given: Parameters<typeof regenerate>) => tab.inTurn(() => regenerate(...given), true),
    // The SDK's own `stop` only hangs up, as leaving the page does.
    stop: () => tab.end(hangUp, () => transport.stopReply(chat.messages)),
    delete: () => tab.end(hangUp, () => transport.deleteChat()),
    follow: () => tab.follow(hangUp),
    dispose: hangUp,
  }) as unknown as InstanceType<Class> & Stored;
}

/** Lets a tab do one thing at a time: take a turn, read a reply, stop one, or wait for news. */
class Tab {
  readonly #chat: AbstractChat<UIMessage>;
  readonly #transport: StoredChatTransport;
  /** Aborted whenever the tab may have something else to do. */
  #change = new AbortController();
  #turns: Promise<unknown> = Promise.resolve();
  #tasks = 0;
  #endings = 0;
  #followers = 0;
  #following: Promise<void> | undefined;
  #isJoining = false;

  constructor(chat: AbstractChat<UIMessage>, transport: StoredChatTransport) {
    this.#chat = chat;
    this.#transport = transport;
  }

  get #isReading(): boolean {
    return this.#isJoining || this.#chat.status === "submitted" || this.#chat.status === "streaming";
  }

  wake = (): void => {
    this.#change.abort();
    this.#change = new AbortController();
  };

  show(): void {
    const messages = this.#transport.show(this.#chat.messages);
    if (messages) this.#chat.messages = messages;
  }

  /** A turn that is asked for during a reply is taken after it. */
  inTurn(turn: () => Promise<void>, removesMessages: boolean): Promise<void> {
    const [seen, deletions] = [questionOf(this.#chat.messages), this.#transport.deletions];
    const taken = this.#turns.then(() =>
      this.#busyWith(async () => {
        while (this.#isReading || this.#endings) await this.#woken();
        if (!this.#transport.isLoaded) await this.#transport.catchUp().catch(() => null); // The turn will say why.
        this.show();
        if (this.#transport.isReplying) await this.#join().catch(() => null);
        this.#transport.isOutdated =
          this.#transport.deletions !== deletions ||
          (removesMessages && questionOf(this.#chat.messages) !== seen);
        await turn().finally(() => (this.#transport.isOutdated = false));
      }),
    );
    this.#turns = taken.catch(() => null);
    return taken;
  }

  async end(hangUp: () => Promise<void>, request: () => Promise<void>): Promise<void> {
    this.#endings++;
    await this.#busyWith(async () => {
      try {
        await Promise.all([hangUp(), this.#transport.posted]);
        await request();
        await this.#transport.catchUp();
        this.show();
      } finally {
        this.#endings--;
      }
    });
  }

  follow(hangUp: () => Promise<void>): () => void {
    this.#followers++;
    this.#following ??= this.#keepUp();
    globalThis.document?.addEventListener("visibilitychange", this.wake);
    this.wake();
    let isOver = false;
    return () => {
      if (isOver) return;
      isOver = true;
      if (--this.#followers) return;
      globalThis.document?.removeEventListener("visibilitychange", this.wake);
      this.wake();
      // React ends an effect and starts it again at once, in development.
      queueMicrotask(() => this.#followers || hangUp());
    };
  }

  async #keepUp(): Promise<void> {
    let isCurrent = false;
    let refusal: Error | undefined;
    while (this.#followers) {
      // A browser has six connections to a host, which hidden tabs would use up.
      const isHidden = this.#transport.isLoaded && globalThis.document?.hidden;
      if (this.#tasks || this.#isReading || isHidden) {
        await this.#woken();
        continue;
      }
      const { signal } = this.#change;
      try {
        await this.#transport.catchUp(isCurrent, signal);
        // An automatic turn, as for an approval, may have begun meanwhile.
        if (this.#isReading) continue;
        this.show();
        isCurrent = true;
        if (refusal && this.#chat.error === refusal) this.#chat.clearError();
        if (this.#transport.isReplying) await this.#join();
        if (this.#transport.isReplying) await sleep(RETRY_SECONDS, this.#change.signal).catch(() => null);
      } catch (error) {
        if (signal.aborted) continue;
        if (error instanceof ChatError && !this.#chat.error && !this.#isReading) {
          // Only a request of the chat's own can set its `error`, as for a login that has ended.
          await this.#chat.resumeStream();
          refusal = this.#chat.error;
        }
        isCurrent = false;
        await sleep(RETRY_SECONDS, this.#change.signal).catch(() => null);
      }
    }
    this.#following = undefined;
  }

  /** Reads the reply that is being written, to its end. */
  async #join(): Promise<void> {
    this.#isJoining = true;
    try {
      await this.#chat.resumeStream();
      if (this.#endings) return;
      await this.#transport.catchUp();
      if (this.#chat.status === "ready" || this.#chat.status === "error") this.show();
    } finally {
      this.#isJoining = false;
      this.wake();
    }
  }

  async #busyWith(task: () => Promise<void>): Promise<void> {
    this.#tasks++;
    this.wake();
    try {
      await task();
    } finally {
      this.#tasks--;
      this.wake();
    }
  }

  #woken(): Promise<unknown> {
    return new Promise((resolve) => this.#change.signal.addEventListener("abort", resolve));
  }
}
