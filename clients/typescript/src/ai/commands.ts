// Reading what a browser sent. Only the fields that are named here get past.
import type { UIMessage } from "ai";
import type { JsonObject } from "../api.ts";
import { ChatError, type Command } from "./protocol.ts";

// The store's own limit, unless it was changed.
const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** The command, and the `body` that the page added to it. */
export async function readCommand(request: Request): Promise<{ command: Command; body: JsonObject }> {
  // Another site can make a browser post a form with our cookies, but not JSON.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("Content-Type") ?? "")) {
    throw refusal("Content-Type", "application/json");
  }
  const given = object(await readJson(request), "The request");
  return { command: commandOf(given), body: object(given.body ?? {}, "body") };
}

async function readJson(request: Request): Promise<unknown> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      size += bytes.length;
      controller.enqueue(bytes);
      if (size > MAX_BODY_BYTES) controller.terminate();
    },
  });
  const parsed = await new Response(request.body?.pipeThrough(limit)).json().catch(() => undefined);
  if (size > MAX_BODY_BYTES) throw new ChatError("too_large", "This message is too large.");
  return parsed;
}

function commandOf(given: JsonObject): Command {
  const { action } = given;
  const field = (name: string) => text(given[name], name);
  switch (action) {
    case "send":
    case "edit":
      return { action, version: field("version"), message: userMessage(object(given.message, "message")) };
    case "regenerate":
      return { action, version: field("version"), question: field("question") };
    case "stop":
      return { action, question: field("question") };
    case "answer": {
      const approvals = objects(given.approvals, "approvals").map(({ id, approved, reason }) => {
        if (typeof approved !== "boolean") throw refusal("approved", "true or false");
        return { id: text(id, "id"), approved, reason: optionalText(reason, "reason") };
      });
      const outputs = objects(given.outputs, "outputs").map(({ toolCallId, output, errorText }) => ({
        toolCallId: text(toolCallId, "toolCallId"),
        output,
        errorText: optionalText(errorText, "errorText"),
      }));
      return { action, version: field("version"), messageId: field("messageId"), approvals, outputs };
    }
    default:
      throw refusal("action", "one that storedChat from vendostore/ai sends");
  }
}

function userMessage({ id, role, parts, metadata }: JsonObject): UIMessage {
  if (role !== "user") throw refusal("message.role", '"user"');
  const checked = objects(parts, "message.parts").map(userPart);
  if (!checked.length) throw refusal("message.parts", "a list of at least one part");
  return { id: text(id, "message.id"), role, parts: checked, metadata };
}

/** A provider's options and file references are dropped: they would act with the app's own account. */
function userPart(part: JsonObject): UIMessage["parts"][number] {
  const type = text(part.type, "A part's type");
  if (type === "text") return { type, text: text(part.text, "text") };
  if (type.startsWith("data-"))
    return { type: type as `data-${string}`, id: optionalText(part.id, "id"), data: part.data };
  if (type !== "file") throw refusal("A part of a user's message", "text, a file or data");
  const url = text(part.url, "url");
  if (!isFileUrl(url)) throw refusal("A file's url", "an https: URL, or a data: URL in base64");
  return {
    type,
    url,
    mediaType: text(part.mediaType, "mediaType"),
    filename: optionalText(part.filename, "filename"),
  };
}

/** The SDK reads every data: URL as base64. One that it cannot read would fail each later turn too. */
function isFileUrl(url: string): boolean {
  if (url.startsWith("https:")) return URL.canParse(url);
  const header = /^data:[^,]+;base64,/.exec(url);
  if (!header) return false;
  try {
    atob(url.slice(header[0].length));
    return true;
  } catch {
    return false;
  }
}

function object(value: unknown, field: string): JsonObject {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw refusal(field, "a JSON object");
  return value as JsonObject;
}

function objects(value: unknown, field: string): JsonObject[] {
  if (!Array.isArray(value)) throw refusal(field, "a list");
  return value.map((each) => object(each, `Each of ${field}`));
}

function text(value: unknown, field: string): string {
  if (typeof value !== "string") throw refusal(field, "a string");
  return value;
}

function optionalText(value: unknown, field: string): string | undefined {
  return value == null ? undefined : text(value, field);
}

function refusal(field: string, expected: string): ChatError {
  return new ChatError("invalid", `${field} must be ${expected}.`);
}
