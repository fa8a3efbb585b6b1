// Pauses, deadlines and leases. Every duration is in seconds, as on the server.
import { invalid, isPassing } from "./errors.ts";

const OUTAGE_PAUSE_SECONDS = 0.25;
const RENEWALS_PER_LEASE = 4;

/** Rejects with the signal's reason as soon as it is aborted. */
export function sleep(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, seconds * 1000);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** A function that gives how much of `seconds` is left. */
export function countdown(seconds = Number.POSITIVE_INFINITY): () => number {
  if (typeof seconds !== "number" || !(seconds >= 0)) throw invalid("timeout", "must be 0 or more seconds");
  const start = performance.now();
  return () => Math.max(0, seconds - (performance.now() - start) / 1000);
}

/** Repeats `attempt` through an outage, while there is time `left`. */
export async function patiently<T>(
  attempt: () => Promise<T>,
  left: () => number,
  signal?: AbortSignal,
): Promise<T> {
  while (true) {
    try {
      return await attempt();
    } catch (error) {
      if (!isPassing(error) || !left()) throw error;
      await sleep(Math.min(Number(error.details.retry_after ?? OUTAGE_PAUSE_SECONDS), left()), signal);
    }
  }
}

/** Keeps a lease alive while `work` runs. Its signal is aborted if the lease is lost. */
export async function renewing<T>(
  leaseSeconds: number,
  renew: (signal: AbortSignal) => Promise<unknown>,
  work: (lost: AbortSignal) => Promise<T>,
): Promise<T> {
  const [over, lost] = [new AbortController(), new AbortController()];
  const keep = async () => {
    while (true) {
      await sleep(leaseSeconds / RENEWALS_PER_LEASE, over.signal);
      await patiently(() => renew(over.signal), countdown(), over.signal);
    }
  };
  keep().catch((error) => over.signal.aborted || lost.abort(error));
  try {
    return await work(lost.signal);
  } finally {
    over.abort();
  }
}

export function timedOut(message: string): DOMException {
  return new DOMException(message, "TimeoutError");
}
