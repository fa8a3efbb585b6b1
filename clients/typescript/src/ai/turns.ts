// What a tab asks for, checked against the stored thread. The model only ever sees what is stored.
import { getToolName, type UIMessage } from "ai";
import type { JsonObject, StoredMessage } from "../api.ts";
import { advance, repeat, whileHeld } from "./advancing.ts";
import { answer } from "./approvals.ts";
import { agentFor, type Place } from "./options.ts";
import { closed, finished, mapCalls, requestsOf } from "./parts.ts";
import { ChatError, type Command, messageOf, stale, type ToolOutput, versionOf } from "./protocol.ts";
import { startReply } from "./replying.ts";
import { kindOf, stateOf, type Writing } from "./runs.ts";

// The version is compared over the whole transcript. The store then guards this much of its end.
const GUARDED_MESSAGES = 200;

type Of<Action> = Extract<Command, { action: Action }>;

export const busy = () =>
  new ChatError(
    "busy",
    "The last reply is still being written or waits for an approval. Let it finish, or stop it.",
  );

/** Gives the reply that it started, if the tab can follow that from what it shows. */
export async function takeTurn(
  place: Place,
  command: Exclude<Command, Of<"stop">>,
  body: JsonObject,
): Promise<Writing | null> {
  if (command.action === "answer") return takeAnswers(place, command, body);
  await advance(place);
  const rows = await transcriptOf(place);
  if (versionOf(rows) !== command.version) throw stale();

  const id = command.action === "regenerate" ? command.question : command.message.id;
  const index = rows.findIndex((row) => row.id === id);
  const [history, guards] = [rows.map(messageOf), guardsOf(rows)];
  if (command.action === "send") {
    if (index >= 0) throw new ChatError("invalid", "This chat already has a message with that id.");
    const { message } = command;
    return startReply(place, {
      history: [...history, message],
      body,
      write: { ...guards, messages: [message] },
    });
  }
  if (history[index]?.role !== "user")
    throw new ChatError("invalid", "That is not one of the user's messages.");
  const later = rows.slice(index + 1).map((row) => row.id);
  if (command.action === "regenerate") {
    return startReply(place, { history: history.slice(0, index + 1), body, replaces: later, write: guards });
  }
  const write = { ...guards, messages: [command.message], remove: later };
  return startReply(place, { history: [...history.slice(0, index), command.message], body, write });
}

async function takeAnswers(place: Place, command: Of<"answer">, body: JsonObject): Promise<Writing | null> {
  const { messageId, approvals, outputs } = command;
  const rows = await transcriptOf(place);
  const history = rows.map(messageOf);
  const last = history.pop();
  const isCurrent =
    versionOf(rows) === command.version && last?.id === messageId && last.role === "assistant";
  const run = await stateOf(place);
  // An approval needs no version: the parked call itself says whether it comes in time.
  if (!isCurrent && !approvals.length) throw stale();
  if (isCurrent && !approvals.length && !run) {
    if (requestsOf(last).length) throw busy();
    const message = mapCalls(await withOutputs(place, last, outputs, body), closed);
    return startReply(place, {
      history: [...history, message],
      body,
      write: { ...guardsOf(rows), messages: [message] },
    });
  }
  if (isCurrent && run && outputs.length)
    await saveOutputs(place, await withOutputs(place, last, outputs, run.body), rows);
  for (const approval of approvals) await answer(place, messageId, approval);
  const started = await advance(place);
  return isCurrent ? started : null;
}

/** A page may give only the result of a call that is open, to a tool that the server cannot run. */
async function withOutputs(
  place: Place,
  message: UIMessage,
  outputs: ToolOutput[],
  body: JsonObject,
): Promise<UIMessage> {
  const { tools = {} } = await agentFor(place, body);
  const unused = new Map(outputs.map((output) => [output.toolCallId, output]));
  const changed = mapCalls(message, (call) => {
    const [name, output] = [getToolName(call), unused.get(call.toolCallId)];
    const runsInPage = Object.hasOwn(tools, name) && !tools[name]?.execute && !call.providerExecuted;
    if (!output || !runsInPage || call.state !== "input-available") return call;
    unused.delete(call.toolCallId);
    return finished(call, output);
  });
  if (unused.size) throw new ChatError("forbidden", "This tool's result cannot come from the page.");
  return changed;
}

/** Keeps the page's results while the same message still waits for approvals. */
async function saveOutputs(place: Place, message: UIMessage, rows: StoredMessage[]): Promise<void> {
  const { store, chatId, options } = place;
  await repeat(undefined, async () => {
    const run = await store.runs.get(chatId);
    if (!run || (await stateOf(place))?.reply !== null) throw stale();
    const isSaved = await whileHeld(place, async (state, { lease }) => {
      const write = { ...guardsOf(rows), messages: [message], by_id: true };
      await store.runs.pause(chatId, {
        ...write,
        lease,
        kind: kindOf(options),
        state,
        waits_for: run.waits_for,
      });
      await store.runs.release(chatId, { lease });
      return true;
    });
    return !isSaved;
  });
}

function transcriptOf({ store, chatId }: Place): Promise<StoredMessage[]> {
  return store.threads.list(chatId).all();
}

function guardsOf(rows: StoredMessage[]) {
  const revisions = rows.slice(-GUARDED_MESSAGES).map((row) => [row.id, row.revision] as const);
  return { expected_tail: rows.at(-1)?.seq ?? -1, expected_revisions: Object.fromEntries(revisions) };
}
