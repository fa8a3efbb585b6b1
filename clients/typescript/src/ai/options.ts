import type { streamText, ToolSet, UIMessage, UIMessageStreamOptions } from "ai";
import type { JsonObject } from "../api.ts";
import type { Vendostore } from "../store.ts";

export interface Turn {
  user: string;
  chatId: string;
  /** What the page passed as `body` with the question. It comes from the browser, so check it. */
  body: JsonObject;
}

/** The options of `streamText`, but for those that the chat supplies. */
export type Agent<Tools extends ToolSet = ToolSet> = Omit<
  Parameters<typeof streamText<Tools>>[0],
  "messages" | "prompt" | "abortSignal" | "experimental_toolApprovalSecret"
>;

/** How a call is put to a person. */
export interface Asking {
  /** The subject who must answer, in the inbox. Without one, the user answers in the page. */
  approver?: string;
  message?: string;
  context?: string;
  /** With a JSON Schema, the approver can edit the input. */
  input_schema?: object;
  /** A day unless given. */
  ttl_seconds?: number;
}

export interface ChatOptions<Tools extends ToolSet = ToolSet> {
  /** Connected with a service key that has the scopes read, write and answer. */
  store: Vendostore;
  /** Tells this agent's unfinished replies from those of others in the same store. */
  name: string;
  /** Who is signed in, from your own login. It becomes the subject. Nobody gives a 401. */
  user: (request: Request) => string | null | undefined | Promise<string | null | undefined>;
  agent: Agent<Tools> | ((turn: Turn) => Agent<Tools> | Promise<Agent<Tools>>);
  /** Called for each call that the agent's `toolApproval` holds back. */
  approval?: (
    call: Turn & { toolName: string; input: unknown },
  ) => Asking | undefined | Promise<Asking | undefined>;
  /** Passed to `toUIMessageStream`. */
  ui?: Pick<
    UIMessageStreamOptions<UIMessage>,
    "messageMetadata" | "sendReasoning" | "sendSources" | "onError"
  >;
  /** On a host that freezes a function once it has responded: its way to let a reply finish. */
  waitUntil?: (work: Promise<unknown>) => void;
  /** Gets the faults that no caller can be told of. `console.error` unless given. */
  onError?: (error: unknown) => void;
}

/** One user's chat, with the store as that user. */
export interface Place {
  options: ChatOptions;
  store: Vendostore;
  user: string;
  chatId: string;
}

export function report({ options }: Pick<Place, "options">, error: unknown): void {
  (options.onError ?? console.error)(error);
}

export async function agentFor(
  { options: { agent }, user, chatId }: Place,
  body: JsonObject,
): Promise<Agent> {
  return typeof agent === "function" ? agent({ user, chatId, body }) : agent;
}
