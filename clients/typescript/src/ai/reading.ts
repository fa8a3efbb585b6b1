// What a tab reads: the thread's changes, and the reply that is being written.
import { createUIMessageStreamResponse, type UIMessageChunk } from "ai";
import { ignoring, NotFound, Unavailable } from "../errors.ts";
import { HOLD_SECONDS } from "../routes.ts";
import { sleep } from "../time.ts";
import { adopt, advance, untilSaved } from "./advancing.ts";
import { answersTo } from "./approvals.ts";
import { type Place, report } from "./options.ts";
import { replayOf } from "./parts.ts";
import type { News } from "./protocol.ts";
import { followLog } from "./reply-log.ts";
import { lastMessage, stateOf, type Writing } from "./runs.ts";

const RESCUE_CHECK_SECONDS = 2;
const KEEP_ALIVE_MS = 15_000;

/** With `wait`, holds on until the thread changes or an approval is answered. */
export async function newsOf(
  place: Place,
  cursor: string | undefined,
  wait: boolean,
  signal: AbortSignal,
): Promise<News> {
  const look = async (isNew: boolean) => {
    // A fault in moving the chat on must not keep its user from reading it.
    await (isNew ? adopt(place) : Promise.resolve())
      .then(() => advance(place))
      .catch((error) => report(place, error));
    const { changes, state } = await snapshot(place, cursor, signal);
    const last = state && !state.reply ? await lastMessage(place) : null;
    const { answers, open } = last ? await answersTo(place, last.message) : { answers: [], open: [] };
    const replying = state?.reply ? { replaces: state.reply.replaces } : null;
    return { news: { ...changes, replying, answered: answers }, open };
  };
  const { news, open } = await look(cursor === undefined);
  if (!wait || news.cursor !== cursor || news.replying) return news;

  const over = new AbortController();
  const waiting = { timeout: HOLD_SECONDS, signal: AbortSignal.any([signal, over.signal]) };
  await Promise.race([
    place.store.threads.waitChanges(place.chatId, { cursor, last: 0, ...waiting }),
    ...open.map((id) => place.store.elicitation.waitResult(id, waiting).catch(ignoring(NotFound))),
  ]).finally(() => over.abort());
  return (await look(false)).news;
}

/** The thread's changes with the run as it was then. Whatever changes the run later also moves the cursor. */
async function snapshot(place: Place, cursor: string | undefined, signal: AbortSignal) {
  for (let before = await stateOf(place); ; ) {
    const { thread: _, ...changes } = await place.store.threads.changes(place.chatId, { cursor }, { signal });
    const state = await stateOf(place);
    if (JSON.stringify(state) === JSON.stringify(before)) return { changes, state };
    before = state;
  }
}

/** The reply that is being written, from its start, or a 204. */
export async function resume(place: Place, signal: AbortSignal): Promise<Response> {
  while (true) {
    const state = await stateOf(place);
    if (!state?.reply) return new Response(null, { status: 204 });
    if (!state.reply.continues) return relay(place, state as Writing, signal);
    const earlier = (await lastMessage(place))?.message;
    // Otherwise the reply was saved meanwhile, and the message already holds it.
    if ((await stateOf(place))?.reply?.log !== state.reply.log) continue;
    const start: UIMessageChunk = {
      type: "start",
      messageId: state.messageId,
      messageMetadata: earlier?.metadata,
    };
    return relay(place, state as Writing, signal, earlier ? [start, ...replayOf(earlier)] : []);
  }
}

/** Streams a reply. The response ends only once the reply is in the thread, so the next turn can follow it. */
export function relay(
  place: Place,
  { reply }: Writing,
  gone: AbortSignal,
  first: UIMessageChunk[] = [],
): Response {
  const over = new AbortController();
  const signal = AbortSignal.any([gone, over.signal]);

  async function* chunks(): AsyncGenerator<UIMessageChunk> {
    yield* first;
    const deleted = new AbortController();
    watchWriter(place, reply.log, signal).then(
      () => deleted.abort(),
      () => null,
    ); // It ends by being aborted.
    const heldBack = [];
    try {
      for await (const chunk of followLog(place, reply.log, AbortSignal.any([signal, deleted.signal]))) {
        // An error ends the tab's reading, and a request cannot be answered until it is parked.
        if (chunk.type === "error" || (chunk.type === "tool-approval-request" && !chunk.isAutomatic))
          heldBack.push(chunk);
        else yield chunk;
      }
    } catch (error) {
      if (!deleted.signal.aborted) throw error;
    }
    await untilSaved(place, reply.log, signal);
    yield* heldBack;
  }

  const source = chunks();
  const stream = new ReadableStream<UIMessageChunk>({
    async pull(controller) {
      try {
        const { done, value } = await source.next();
        if (!done) return controller.enqueue(value);
        controller.close();
      } catch (error) {
        if (!signal.aborted) report(place, error);
        controller.error(error);
      }
      over.abort();
    },
    cancel: () => over.abort(),
  });
  return createUIMessageStreamResponse({
    stream,
    keepAliveMs: KEEP_ALIVE_MS,
    headers: { "Cache-Control": "no-store, no-transform" },
  });
}

/** Rescues the reply if its writer dies. Returns if the run has gone and left the log open, which nothing would close. */
async function watchWriter(place: Place, log: string, signal: AbortSignal): Promise<void> {
  while (true) {
    await sleep(RESCUE_CHECK_SECONDS, signal);
    try {
      if ((await stateOf(place))?.reply?.log === log) await advance(place);
      else if ((await place.store.streams.get(log))?.closed === false) return;
    } catch (error) {
      if (!(error instanceof Unavailable)) report(place, error);
    }
  }
}
