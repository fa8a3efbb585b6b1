// Tool approvals as parked calls. The store, and never a message, says what was approved and what has run.
import { getToolName, type UIMessage } from "ai";
import type { JsonObject, Question } from "../api.ts";
import { AlreadyExists, AlreadyResolved, Forbidden, ignoring, NotFound } from "../errors.ts";
import { hex } from "../transport.ts";
import type { Place } from "./options.ts";
import {
  answered,
  type Call,
  callsOf,
  closed,
  denied,
  finished,
  hasResult,
  MAY_HAVE_RUN,
  mapCalls,
  requestsOf,
  WITHDRAWN,
} from "./parts.ts";
import { type Approval, ChatError, stale } from "./protocol.ts";

const DAY = 24 * 3600;
// Content, such as a smaller amount, would be stored and then ignored. This has it refused.
const NO_CONTENT = { type: "object", properties: {}, additionalProperties: false };
const REFUSALS: Record<string, string> = {
  decline: "This call was declined, so it did not run.",
  expired: "Nobody approved this call in time, so it did not run.",
};

/** The same on every worker, so that parking a call again finds the first. */
export async function parkedId(
  { chatId }: Place,
  messageId: string,
  approvalId: string | undefined,
): Promise<string> {
  const name = new TextEncoder().encode(JSON.stringify([chatId, messageId, approvalId]));
  return `approval-${hex(new Uint8Array(await crypto.subtle.digest("SHA-256", name), 0, 16))}`;
}

export function parkedIds(place: Place, message: UIMessage): Promise<string[]> {
  return Promise.all(requestsOf(message).map((call) => parkedId(place, message.id, call.approval?.id)));
}

/** Parks the calls that wait for a person, and notes in each who must answer it. */
export function park(place: Place, message: UIMessage, body: JsonObject): Promise<UIMessage> {
  const { store, user, chatId, options } = place;
  return eachCall(place, message, async (call, id) => {
    if (call.state !== "approval-requested") return call;
    const [toolName, input] = [getToolName(call), call.input ?? null];
    const asking = await options.approval?.({ user, chatId, body, toolName, input });
    const fields = {
      ...asking,
      message: asking?.message ?? `Allow the agent to call ${toolName}?`,
      ttl_seconds: asking?.ttl_seconds ?? DAY,
      session_id: chatId,
      thread_id: chatId,
      tool_name: toolName,
      tool_input: input,
      requested_schema: NO_CONTENT,
    };
    const parked =
      (await store.elicitation.setPendingFallback(id, fields).catch(ignoring(AlreadyExists))) ??
      (await store.elicitation.get(id));
    const approver = parked?.approver;
    return approver && approver !== user
      ? { ...call, approval: { ...call.approval, descriptor: { approver } } }
      : call;
  });
}

/** Gives the user's answer. The same answer again, as from a second tab, is no error. */
export async function answer(
  place: Place,
  messageId: string,
  { id, approved, reason }: Approval,
): Promise<void> {
  const status = approved ? "accept" : "decline";
  const parked = await parkedId(place, messageId, id);
  try {
    await place.store.elicitation.publishResult(parked, { status, reason: reason || undefined });
  } catch (error) {
    if (error instanceof NotFound) throw stale();
    if (error instanceof Forbidden) {
      // Otherwise it is the key that may not answer, which is for the operator to hear.
      const approver = (await place.store.elicitation.get(parked))?.approver ?? place.user;
      if (approver !== place.user)
        throw new ChatError("forbidden", "Someone else has to answer this request.");
    }
    if (!(error instanceof AlreadyResolved)) throw error;
    if (error.details.status === status) return;
    const fate = { accept: "already been approved", decline: "already been denied", expired: "expired" };
    throw new ChatError(
      "too_late",
      `Too late: this request has ${fate[error.details.status as "accept"] ?? "been withdrawn"}.`,
    );
  }
}

/** The answers so far to the calls that a message waits for, and the parked calls that are still open. */
export async function answersTo(
  place: Place,
  message: UIMessage,
): Promise<{ answers: Approval[]; open: string[] }> {
  const [answers, open] = [[] as Approval[], [] as string[]];
  await eachCall(place, message, async (call, id) => {
    if (call.state !== "approval-requested") return call;
    const question = await place.store.elicitation.get(id);
    if (question?.status === "pending") open.push(id);
    else answers.push({ id: call.approval.id, approved: question?.status === "accept" });
    return call;
  });
  return { answers, open };
}

/** Writes the answers into the message. An approved call gets the input that was approved. */
export function withAnswers(place: Place, message: UIMessage): Promise<UIMessage> {
  return eachCall(place, message, async (call, id) => {
    if (call.state !== "approval-requested") return closed(call);
    const parked = await place.store.elicitation.getPendingFallback(id);
    if (parked?.status !== "accept" || parked.run_status || parked.tool_name !== getToolName(call)) {
      const ended = await withOutcome(place, call, id);
      // The SDK passes a denial on, to a provider that runs the tool too, and then closes the call.
      return ended.state === "output-denied" ? answered(ended, ended.approval) : ended;
    }
    // The SDK would check an edited input against what the model first wrote.
    const { inputSchemaInput: _, ...unlinked } = call.approval;
    const approved = {
      ...call,
      input: parked.tool_input,
      approval: parked.edited ? unlinked : call.approval,
    };
    return answered(approved as Call, { approved: true, reason: parked.reason ?? undefined });
  });
}

/** Ends every call that has no result, and makes sure that none of them runs later. */
export function closeCalls(place: Place, message: UIMessage): Promise<UIMessage> {
  return eachCall(place, message, async (call, id) => {
    const wasAsked = call.approval && !call.approval.isAutomatic && call.approval.approved !== false;
    if (!wasAsked || hasResult(call)) return closed(call);
    await withdraw(place, id);
    return withOutcome(place, call, id);
  });
}

/** Takes a call back, unless it was refused or has started. */
export async function withdraw({ store: { elicitation } }: Place, id: string): Promise<void> {
  // Cancelling keeps the call's input on record, which deleting does not.
  await elicitation.publishResult(id, { status: "cancel" }).catch(ignoring(AlreadyResolved, NotFound));
  const question = await elicitation.get(id);
  if (question?.status === "accept" && !question.run_status) await elicitation.deletePendingFallback(id);
}

async function withOutcome({ store: { elicitation } }: Place, call: Call, id: string): Promise<Call> {
  const question = await elicitation.get(id);
  if (!question) return closed(call);
  if (!question.run_status || question.run_status === "withdrawn") return denied(call, refusalOf(question));
  const outcome = await elicitation.getFallbackResult(id).catch(ignoring(NotFound));
  const approved = answered(call, { approved: true, reason: question.reason ?? undefined });
  if (outcome?.success) return finished(approved, { output: outcome.result });
  return finished(approved, {
    errorText: (question.run_status === "failed" && outcome?.error) || MAY_HAVE_RUN,
  });
}

function refusalOf({ status, reason }: Question): string {
  const refusal = REFUSALS[status] ?? WITHDRAWN;
  return reason && status !== "accept" ? `${refusal} The reason given: ${reason}` : refusal;
}

async function eachCall(place: Place, message: UIMessage, change: (call: Call, id: string) => Promise<Call>) {
  const changed = new Map<Call, Call>();
  for (const call of callsOf(message)) {
    changed.set(call, await change(call, await parkedId(place, message.id, call.approval?.id)));
  }
  return mapCalls(message, (call) => changed.get(call) ?? call);
}
