// Starting a reply and writing it. It goes on whether or not anyone is reading.
import {
  convertToModelMessages,
  streamText,
  toUIMessageStream,
  type UIMessage,
  type UIMessageChunk,
} from "ai";
import type { JsonObject } from "../api.ts";
import { ignoring, NotFound, StreamClosed, Unavailable } from "../errors.ts";
import type { StreamWriter } from "../stream-writer.ts";
import { sleep } from "../time.ts";
import { mintId } from "../transport.ts";
import { ApprovedTools } from "./approved-tools.ts";
import { type Agent, agentFor, type Place, report } from "./options.ts";
import { closed, mapCalls, questionOf } from "./parts.ts";
import { cutLog, deleteLog, lineOf, openLog } from "./reply-log.ts";
import { holding, inBackground, kindOf, type Writing } from "./runs.ts";
import { settle } from "./settling.ts";

const STOP_CHECK_SECONDS = 0.5;
// The cause can hold secrets, so only `onError` gets it.
const FAILED: UIMessageChunk = { type: "error", errorText: "An error occurred." };

export interface Start {
  /** What the model sees. The reply goes on from its last message if that is the assistant's. */
  history: UIMessage[];
  body: JsonObject;
  replaces?: string[];
  calls?: string[];
  /** What is written as the run is taken, and under which guards. */
  write: {
    messages?: UIMessage[];
    remove?: string[];
    lease?: string;
    expected_tail?: number;
    expected_revisions: Record<string, number | null>;
  };
}

export async function startReply(
  place: Place,
  { history, body, replaces = [], calls = [], write }: Start,
): Promise<Writing> {
  const agent = await agentFor(place, body);
  const last = history.at(-1);
  const continues = last?.role === "assistant";
  const state: Writing = {
    question: questionOf(history),
    messageId: continues ? last.id : mintId(),
    body,
    reply: { log: `vercel-ai/${mintId()}`, continues, replaces, calls },
  };
  // The log comes first, so that a run never names one that is yet to be made.
  const writer = await openLog(place, state.reply.log);
  const run = { ...write, by_id: true, kind: kindOf(place.options), state };
  const claim = await place.store.runs.pause(place.chatId, run).catch(async (error) => {
    await deleteLog(place, state.reply.log).catch(ignoring(Unavailable));
    throw error;
  });
  const approved = new ApprovedTools(place, agent.tools);
  const writing = holding(place, claim, async (lost) => {
    const generate = (signal: AbortSignal) => chunksOf(place, agent, approved, history, signal);
    await writeLog(place, state, writer, lost, generate);
    await settle(place, claim.lease, state);
  });
  inBackground(
    place,
    writing.finally(() => approved.end()),
  );
  return state;
}

async function writeLog(
  place: Place,
  { messageId, reply: { log } }: Writing,
  writer: StreamWriter,
  lost: AbortSignal,
  generate: (signal: AbortSignal) => Promise<ReadableStream<UIMessageChunk>>,
): Promise<void> {
  const over = new AbortController();
  const signal = AbortSignal.any([lost, over.signal]);
  // A Stop, on any worker, closes the log. A writer that is waiting for a model or a tool would not notice.
  untilClosed(place, log, signal)
    .finally(() => over.abort())
    .catch((error) => signal.aborted || report(place, error));
  try {
    await writer.write(lineOf({ type: "start", messageId }));
    const sink = new WritableStream<UIMessageChunk>({ write: (chunk) => writer.write(lineOf(chunk)) });
    // Without preventCancel, this would wait for a tool that ignores the signal.
    await (await generate(signal)).pipeTo(sink, { signal, preventCancel: true });
    await writer.close();
  } catch (error) {
    if (signal.aborted || error instanceof StreamClosed || error instanceof NotFound) return;
    report(place, error);
    await writer.flush().catch(() => null); // Its failure is the one just reported.
    await cutLog(place, log, FAILED);
  } finally {
    over.abort();
  }
}

async function untilClosed({ store }: Place, log: string, signal: AbortSignal): Promise<void> {
  while (true) {
    await sleep(STOP_CHECK_SECONDS, signal);
    const stream = await store.streams.get(log, { signal }).catch((error) => {
      ignoring(Unavailable)(error);
      return { closed: false };
    });
    if (!stream || stream.closed) return;
  }
}

async function chunksOf(
  place: Place,
  agent: Agent,
  approved: ApprovedTools,
  history: UIMessage[],
  abortSignal: AbortSignal,
) {
  const last = history.at(-1);
  const seen = history.map((message) => {
    // A summary is stored as a system message, but so is one that a browser once made up. Neither instructs.
    if (message.role === "system" && !agent.allowSystemInMessages)
      return { ...message, role: "user" as const };
    return message === last ? message : mapCalls(message, closed);
  });
  const messages = await convertToModelMessages(
    seen.filter((message) => message.parts.length),
    { tools: agent.tools },
  );
  if (last) await approved.guard(last);
  const { tools } = approved;
  const onError = ({ error }: { error: unknown }) => report(place, error);
  const { stream } = streamText({ onError, ...agent, tools, messages, abortSignal });
  const observing = new TransformStream<UIMessageChunk, UIMessageChunk>({
    transform(chunk, controller) {
      approved.observe(chunk);
      controller.enqueue(chunk);
    },
  });
  return toUIMessageStream({ ...place.options.ui, stream, tools }).pipeThrough(observing);
}
