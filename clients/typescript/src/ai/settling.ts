// Turning a reply's log into a message. Its writer does this or, if that died, whoever takes the run next.
import type { UIMessage } from "ai";
import { AlreadyClaimed, Invalid, ignoring, isPassing, NotFound } from "../errors.ts";
import { sleep } from "../time.ts";
import { closeCalls, park, parkedIds, withdraw } from "./approvals.ts";
import { type Place, report } from "./options.ts";
import { fold } from "./parts.ts";
import { cutLog, deleteLog, followLog, INTERRUPTED } from "./reply-log.ts";
import { inBackground, kindOf, lastMessage, type Writing } from "./runs.ts";

// Readers get this long to reach the end of a log. One that does not gets the saved message.
const LINGER_SECONDS = 2;

/** Saves the reply, and ends the run or leaves it waiting for approvals. It can be done again after a kill. */
export async function settle(place: Place, lease: string, state: Writing): Promise<void> {
  const { log, calls } = state.reply;
  await cutLog(place, log, INTERRUPTED);
  // The SDK can refuse an approved call, which must not stay ready to run.
  for (const id of calls) await withdraw(place, id);
  // If the run has gone, the chat was deleted or someone else has settled it.
  const isMine = await place.store.runs.claim(place.chatId, { lease }).catch(async (error) => {
    if (error instanceof NotFound) await deleteLog(place, log);
    return ignoring(NotFound, AlreadyClaimed)(error);
  });
  if (!isMine) return;
  await save(place, lease, state);
  inBackground(
    place,
    sleep(LINGER_SECONDS).then(() => deleteLog(place, log)),
  );
}

async function save(place: Place, lease: string, state: Writing): Promise<void> {
  const { runs } = place.store;
  const { chatId } = place;
  const { log, continues, replaces } = state.reply;
  const last = await lastMessage(place);
  // The thread was cleared meanwhile, or the message that this goes on from was removed.
  if (!last || (continues && last.row.id !== state.messageId)) return runs.finish(chatId, { lease });

  const chunks = [];
  for await (const chunk of followLog(place, log)) chunks.push(chunk);
  let hasFailed = chunks.some((chunk) => chunk.type === "error");
  const base: UIMessage = continues ? last.message : { id: state.messageId, role: "assistant", parts: [] };
  let message = await fold(base, chunks);
  let isWhole = !hasFailed && chunks.at(-1)?.type === "finish";
  try {
    if (isWhole) message = await park(place, message, state.body);
  } catch (error) {
    if (isPassing(error)) throw error;
    report(place, error);
    [isWhole, hasFailed] = [false, true];
  }
  if (!isWhole) message = await closeCalls(place, message);
  const isEmpty = message.parts.every((part) => part.type === "step-start");
  if (isEmpty || (hasFailed && replaces.length)) return runs.finish(chatId, { lease });

  const waits_for = await parkedIds(place, message);
  const expected_revisions = { [message.id]: continues ? last.row.revision : null };
  const write = { lease, messages: [message], by_id: true, remove: replaces, expected_revisions };
  try {
    if (!waits_for.length) return await runs.finish(chatId, write);
    await runs.pause(chatId, {
      ...write,
      kind: kindOf(place.options),
      state: { ...state, reply: null },
      waits_for,
    });
    await runs.release(chatId, { lease });
  } catch (error) {
    if (!(error instanceof Invalid || error instanceof NotFound)) throw error;
    for (const id of waits_for) await withdraw(place, id);
    if (error instanceof NotFound) return;
    // A reply that the store will never take, as one past its size limit, must not block the chat.
    report(place, error);
    await runs.finish(chatId, { lease });
  }
}
