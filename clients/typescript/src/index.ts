export type * from "./api.ts";
export type { Elicitation } from "./elicitation.ts";
export {
  AlreadyClaimed,
  AlreadyExists,
  AlreadyPending,
  AlreadyResolved,
  Busy,
  Conflict,
  ContentTypeMismatch,
  EmbeddingModelMismatch,
  type ErrorCode,
  Forbidden,
  Invalid,
  LimitExceeded,
  MethodNotAllowed,
  NotFound,
  RevisionConflict,
  RunPaused,
  SeqConflict,
  StreamClosed,
  ThreadNotOwned,
  TooLarge,
  Unauthenticated,
  Unavailable,
  Unsupported,
  VendostoreError,
} from "./errors.ts";
export type { CallOptions, Page, Pages, WaitOptions } from "./routes.ts";
export { connect, type Vendostore } from "./store.ts";
export type { StreamWriter } from "./stream-writer.ts";
export type { Append, Chunk, Stream, StreamSettings, Streams } from "./streams.ts";
export { applyChanges, type Threads } from "./threads.ts";
export type { ConnectOptions, Credential } from "./transport.ts";
