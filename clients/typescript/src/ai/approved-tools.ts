// Running approved calls through `resume`, so that each runs at most once and its outcome is on record.
import { getToolName, type ToolSet, type UIMessage, type UIMessageChunk } from "ai";
import { parkedId } from "./approvals.ts";
import { type Place, report } from "./options.ts";
import { callsOf, MAY_HAVE_RUN } from "./parts.ts";

export class ApprovedTools {
  /** The agent's tools, to be given to `streamText`. */
  readonly tools: ToolSet;
  readonly #place: Place;
  readonly #remote = new Map<string, PromiseWithResolvers<unknown>>();
  readonly #running: Promise<unknown>[] = [];

  constructor(place: Place, tools: ToolSet = {}) {
    this.#place = place;
    this.tools = { ...tools };
  }

  /** Takes charge of the approved calls in the message that a reply goes on from. */
  async guard(message: UIMessage): Promise<void> {
    for (const call of callsOf(message)) {
      if (call.state !== "approval-responded" || !call.approval.approved) continue;
      const id = await parkedId(this.#place, message.id, call.approval.id);
      if (call.providerExecuted) await this.#claimRemote(id, call.toolCallId);
      else this.#wrap(id, getToolName(call), call.toolCallId);
    }
  }

  /** A call that the provider runs has its outcome only in the reply. */
  observe(chunk: UIMessageChunk): void {
    if (chunk.type === "tool-output-available") this.#remote.get(chunk.toolCallId)?.resolve(chunk.output);
    if (chunk.type === "tool-output-error") this.#remote.get(chunk.toolCallId)?.reject(chunk.errorText);
  }

  /** Waits until each call that started has its outcome stored, which can be after a Stop. */
  async end(): Promise<void> {
    for (const result of this.#remote.values()) result.reject(MAY_HAVE_RUN);
    await Promise.allSettled(this.#running);
  }

  #wrap(id: string, name: string, toolCallId: string): void {
    const tool = Object.hasOwn(this.tools, name) ? this.tools[name] : undefined;
    const execute = tool?.execute?.bind(tool);
    if (!execute) return;
    let isUsed = false;
    const guarded: typeof execute = (input, options) => {
      // Models reuse call ids, and a later call has an approval of its own or needs none.
      if (isUsed || options.toolCallId !== toolCallId) return execute(input, options);
      isUsed = true;
      const running = this.#runOnce(id, () => lastOf(execute(input, options)), options.abortSignal);
      this.#running.push(running);
      return running;
    };
    this.tools[name] = { ...tool, execute: guarded } as ToolSet[string];
  }

  async #runOnce(id: string, run: () => Promise<unknown>, signal?: AbortSignal): Promise<unknown> {
    let own: Promise<unknown> | undefined;
    const start = () => {
      own = run();
      return own.then((result) => JSON.parse(JSON.stringify(result ?? null)));
    };
    const outcome = await this.#place.store.elicitation
      .resume(id, start, { timeout: 0, signal })
      .catch((error) => {
        if (!signal?.aborted) report(this.#place, error);
      });
    if (own) return own;
    if (outcome?.success) return outcome.result;
    throw new Error("This call could not be started, or had been started before.");
  }

  async #claimRemote(id: string, toolCallId: string): Promise<void> {
    const [result, claimed] = [Promise.withResolvers(), Promise.withResolvers<void>()];
    const running = this.#runOnce(id, () => {
      this.#remote.set(toolCallId, result);
      claimed.resolve();
      return result.promise;
    });
    this.#running.push(running);
    await Promise.race([
      claimed.promise,
      running.then(() => Promise.reject(new Error(`${id} has already run.`))),
    ]);
  }
}

/** A tool may yield several results, of which the last counts. */
async function lastOf(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}
