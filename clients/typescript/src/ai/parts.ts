// Messages and their tool calls, as values.
import {
  type DynamicToolUIPart,
  getToolName,
  isToolUIPart,
  readUIMessageStream,
  type ToolUIPart,
  type UIMessage,
  type UIMessageChunk,
} from "ai";
import type { Approval, ToolOutput } from "./protocol.ts";

export type Call = ToolUIPart | DynamicToolUIPart;

export const MAY_HAVE_RUN = "This call was interrupted. It may have run, and it was not run again.";
export const WITHDRAWN = "The request to approve this call was withdrawn, so it did not run.";

/** The id of the user's latest message. */
export function questionOf(history: UIMessage[]): string {
  return history.findLast((message) => message.role === "user")?.id ?? "";
}

export function callsOf(message: UIMessage | undefined): Call[] {
  return message?.parts.filter(isToolUIPart) ?? [];
}

export function mapCalls(message: UIMessage, change: (call: Call) => Call): UIMessage {
  return { ...message, parts: message.parts.map((part) => (isToolUIPart(part) ? change(part) : part)) };
}

/** The calls that wait for a person. */
export function requestsOf(message: UIMessage | undefined): Call[] {
  return callsOf(message).filter((call) => call.state === "approval-requested");
}

export function hasResult(call: Call): boolean {
  if (call.state === "output-available") return !call.preliminary;
  return call.state === "output-error" || call.state === "output-denied";
}

export function answered(call: Call, { approved, reason }: Omit<Approval, "id">): Call {
  return { ...call, state: "approval-responded", approval: { ...call.approval, approved, reason } } as Call;
}

export function denied(call: Call, reason: string | undefined): Call {
  return { ...answered(call, { approved: false, reason }), state: "output-denied" } as Call;
}

export function finished(call: Call, { output = null, errorText }: Omit<ToolOutput, "toolCallId">): Call {
  const result =
    errorText === undefined ? { state: "output-available", output } : { state: "output-error", errorText };
  return { ...call, output: undefined, preliminary: undefined, ...result } as Call;
}

/** Gives a call a result if it has none, since a model refuses a history that holds such a call. */
export function closed(call: Call): Call {
  if (hasResult(call)) return call;
  if (call.state === "approval-requested") return denied(call, WITHDRAWN);
  if (call.approval?.approved === false) return denied(call, call.approval.reason);
  if (call.state !== "input-streaming") return finished(call, { errorText: MAY_HAVE_RUN });
  const unfinished = { ...call, input: call.input ?? {}, rawInput: undefined };
  return finished(unfinished as Call, { errorText: "This call was cut short, so it did not run." });
}

/** The message that `chunks` make of `base`. No text in it is still streaming. */
export async function fold(base: UIMessage, chunks: UIMessageChunk[]): Promise<UIMessage> {
  let message = base;
  const stream = new ReadableStream<UIMessageChunk>({
    start(controller) {
      for (const chunk of chunks) controller.enqueue(chunk);
      controller.close();
    },
  });
  for await (message of readUIMessageStream({ message: structuredClone(base), stream }));
  const parts = message.parts
    .map((part) =>
      part.type === "text" || part.type === "reasoning" ? { ...part, state: "done" as const } : part,
    )
    // Some providers refuse empty text, which a reply that was cut short can end in.
    .filter((part) => part.type !== "text" || part.text || part.providerMetadata);
  return { ...message, parts };
}

/** Chunks that rebuild a message, for a reader who joins a reply after an approval. */
export function replayOf(message: UIMessage): UIMessageChunk[] {
  return message.parts.flatMap((part, index): object[] => {
    if (isToolUIPart(part)) return replayOfCall(part);
    if (part.type === "step-start") return [{ type: "start-step" }];
    // Any other part is its own chunk.
    if (part.type !== "text" && part.type !== "reasoning") return [part];
    const id = `earlier-${index}`;
    return [
      { type: `${part.type}-start`, id },
      { type: `${part.type}-delta`, id, delta: part.text },
      { type: `${part.type}-end`, id },
    ];
  }) as UIMessageChunk[];
}

function replayOfCall(call: Call): UIMessageChunk[] {
  const { toolCallId, input, title, providerExecuted, approval } = call;
  const named = {
    toolCallId,
    toolName: getToolName(call),
    dynamic: call.type === "dynamic-tool",
    title,
    providerExecuted,
  };
  // This sets the input as `tool-input-available` does, which would make the page run its tool again.
  const chunks: UIMessageChunk[] = [
    { type: "tool-input-error", ...named, input, errorText: call.errorText ?? "" },
  ];
  if (approval) {
    const { id: approvalId, approved = false, reason, descriptor: approvalDescriptor } = approval;
    chunks.push({ type: "tool-approval-request", toolCallId, approvalId, approvalDescriptor });
    chunks.push({ type: "tool-approval-response", approvalId, approved, reason });
  }
  if (call.state === "output-available")
    chunks.push({ type: "tool-output-available", toolCallId, output: call.output });
  if (call.state === "output-error")
    chunks.push({ type: "tool-output-error", toolCallId, errorText: call.errorText });
  if (call.state === "output-denied") chunks.push({ type: "tool-output-denied", toolCallId });
  return chunks;
}
