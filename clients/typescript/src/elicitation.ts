import { type Claim, ElicitationApi, type Execution, type Question } from "./api.ts";
import { AlreadyClaimed, AlreadyResolved, Invalid, ignoring, isAbsence, NotFound } from "./errors.ts";
import type { WaitOptions } from "./routes.ts";
import { countdown, patiently, renewing, timedOut } from "./time.ts";

// Unlike `get`, this keeps the details of an absence, which say whether waiting is in vain.
const QUESTION = { method: "GET", path: "/elicitations/{id}", repeatable: true };
const NO_OUTCOME = { success: false, result: null, error: null, reason: null };

export class Elicitation extends ElicitationApi {
  /**
   * Waits until the question closes. After `timeout` it is returned as it is, still `pending`.
   * One that does not exist yet is waited for too, unless an approver names its `owner`.
   */
  async waitResult(
    id: string,
    { owner, ...options }: WaitOptions & { owner?: string } = {},
  ): Promise<Question> {
    const seen = await this.get(id, { owner }, options);
    const found = seen || owner === undefined ? await this.#follow(id, seen, owner, options) : null;
    if (!found) throw new NotFound(`There is no question ${JSON.stringify(id)}.`);
    return found;
  }

  /** `setPending`, and then `waitResult`. */
  async ask(
    sessionId: string,
    fields: Parameters<ElicitationApi["setPending"]>[1],
    options: WaitOptions = {},
  ): Promise<Question> {
    countdown(options.timeout);
    const asked = await this.setPending(sessionId, fields, options);
    return (await this.#follow(asked.id, asked, undefined, options)) ?? asked;
  }

  /** Waits for a parked call's outcome. Null means that `timeout` passed first. */
  waitFallbackResult(id: string, options: WaitOptions = {}): Promise<Execution | null> {
    const ask = (wait: number) =>
      this.getFallbackResult(id, { wait }, options).catch((error) => {
        if (error instanceof NotFound && error.details.deleted) return { ...NO_OUTCOME, error: "deleted" };
        if (isYetToCome(error)) return null;
        throw error;
      });
    return this.http.poll(ask, (outcome) => outcome !== null, options);
  }

  /**
   * Waits for the answer and, on `accept`, calls `run` with the approved input: once among all callers.
   * Every caller gets the one outcome, and what `run` throws becomes its `error`. `timeout` bounds the
   * waiting, not `run`, and throws a `TimeoutError`.
   */
  async resume<Input = unknown>(
    id: string,
    run: (toolInput: Input, content: unknown) => unknown,
    { timeout, signal }: WaitOptions = {},
  ): Promise<Execution> {
    const left = countdown(timeout);
    const known = await this.getFallbackResult(id, {}, { signal });
    if (known) return known;
    if ((await this.waitResult(id, { timeout: left(), signal })).status === "accept") {
      // Read first: nothing may fail between the claim and the run.
      const call = await this.getPendingFallback(id, {}, { signal });
      const claim = await this.claim(id).catch(ignoring(AlreadyClaimed));
      if (call && claim) {
        const renew = (signal: AbortSignal) => this.claim(id, { lease: claim.lease }, { signal });
        return renewing(claim.lease_seconds, renew, async () =>
          this.#report(id, claim, await outcomeOf(() => run(call.tool_input as Input, call.content))),
        );
      }
    }
    const outcome = await this.waitFallbackResult(id, { timeout: left(), signal });
    if (!outcome) throw timedOut(`The call ${JSON.stringify(id)} has no outcome yet. Resume it again later.`);
    return outcome;
  }

  async #follow(id: string, seen: Question | null, owner: string | undefined, options: WaitOptions) {
    const isClosed = (question: Question | null) => question !== null && question.status !== "pending";
    const ask = async (wait: number) => {
      try {
        seen = await this.http.call<Question>(QUESTION, [id], { owner, wait }, options);
      } catch (error) {
        if (seen && isAbsence(error)) return withdrawn(seen);
        if (!isYetToCome(error)) throw error;
      }
      return seen;
    };
    return isClosed(seen) ? seen : this.http.poll(ask, isClosed, options);
  }

  async #report(id: string, { lease, lease_seconds }: Claim, outcome: Execution): Promise<Execution> {
    const publish = ({ success, result, error }: Execution) =>
      patiently(
        () => this.publishFallbackResult(id, { success, result, error, lease }),
        countdown(lease_seconds),
      );
    try {
      return await publish(outcome).catch((error) => {
        // JSON.stringify throws a TypeError for a cycle.
        if (!(error instanceof Invalid || error instanceof TypeError)) throw error;
        const note = `The call ran, but its outcome could not be stored: ${error.message}`;
        return publish({ ...outcome, result: null, error: note });
      });
    } catch (error) {
      if (error instanceof AlreadyResolved) return (await this.getFallbackResult(id)) ?? outcome;
      if (error instanceof NotFound) return outcome; // The session was deleted during the run.
      throw error;
    }
  }
}

async function outcomeOf(run: () => unknown): Promise<Execution> {
  try {
    return { ...NO_OUTCOME, success: true, result: (await run()) ?? null };
  } catch (error) {
    return { ...NO_OUTCOME, error: String(error) };
  }
}

/** With details, the question was deleted or the URL is wrong. */
function isYetToCome(error: unknown): boolean {
  return error instanceof NotFound && Object.keys(error.details).length === 0;
}

/** What the waiters of a pending question get when its session is deleted. */
function withdrawn(question: Question): Question {
  return {
    ...question,
    status: "cancel",
    revision: question.revision + 1,
    resolved_at: new Date().toISOString(),
  };
}
