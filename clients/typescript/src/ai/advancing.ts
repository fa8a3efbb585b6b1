// Moving a chat on when nobody holds its run. Tabs, readers and workers all call this, and the lease picks one.
import type { Claim } from "../api.ts";
import { Conflict, ignoring, NotFound } from "../errors.ts";
import { sleep } from "../time.ts";
import { answersTo, closeCalls, park, parkedIds, withAnswers, withdraw } from "./approvals.ts";
import type { Place } from "./options.ts";
import { questionOf, requestsOf } from "./parts.ts";
import { messageOf } from "./protocol.ts";
import { cutLog, STOPPED } from "./reply-log.ts";
import { startReply } from "./replying.ts";
import { holding, kindOf, lastMessage, type RunState, stateOf, tryClaim, type Writing } from "./runs.ts";
import { settle } from "./settling.ts";

const FIRST_PAUSE_SECONDS = 0.01;
const LONGEST_PAUSE_SECONDS = 0.5;

/** Closes a reply whose writer died, or goes on with one whose approvals are in. Gives a reply that it started. */
export async function advance(place: Place): Promise<Writing | null> {
  const seen = await stateOf(place);
  if (!seen || (!seen.reply && (await isStillAsking(place)))) return null;
  return whileHeld(place, async (state, claim) => {
    if (state.reply) await settle(place, claim.lease, state as Writing);
    else if (await isStillAsking(place)) await place.store.runs.release(place.chatId, { lease: claim.lease });
    else return goOn(place, state, claim);
    return null;
  });
}

/** Stops the reply to `question`, or withdraws the approvals that it waits for. A later reply is left alone. */
export async function stop(place: Place, question: string, signal?: AbortSignal): Promise<void> {
  const { store, chatId } = place;
  const end = async (state: RunState, { lease }: Claim) => {
    if (state.question !== question) return store.runs.release(chatId, { lease });
    if (state.reply) return settle(place, lease, state as Writing);
    const last = await lastMessage(place);
    if (last?.row.id !== state.messageId) return abandon(place, lease);
    const messages = [await closeCalls(place, last.message)];
    const expected_revisions = { [last.row.id]: last.row.revision };
    await store.runs.finish(chatId, { lease, messages, by_id: true, expected_revisions });
  };
  await repeat(signal, async () => {
    const state = await stateOf(place);
    if (state?.question !== question) return false;
    if (state.reply) await cutLog(place, state.reply.log, STOPPED);
    await whileHeld(place, end);
    return true;
  });
}

/** Waits until the reply in this log is in the thread, and saves it if its writer has died. */
export function untilSaved(place: Place, log: string, signal: AbortSignal): Promise<void> {
  return repeat(signal, async () => {
    if ((await stateOf(place))?.reply?.log !== log) return false;
    await advance(place);
    return true;
  });
}

/** Parks the approvals of a message that has no run, as in a thread that was forked or saved by other code. */
export async function adopt(place: Place): Promise<void> {
  const { store, chatId } = place;
  if (await store.runs.get(chatId)) return;
  const last = await lastMessage(place);
  if (last?.message.role !== "assistant" || !requestsOf(last.message).length) return;
  const message = await park(place, last.message, {});
  const history = (await store.threads.list(chatId).all()).map(messageOf);
  const state: RunState = { question: questionOf(history), messageId: message.id, body: {}, reply: null };
  const claim = await store.runs
    .pause(chatId, {
      kind: kindOf(place.options),
      state,
      waits_for: await parkedIds(place, message),
      messages: [message],
      by_id: true,
      expected_tail: last.row.seq,
      expected_revisions: { [message.id]: last.row.revision },
    })
    .catch(ignoring(Conflict));
  if (claim) await store.runs.release(chatId, { lease: claim.lease });
}

/** Does `work` if the run is free. The state is read after the claim, since only then does it stand still. */
export async function whileHeld<T>(
  place: Place,
  work: (state: RunState, claim: Claim) => Promise<T>,
): Promise<T | null> {
  const claim = await tryClaim(place);
  if (!claim) return null;
  const held = holding(place, claim, async () => {
    const state = await stateOf(place);
    if (state) return work(state, claim);
    await place.store.runs.release(place.chatId, { lease: claim.lease });
    return null;
  });
  return held.catch(ignoring(NotFound));
}

async function isStillAsking(place: Place): Promise<boolean> {
  const last = await lastMessage(place);
  return last !== null && (await answersTo(place, last.message)).open.length > 0;
}

/** Ends a run whose message has been removed. Nobody must be left to approve its calls. */
async function abandon(place: Place, lease: string): Promise<void> {
  const { store, chatId } = place;
  for (const id of (await store.runs.get(chatId))?.waits_for ?? []) await withdraw(place, id);
  await store.runs.finish(chatId, { lease });
}

async function goOn(place: Place, { messageId, body }: RunState, { lease }: Claim): Promise<Writing | null> {
  const rows = await place.store.threads.list(place.chatId).all();
  const last = rows.pop();
  if (last?.id !== messageId) {
    await abandon(place, lease);
    return null;
  }
  const message = await withAnswers(place, messageOf(last));
  return startReply(place, {
    history: [...rows.map(messageOf), message],
    body,
    calls: await parkedIds(place, messageOf(last)),
    write: { lease, messages: [message], expected_revisions: { [messageId]: last.revision } },
  });
}

/** Calls `step` while it gives true, with pauses that grow. */
export async function repeat(signal: AbortSignal | undefined, step: () => Promise<boolean>) {
  for (let pause = FIRST_PAUSE_SECONDS; await step(); pause = Math.min(pause * 2, LONGEST_PAUSE_SECONDS)) {
    await sleep(pause, signal);
  }
}
