// One family of errors, with the names that Python has.
import type { ErrorBody, JsonObject } from "./api.ts";

export type ErrorCode = ErrorBody["code"];

/** The base of every error. `code` is stable, and `details` holds what a program can act on. */
export class VendostoreError extends Error {
  readonly code: ErrorCode;
  readonly details: JsonObject;

  constructor(message: string, details: JsonObject = {}, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.details = details;
    const kinds = Object.entries(BY_CODE) as [ErrorCode, typeof VendostoreError][];
    this.code = kinds.findLast(([, kind]) => this instanceof kind)?.[0] ?? "internal";
  }
}

/** The input is wrong. `details.field` says where. */
export class Invalid extends VendostoreError {}
export class LimitExceeded extends Invalid {}
export class TooLarge extends LimitExceeded {}
export class MethodNotAllowed extends VendostoreError {}
export class Unsupported extends VendostoreError {}
export class Unauthenticated extends VendostoreError {}
export class Forbidden extends VendostoreError {}
/** The thing is absent, expired or another subject's: the three read alike. */
export class NotFound extends VendostoreError {}
/** The base of refusals that depend on what is stored. Nothing was written. */
export class Conflict extends VendostoreError {}
export class RevisionConflict extends Conflict {}
export class ThreadNotOwned extends Conflict {}
export class SeqConflict extends Conflict {}
export class AlreadyExists extends Conflict {}
export class AlreadyPending extends Conflict {}
export class RunPaused extends AlreadyPending {}
export class AlreadyClaimed extends Conflict {}
export class AlreadyResolved extends Conflict {}
export class StreamClosed extends Conflict {}
export class ContentTypeMismatch extends Conflict {}
export class EmbeddingModelMismatch extends Conflict {}
/** The database, the embedder or the server did not answer. With `details.reason`, no retry mends it. */
export class Unavailable extends VendostoreError {}
/** The server had no room, and did nothing. Try again after `details.retry_after` seconds. */
export class Busy extends Unavailable {}

// A class comes after its base, because an error takes the code of the last one that it is an instance of.
const BY_CODE: Record<ErrorCode, typeof VendostoreError> = {
  internal: VendostoreError,
  invalid: Invalid,
  limit_exceeded: LimitExceeded,
  too_large: TooLarge,
  method_not_allowed: MethodNotAllowed,
  unsupported: Unsupported,
  unauthenticated: Unauthenticated,
  forbidden: Forbidden,
  not_found: NotFound,
  revision_conflict: RevisionConflict,
  thread_not_owned: ThreadNotOwned,
  seq_conflict: SeqConflict,
  already_exists: AlreadyExists,
  already_pending: AlreadyPending,
  run_paused: RunPaused,
  already_claimed: AlreadyClaimed,
  already_resolved: AlreadyResolved,
  stream_closed: StreamClosed,
  content_type_mismatch: ContentTypeMismatch,
  embedding_model_mismatch: EmbeddingModelMismatch,
  unavailable: Unavailable,
};

const FROM_A_PROXY: Record<number, typeof VendostoreError> = {
  413: TooLarge,
  429: Busy,
  502: Unavailable,
  503: Unavailable,
  504: Unavailable,
};

export function invalid(field: string, problem: string): Invalid {
  return new Invalid(`${field} ${problem}.`, { field });
}

/** The error that a refusal, or a reply from some other server, stands for. */
export function errorOf(status: number, headers: Headers, text: string): VendostoreError {
  let error: VendostoreError;
  try {
    const { code, message, details } = JSON.parse(text).error as ErrorBody;
    error = new ("retry_after" in details ? Busy : (BY_CODE[code] ?? VendostoreError))(message, details);
  } catch {
    const kind = FROM_A_PROXY[status] ?? VendostoreError;
    error = new kind(`The server answered ${status}, but not as vendostore does.`);
  }
  const seconds = headers.get("Retry-After") ?? "";
  if (error instanceof Unavailable && /^\d+$/.test(seconds)) error.details.retry_after = Number(seconds);
  return error;
}

/** Whether trying again can help. */
export function isPassing(error: unknown): error is Unavailable {
  return error instanceof Unavailable && !("reason" in error.details);
}

/** A mistyped URL must not read as an empty store. */
export function isAbsence(error: unknown): error is NotFound {
  return error instanceof NotFound && !("route" in error.details);
}

/** For `catch`: turns errors of these kinds into null. */
export function ignoring(...kinds: (typeof VendostoreError)[]): (error: unknown) => null {
  return (error) => {
    if (kinds.some((kind) => error instanceof kind)) return null;
    throw error;
  };
}
