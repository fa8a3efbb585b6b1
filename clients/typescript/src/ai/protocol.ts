// What a tab and the chat's route say to each other.
import type { UIMessage } from "ai";
import type { Changes, MessageRef, StoredMessage } from "../api.ts";

export interface Approval {
  id: string;
  approved: boolean;
  reason?: string;
}

/** The result of a tool that has no `execute`, and so runs in the page. */
export interface ToolOutput {
  toolCallId: string;
  output?: unknown;
  errorText?: string;
}

/** A tab sends only what is new, with the `version` of the transcript that it shows. */
export type Command =
  | { action: "send" | "edit"; version: string; message: UIMessage }
  | { action: "regenerate"; version: string; question: string }
  | { action: "answer"; version: string; messageId: string; approvals: Approval[]; outputs: ToolOutput[] }
  | { action: "stop"; question: string };

/** What brings a tab up to date. */
export interface News extends Pick<Changes, "cursor" | "reset" | "messages" | "removed" | "more"> {
  /** The reply that is being written, with the messages that it will replace. */
  replying: { replaces: string[] } | null;
  /** The approvals that have been answered while the reply still waits for others. */
  answered: Approval[];
}

const STATUSES = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  stale: 409,
  busy: 409,
  too_late: 409,
  too_large: 413,
  internal: 500,
  unavailable: 503,
};

/** A refusal by the chat's route. Its message is fit to show. */
export class ChatError extends Error {
  override readonly name = "ChatError";
  readonly code: keyof typeof STATUSES;
  readonly status: number;
  /** The user's message that was refused, so that a page can put it back in its input. */
  unsent: UIMessage | undefined;

  constructor(code: keyof typeof STATUSES, message: string) {
    super(message);
    this.code = code;
    this.status = STATUSES[code];
  }
}

export const stale = () =>
  new ChatError("stale", "This chat has changed elsewhere. Please look again, and retry.");

/** Changes whenever a message is added, edited or removed. It is FNV-1a, since nobody gains by a collision. */
export function versionOf(transcript: readonly MessageRef[]): string {
  const text = JSON.stringify(transcript.map(({ id, seq, revision }) => [id, seq, revision]));
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16);
}

/** Other code may have written the row, such as a summary from `compact` with only a role and `content`. */
export function messageOf({ id, message }: StoredMessage): UIMessage {
  if (Array.isArray(message.parts)) return { ...message, id } as UIMessage;
  const role = message.role === "user" || message.role === "assistant" ? message.role : "system";
  return {
    id,
    role,
    parts: typeof message.content === "string" ? [{ type: "text", text: message.content }] : [],
  };
}
