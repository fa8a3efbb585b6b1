// A chat's run. While it exists nobody else adds to the thread, and its lease shows that a writer is alive.
import type { UIMessage } from "ai";
import type { Claim, JsonObject, StoredMessage } from "../api.ts";
import { AlreadyClaimed, ignoring, NotFound } from "../errors.ts";
import { renewing } from "../time.ts";
import { type ChatOptions, type Place, report } from "./options.ts";
import { messageOf } from "./protocol.ts";

export interface RunState {
  /** The user's message that is being answered. */
  question: string;
  /** The assistant's message that the run writes. */
  messageId: string;
  body: JsonObject;
  /** Null while the run waits for approvals. */
  reply: Reply | null;
}

export interface Reply {
  log: string;
  /** Whether the message is in the thread already, as after an approval. */
  continues: boolean;
  /** The messages that a regeneration removes, if it succeeds. */
  replaces: string[];
  /** The parked calls whose answers it acts on. */
  calls: string[];
}

export type Writing = RunState & { reply: Reply };

export function kindOf({ name }: Pick<ChatOptions, "name">): string {
  return `vercel-ai:${name}`;
}

/** Null also if the run is another agent's. */
export async function stateOf({ store, chatId, options }: Place): Promise<RunState | null> {
  const run = await store.runs.get(chatId);
  return run?.kind === kindOf(options) ? (run.state as RunState) : null;
}

/** Null if the run is gone, or someone else holds it. */
export function tryClaim({ store, chatId }: Place): Promise<Claim | null> {
  return store.runs.claim(chatId).catch(ignoring(AlreadyClaimed, NotFound));
}

/** Holds the run during `work`. If that fails, the run is let go, so that someone tries again after a pause. */
export async function holding<T>(
  place: Place,
  claim: Claim,
  work: (lost: AbortSignal) => Promise<T>,
): Promise<T> {
  const { store, chatId } = place;
  const { lease } = claim;
  try {
    return await renewing(
      claim.lease_seconds,
      (signal) => store.runs.claim(chatId, { lease }, { signal }),
      work,
    );
  } catch (error) {
    await store.runs.release(chatId, { lease, failed: true }).catch(() => null); // Or else the lease lapses.
    throw error;
  }
}

export function inBackground(place: Place, work: Promise<unknown>): void {
  const reported = work.catch((error) => report(place, error));
  place.options.waitUntil?.(reported);
}

export async function lastMessage({
  store,
  chatId,
}: Place): Promise<{ row: StoredMessage; message: UIMessage } | null> {
  const [row] = await store.threads.list(chatId, { last: 1 }).all();
  return row ? { row, message: messageOf(row) } : null;
}
