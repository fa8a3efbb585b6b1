import { type Changes, type JsonObject, type StoredMessage, ThreadsApi } from "./api.ts";
import type { CallOptions, WaitOptions } from "./routes.ts";

interface Following {
  cursor?: string;
  /** A reset starts from only this many messages. */
  last?: number;
}

export class Threads extends ThreadsApi {
  /** Like `list`, but just the messages, ready to hand to a model. */
  async messages<Message = JsonObject>(...given: Parameters<ThreadsApi["list"]>): Promise<Message[]> {
    return (await this.list(...given).all()).map((stored) => stored.message as Message);
  }

  /** As `changes`, once there are any. After `timeout` it gives none, with the same cursor. */
  waitChanges(
    threadId: string,
    { cursor, last, ...options }: Following & WaitOptions = {},
  ): Promise<Changes> {
    return this.http.poll(
      (wait) => this.changes(threadId, { cursor, last, wait }, options),
      (changes) => changes.cursor !== cursor,
      options,
    );
  }

  /** Each lot of changes as it comes, through outages, until you leave the loop or abort. */
  async *follow(
    threadId: string,
    { cursor, last, signal }: Following & CallOptions = {},
  ): AsyncGenerator<Changes> {
    while (true) {
      const changes = await this.waitChanges(threadId, { cursor, last, signal });
      cursor = changes.cursor;
      yield changes;
    }
  }
}

/** The transcript after these changes. */
export function applyChanges(
  transcript: readonly StoredMessage[],
  changes: Pick<Changes, "reset" | "removed" | "messages">,
): StoredMessage[] {
  const gone = new Set([...changes.removed, ...changes.messages.map((each) => each.id)]);
  const kept = changes.reset ? [] : transcript.filter((each) => !gone.has(each.id));
  return [...kept, ...changes.messages].sort((a, b) => a.seq - b.seq);
}
