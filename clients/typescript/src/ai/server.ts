// The chat's route, and its worker.
import type { ToolSet, UIMessage } from "ai";
import {
  AlreadyClaimed,
  Conflict,
  Invalid,
  invalid,
  LimitExceeded,
  RunPaused,
  ThreadNotOwned,
  Unavailable,
} from "../errors.ts";
import type { CallOptions } from "../routes.ts";
import { sleep } from "../time.ts";
import { advance, stop } from "./advancing.ts";
import { readCommand } from "./commands.ts";
import { type ChatOptions, type Place, report } from "./options.ts";
import { ChatError, messageOf, stale } from "./protocol.ts";
import { newsOf, relay, resume } from "./reading.ts";
import { deleteLog } from "./reply-log.ts";
import { kindOf, stateOf } from "./runs.ts";
import { busy, takeTurn } from "./turns.ts";

const WORK_PAUSE_SECONDS = 1;
// So that a backlog is started a little at a time.
const RUNS_AT_A_TIME = 20;
const PRIVATE = { "Cache-Control": "no-store" };

type Handler = (request: Request) => Promise<Response>;

export interface ChatServer {
  /** Serves one URL, with any method. `GET`, `POST` and `DELETE` are this too, for a route file to export. */
  handler: Handler;
  GET: Handler;
  POST: Handler;
  DELETE: Handler;
  /** A chat's messages, for rendering on the server. Another user's chat is empty. */
  load(user: string, chatId: string): Promise<UIMessage[]>;
  /** Goes on with replies whose approvals were answered while no tab was open, and closes those of dead writers. */
  work(options?: CallOptions): Promise<void>;
  /** One round of `work`, for a scheduled function. */
  workOnce(): Promise<void>;
}

export function createChat<Tools extends ToolSet>(given: ChatOptions<Tools>): ChatServer {
  const options = given as unknown as ChatOptions;
  if (!options.name) throw invalid("name", "must name this agent");
  const placeOf = (user: string, chatId: string): Place => ({
    options,
    store: options.store.asSubject(user),
    user,
    chatId,
  });

  const handler: Handler = async (request) => {
    try {
      const user = await options.user(request);
      if (!user) throw new ChatError("unauthenticated", "Please sign in.");
      const query = new URL(request.url).searchParams;
      return await serve(placeOf(user, query.get("chat") ?? ""), request, query);
    } catch (error) {
      const { code, message, status } = refusalOf(error);
      if (status >= 500 && !request.signal.aborted) report({ options }, error);
      return Response.json({ error: { code, message } }, { status, headers: PRIVATE });
    }
  };

  const workOnce = async () => {
    const ready = options.store.runs.listReady({
      kind: kindOf(options),
      all_subjects: true,
      limit: RUNS_AT_A_TIME,
    });
    const advancing = (await ready.page()).items.map((run) => advance(placeOf(run.subject, run.thread_id)));
    await Promise.all(advancing.map((each) => each.catch((error) => report({ options }, error))));
  };

  return {
    handler,
    GET: handler,
    POST: handler,
    DELETE: handler,
    workOnce,
    load: async (user, chatId) =>
      (await placeOf(user, chatId).store.threads.list(chatId).all()).map(messageOf),
    async work({ signal } = {}) {
      while (!signal?.aborted) {
        await workOnce().catch((error) => report({ options }, error));
        await sleep(WORK_PAUSE_SECONDS, signal).catch(() => null);
      }
    },
  };
}

async function serve(place: Place, request: Request, query: URLSearchParams): Promise<Response> {
  const { method, signal } = request;
  if (method === "GET") {
    if (query.has("resume")) return resume(place, signal);
    const news = await newsOf(place, query.get("cursor") ?? undefined, query.has("wait"), signal);
    return Response.json(news, { headers: PRIVATE });
  }
  if (method === "POST") {
    const { command, body } = await readCommand(request);
    if (command.action === "stop") {
      await stop(place, command.question, signal);
    } else {
      const started = await takeTurn(place, command, body);
      if (started) return relay(place, started, signal);
    }
  } else if (method === "DELETE") {
    const log = (await stateOf(place))?.reply?.log;
    await place.store.threads.delete(place.chatId);
    if (log) await deleteLog(place, log);
  } else {
    return new Response(null, { status: 405, headers: { Allow: "GET, POST, DELETE" } });
  }
  return new Response(null, { status: 204 });
}

/** What the browser is told. The store's own words can name its address, so they are passed on only for bad input. */
function refusalOf(error: unknown): ChatError {
  if (error instanceof ChatError) return error;
  if (error instanceof ThreadNotOwned) return new ChatError("not_found", "There is no such chat.");
  if (error instanceof RunPaused || error instanceof AlreadyClaimed) return busy();
  if (error instanceof Conflict) return stale();
  if (error instanceof LimitExceeded) return new ChatError("too_large", error.message);
  if (error instanceof Invalid) return new ChatError("invalid", error.message);
  if (error instanceof Unavailable)
    return new ChatError("unavailable", "The chat is unavailable. Please try again.");
  return new ChatError("internal", "An error occurred.");
}
