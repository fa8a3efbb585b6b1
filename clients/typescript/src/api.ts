// Generated from the server's OpenAPI schema by `make generate-js`. Do not edit.
import { type CallOptions, type Pages, Remote } from "./routes.ts";

export type JsonObject = Record<string, unknown>;

export type Limits = {
  max_body_bytes: number;
  max_body_values: number;
  max_payload_bytes: number;
  max_batch_items: number;
  max_embed_bytes: number;
  max_metadata_bytes: number;
  max_question_bytes: number;
  max_schema_bytes: number;
  max_answer_bytes: number;
  max_json_depth: number;
  max_page_items: number;
  max_page_bytes: number;
  max_vector_width: number;
  max_question_seconds: number;
  max_token_seconds: number;
  max_wait_seconds: number;
  max_subscriptions: number;
  max_append_bytes: number;
  max_stream_bytes: number;
  max_stream_producers: number;
};

export type SubjectInfo = {
  subject: string;
  scopes: ("read" | "write" | "answer")[];
  semantic_recall_capable: boolean;
  limits: Limits;
};

export type ErrorBody = {
  code:
    | "internal"
    | "invalid"
    | "limit_exceeded"
    | "too_large"
    | "method_not_allowed"
    | "unsupported"
    | "unauthenticated"
    | "forbidden"
    | "not_found"
    | "revision_conflict"
    | "thread_not_owned"
    | "seq_conflict"
    | "already_exists"
    | "already_pending"
    | "run_paused"
    | "already_claimed"
    | "already_resolved"
    | "stream_closed"
    | "content_type_mismatch"
    | "embedding_model_mismatch"
    | "unavailable";
  message: string;
  details: JsonObject;
};

export type Token = { token: string; expires_at: string };

export type Session = {
  id: string;
  revision: number;
  fingerprint: string;
  ttl_seconds: number | null;
  created_at: string;
  expires_at: string | null;
};

export type MessageRef = { id: string; seq: number; revision: number };

export type StoredMessage = {
  id: string;
  seq: number;
  revision: number;
  message: JsonObject;
  created_at: string | null;
};

export type ThreadSummary = {
  id: string;
  title: string;
  metadata: JsonObject;
  revision: number;
  ttl_seconds: number | null;
  created_at: string;
  updated_at: string;
  expires_at: string | null;
};

export type Changes = {
  cursor: string;
  thread: ThreadSummary | null;
  reset: boolean;
  messages: StoredMessage[];
  removed: string[];
  more: boolean;
};

export type Thread = {
  id: string;
  title: string;
  metadata: JsonObject;
  revision: number;
  ttl_seconds: number | null;
  created_at: string;
  updated_at: string;
  expires_at: string | null;
  state: unknown;
};

export type ListedThread = {
  id: string;
  title: string;
  metadata: JsonObject;
  revision: number;
  ttl_seconds: number | null;
  created_at: string;
  updated_at: string;
  expires_at: string | null;
  message_count: number;
  preview: string;
};

export type Claim = { lease: string; lease_seconds: number; expires_at: string };

export type PausedRun = {
  subject: string;
  thread_id: string;
  kind: string;
  waits_for: string[];
  failures: number;
  paused_at: string;
  state: unknown;
};

export type RunSummary = {
  subject: string;
  thread_id: string;
  kind: string;
  waits_for: string[];
  failures: number;
  paused_at: string;
};

export type Blob = { key: string; data: string; needs: string[] };

export type TaskWrite = {
  namespace: string;
  checkpoint_id: string;
  task_id: string;
  task_path: string;
  index: number;
  channel: string;
  data: string;
  needs: string[];
};

export type Checkpoint = {
  namespace: string;
  id: string;
  parent_id: string | null;
  run_id: string | null;
  channels: string[];
  builds_on_parent: boolean;
  data: string;
  needs: string[];
};

export type Conversation = {
  at: string;
  after: string | null;
  whole: boolean;
  messages: JsonObject[];
  removed: string[];
};

export type SavedWrite = { task_id: string; channel: string; data: string };

export type SavedCheckpoint = {
  namespace: string;
  id: string;
  parent_id: string | null;
  data: string;
  writes: SavedWrite[];
};

export type Ancestor = { id: string; data: string | null; writes: SavedWrite[] };

export type Hit = {
  id: string;
  content: string;
  metadata: JsonObject;
  revision: number;
  created_at: string;
  updated_at: string | null;
  ttl_seconds: number | null;
  payload: JsonObject | null;
  score: number;
  passage: string;
};

export type Usage = { model: string; texts: number; tokens: number; seconds: number };

export type EntryMetadata = {
  trace_id?: string | number;
  turn_id?: string | number;
  stepper_id?: string | number;
  parent_stepper_id?: string | number;
  task?: string;
  artifact_type?: string;
  tool_name?: string;
  identity_key?: string;
  run_id?: string | number;
  seq?: number;
  attempt?: number;
  status?: string;
  step_id?: string | number;
  decision_id?: string | number;
  slot_id?: string | number;
  kind?: string;
};

export type NewEntry = {
  id?: string | null;
  content: string;
  metadata?: JsonObject | EntryMetadata | null;
  embedding?: number[] | null;
  index?: boolean;
  payload?: JsonObject | null;
  ttl_seconds?: number | null;
};

export type WrittenEntry = { id: string; revision: number };

export type Entry = {
  id: string;
  content: string;
  metadata: JsonObject;
  revision: number;
  created_at: string;
  updated_at: string | null;
  ttl_seconds: number | null;
  payload: JsonObject | null;
};

export type Folder = { name: string; metadata: JsonObject };

export type Artifact = { identity_key: string; tool_name: string | null; created_at: string };

export type NewTool = { name: string; description?: string; input_schema?: JsonObject; extra?: JsonObject };

export type Tool = { name: string; description: string; input_schema: JsonObject; extra: JsonObject };

export type Toolset = { name: string; revision: number; tools: Tool[] };

export type ToolHit = {
  name: string;
  description: string;
  input_schema: JsonObject;
  extra: JsonObject;
  score: number;
};

export type Question = {
  id: string;
  subject: string;
  session_id: string;
  message: string;
  mode: "form" | "url";
  requested_schema: JsonObject | null;
  url: string | null;
  tool_name: string | null;
  status: "pending" | "accept" | "decline" | "cancel" | "expired";
  content: unknown;
  revision: number;
  created_at: string;
  expires_at: string;
  resolved_at: string | null;
  answered_by: string | null;
  approver: string | null;
  thread_id: string | null;
  context: string | null;
  input_schema: JsonObject | null;
  reason: string | null;
  person: string | null;
  edited: boolean;
  run_status: "running" | "succeeded" | "failed" | "interrupted" | "withdrawn" | null;
};

export type ParkedCall = {
  id: string;
  subject: string;
  session_id: string;
  message: string;
  mode: "form" | "url";
  requested_schema: JsonObject | null;
  url: string | null;
  tool_name: string;
  status: "pending" | "accept" | "decline" | "cancel" | "expired";
  content: unknown;
  revision: number;
  created_at: string;
  expires_at: string;
  resolved_at: string | null;
  answered_by: string | null;
  approver: string | null;
  thread_id: string | null;
  context: string | null;
  input_schema: JsonObject | null;
  reason: string | null;
  person: string | null;
  edited: boolean;
  run_status: "running" | "succeeded" | "failed" | "interrupted" | "withdrawn" | null;
  tool_input: unknown;
  original_input: unknown;
};

export type Execution = { success: boolean; result: unknown; error: string | null; reason: string | null };

export class StoreApi extends Remote {
  readonly sessions = new SessionsApi(this.http);
  readonly threads = new ThreadsApi(this.http);
  readonly runs = new RunsApi(this.http);
  readonly checkpoints = new CheckpointsApi(this.http);
  readonly knowledge = new KnowledgeApi(this.http);
  readonly tools = new ToolsApi(this.http);
  readonly elicitation = new ElicitationApi(this.http);

  /** Who this store acts for, what it may do, and the limits in force. */
  describe(options?: CallOptions): Promise<SubjectInfo> {
    return this.http.call({ method: "GET", path: "/subject", repeatable: true }, [], {}, options);
  }

  /** Remove all of this subject's threads, streams, sessions, toolsets and questions, for good. */
  erase(options?: CallOptions): Promise<void> {
    return this.http.call({ method: "DELETE", path: "/subject", repeatable: false }, [], {}, options);
  }

  /** A browser's token, for 900 seconds unless given. It is no wider than the key, and ends with it. */
  mintToken(
    fields: {
      scopes: readonly ("read" | "write" | "answer")[];
      ttl_seconds?: number | null;
      threads?: readonly string[] | null;
      streams?: readonly string[] | null;
    },
    options?: CallOptions,
  ): Promise<Token> {
    return this.http.call({ method: "POST", path: "/tokens", repeatable: true }, [], fields, options);
  }
}

export class SessionsApi extends Remote {
  /** Sessions in order of id. */
  list(fields?: { limit?: number; cursor?: string }, options?: CallOptions): Pages<Session> {
    return this.http.pages({ method: "GET", path: "/sessions", repeatable: true }, [], fields, options);
  }

  /** Create or change a session. It expires `ttl_seconds` after its last write; null means never. */
  put(
    sessionId: string,
    fields?: { ttl_seconds?: number | null; expected_revision?: number | null },
    options?: CallOptions,
  ): Promise<Session> {
    return this.http.call(
      { method: "PUT", path: "/sessions/{session_id}", repeatable: false },
      [sessionId],
      fields,
      options,
    );
  }

  /** The session, or null if it is absent or expired. */
  get(sessionId: string, options?: CallOptions): Promise<Session | null> {
    return this.http.call(
      { method: "GET", path: "/sessions/{session_id}", repeatable: true, mayBeAbsent: true },
      [sessionId],
      {},
      options,
    );
  }

  /** Remove the session with its entries and questions, and wake its waiters. */
  delete(sessionId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/sessions/{session_id}", repeatable: false },
      [sessionId],
      {},
      options,
    );
  }
}

export class ThreadsApi extends Remote {
  /** Save a turn in one round trip, creating the thread if needed. */
  upsertMany(
    threadId: string,
    fields: {
      messages: readonly object[];
      title?: string | null;
      expected_tail?: number | null;
      prune?: boolean;
      must_exist?: boolean;
      expected_revisions?: object | null;
    },
    options?: CallOptions,
  ): Promise<MessageRef[]> {
    return this.http.call(
      {
        method: "PUT",
        path: "/threads/{thread_id}/messages",
        repeatable: "with Vendostore-Request-Id",
        under: "items",
      },
      [threadId],
      fields,
      options,
    );
  }

  /** Like `upsert_many`, for messages without usable ids: each gets a new row. */
  append(
    threadId: string,
    fields: {
      messages: readonly object[];
      title?: string | null;
      expected_tail?: number | null;
      must_exist?: boolean;
      expected_revisions?: object | null;
      idempotency_key?: string;
    },
    options?: CallOptions,
  ): Promise<MessageRef[]> {
    return this.http.call(
      {
        method: "POST",
        path: "/threads/{thread_id}/messages",
        repeatable: "with Vendostore-Request-Id",
        under: "items",
      },
      [threadId],
      fields,
      options,
    );
  }

  /** Messages, oldest first: those between `after_seq` and `before_seq`, and of them the `last` few. */
  list(
    threadId: string,
    fields?: {
      last?: number;
      after_seq?: number;
      whole_turns?: boolean;
      before_seq?: number;
      limit?: number;
      cursor?: string;
    },
    options?: CallOptions,
  ): Pages<StoredMessage> {
    return this.http.pages(
      { method: "GET", path: "/threads/{thread_id}/messages", repeatable: true },
      [threadId],
      fields,
      options,
    );
  }

  /** Remove every message and keep the thread. Positions are not used again. */
  clear(threadId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/threads/{thread_id}/messages", repeatable: false },
      [threadId],
      {},
      options,
    );
  }

  /** Write one message, keyed by its `id`, at `seq` of an existing thread. */
  upsert(
    threadId: string,
    messageId: string,
    fields: { message: object; seq: number; expected_revision?: number | null },
    options?: CallOptions,
  ): Promise<MessageRef> {
    return this.http.call(
      { method: "PUT", path: "/threads/{thread_id}/messages/{message_id}", repeatable: false },
      [threadId, messageId],
      fields,
      options,
    );
  }

  /** Remove one message, if it is there. */
  deleteMessage(threadId: string, messageId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/threads/{thread_id}/messages/{message_id}", repeatable: false },
      [threadId, messageId],
      {},
      options,
    );
  }

  /** What has been added, edited or removed since `cursor`. Without one, the whole transcript. */
  changes(
    threadId: string,
    fields?: { cursor?: string; last?: number; limit?: number; wait?: number },
    options?: CallOptions,
  ): Promise<Changes> {
    return this.http.call(
      { method: "GET", path: "/threads/{thread_id}/changes", repeatable: true },
      [threadId],
      fields,
      options,
    );
  }

  /** Swap the transcript's first messages for at most as many new ones, such as a summary. */
  compact(
    threadId: string,
    fields: { replacing: readonly (MessageRef | object)[]; messages: readonly object[] },
    options?: CallOptions,
  ): Promise<MessageRef[]> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/compact", repeatable: false, under: "items" },
      [threadId],
      fields,
      options,
    );
  }

  /** Copy the thread, up to and including `through_seq`, without its state. */
  fork(
    threadId: string,
    fields?: { through_seq?: number | null; new_id?: string | null },
    options?: CallOptions,
  ): Promise<Thread> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/fork", repeatable: false },
      [threadId],
      fields,
      options,
    );
  }

  /** Remove and return the last message. No two callers get the same one. */
  pop(threadId: string, options?: CallOptions): Promise<StoredMessage | null> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/pop", repeatable: false, under: "item" },
      [threadId],
      {},
      options,
    );
  }

  /** The thread without its messages, or null. */
  get(threadId: string, options?: CallOptions): Promise<Thread | null> {
    return this.http.call(
      { method: "GET", path: "/threads/{thread_id}", repeatable: true, mayBeAbsent: true },
      [threadId],
      {},
      options,
    );
  }

  /** Replace the given fields. `state` is any JSON value; null clears it, as it does the TTL. */
  update(
    threadId: string,
    fields?: {
      title?: string | null;
      metadata?: object | null;
      state?: unknown;
      ttl_seconds?: number | null;
      expected_revision?: number | null;
    },
    options?: CallOptions,
  ): Promise<Thread> {
    return this.http.call(
      { method: "PATCH", path: "/threads/{thread_id}", repeatable: false },
      [threadId],
      fields,
      options,
    );
  }

  /** Remove the thread and its messages, if it is there. */
  delete(threadId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/threads/{thread_id}", repeatable: false },
      [threadId],
      {},
      options,
    );
  }

  /** Threads whose metadata matches, latest activity first, in their order as of the first page. */
  listThreads(
    fields?: { filter?: object; limit?: number; cursor?: string },
    options?: CallOptions,
  ): Pages<ListedThread> {
    return this.http.pages({ method: "GET", path: "/threads", repeatable: true }, [], fields, options);
  }

  /** Make an empty thread. It expires `ttl_seconds` after its last write, or never. */
  create(
    fields?: {
      id?: string | null;
      title?: string | null;
      metadata?: object | null;
      ttl_seconds?: number | null;
    },
    options?: CallOptions,
  ): Promise<Thread> {
    return this.http.call({ method: "POST", path: "/threads", repeatable: false }, [], fields, options);
  }
}

export class RunsApi extends Remote {
  /** Save a run and append `messages`, all or nothing, creating the thread if needed. */
  pause(
    threadId: string,
    fields: {
      kind: string;
      state: unknown;
      waits_for?: readonly string[];
      messages?: readonly object[];
      lease?: string | null;
      expected_tail?: number | null;
      by_id?: boolean;
      remove?: readonly string[];
      expected_revisions?: object | null;
    },
    options?: CallOptions,
  ): Promise<Claim> {
    return this.http.call(
      { method: "PUT", path: "/threads/{thread_id}/run", repeatable: "with Vendostore-Request-Id" },
      [threadId],
      fields,
      options,
    );
  }

  /** The thread's paused run, or null. */
  get(threadId: string, options?: CallOptions): Promise<PausedRun | null> {
    return this.http.call(
      { method: "GET", path: "/threads/{thread_id}/run", repeatable: true, mayBeAbsent: true },
      [threadId],
      {},
      options,
    );
  }

  /** Let go of the run, if the lease still holds it. */
  release(
    threadId: string,
    fields: { lease: string; failed?: boolean },
    options?: CallOptions,
  ): Promise<void> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/run/release", repeatable: true },
      [threadId],
      fields,
      options,
    );
  }

  /** The runs that nobody holds and whose questions are all closed, in any way. The oldest is first. */
  listReady(
    fields?: { kind?: string; all_subjects?: boolean; limit?: number; cursor?: string },
    options?: CallOptions,
  ): Pages<RunSummary> {
    return this.http.pages({ method: "GET", path: "/runs/ready", repeatable: true }, [], fields, options);
  }

  /** Hold the run or, with its `lease`, go on holding it. Read its state after this, not before. */
  claim(threadId: string, fields?: { lease?: string | null }, options?: CallOptions): Promise<Claim> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/run/claim", repeatable: "with Vendostore-Request-Id" },
      [threadId],
      fields,
      options,
    );
  }

  /** Append `messages` and remove the run, all or nothing. The options are those of `pause`. */
  finish(
    threadId: string,
    fields: {
      lease: string;
      messages?: readonly object[];
      by_id?: boolean;
      remove?: readonly string[];
      expected_revisions?: object | null;
    },
    options?: CallOptions,
  ): Promise<void> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/run/finish", repeatable: "with Vendostore-Request-Id" },
      [threadId],
      fields,
      options,
    );
  }
}

export class CheckpointsApi extends Remote {
  /** Store all of this or nothing, creating the thread if needed. */
  save(
    threadId: string,
    fields?: {
      blobs?: readonly Blob[];
      writes?: readonly TaskWrite[];
      checkpoint?: Checkpoint | null;
      conversation?: Conversation | null;
      labels?: object | null;
      ttl_seconds?: number | null;
      must_exist?: boolean;
    },
    options?: CallOptions,
  ): Promise<{ is_behind: boolean }> {
    return this.http.call(
      { method: "PUT", path: "/threads/{thread_id}/checkpoints", repeatable: true },
      [threadId],
      fields,
      options,
    );
  }

  /** Checkpoints with their writes, newest first, of one namespace or of all. */
  list(
    threadId: string,
    fields?: { namespace?: string; id?: string; before?: string; limit?: number; cursor?: string },
    options?: CallOptions,
  ): Pages<SavedCheckpoint> {
    return this.http.pages(
      { method: "GET", path: "/threads/{thread_id}/checkpoints", repeatable: true },
      [threadId],
      fields,
      options,
    );
  }

  /** These blobs and all that they need, short of the `known` ones. Ask again for what did not fit. */
  readBlobs(
    threadId: string,
    fields: { keys: readonly string[]; known?: readonly string[] },
    options?: CallOptions,
  ): Promise<Blob[]> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/checkpoints/blobs", repeatable: true, under: "items" },
      [threadId],
      fields,
      options,
    );
  }

  /** From a checkpoint's parent back to where each channel has a value, with the writes to them. */
  ancestors(
    threadId: string,
    fields: { namespace: string; id: string; channels: readonly string[] },
    options?: CallOptions,
  ): Promise<Ancestor[]> {
    return this.http.call(
      {
        method: "POST",
        path: "/threads/{thread_id}/checkpoints/ancestors",
        repeatable: true,
        under: "items",
      },
      [threadId],
      fields,
      options,
    );
  }

  /** Copy the checkpoints, messages and TTL to a new thread, whose metadata is `labels`. */
  copy(
    threadId: string,
    fields: { new_id: string; labels?: object | null },
    options?: CallOptions,
  ): Promise<void> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/checkpoints/copy", repeatable: false },
      [threadId],
      fields,
      options,
    );
  }

  /** Keep only the latest checkpoint of each namespace. */
  prune(threadId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "POST", path: "/threads/{thread_id}/checkpoints/prune", repeatable: true },
      [threadId],
      {},
      options,
    );
  }

  /** Remove these runs' checkpoints, and return the ids of the threads that had any. */
  deleteRuns(fields: { run_ids: readonly string[] }, options?: CallOptions): Promise<string[]> {
    return this.http.call(
      { method: "POST", path: "/checkpoints/delete-runs", repeatable: true, under: "items" },
      [],
      fields,
      options,
    );
  }
}

export class KnowledgeApi extends Remote {
  /** The best `k` of the entries that pass `filter`, best first, ranked exactly. */
  semanticQuery(
    sessionId: string,
    fields?: {
      query?: string | null;
      k?: number;
      filter?: object | null;
      embedding?: readonly number[] | null;
      mode?: "hybrid" | "vector" | "keyword" | null;
      min_score?: number | null;
    },
    options?: CallOptions,
  ): Promise<{ items: Hit[] } & { usage: Usage | null }> {
    return this.http.call(
      { method: "POST", path: "/sessions/{session_id}/search", repeatable: true },
      [sessionId],
      fields,
      options,
    );
  }

  /** Store all of the entries or none, and give their receipts in order. See `put`. */
  putMany(
    sessionId: string,
    fields: { entries: readonly NewEntry[] },
    options?: CallOptions,
  ): Promise<{ items: WrittenEntry[] } & { usage: Usage | null }> {
    return this.http.call(
      { method: "POST", path: "/sessions/{session_id}/entries", repeatable: "with Vendostore-Request-Id" },
      [sessionId],
      fields,
      options,
    );
  }

  /** The entries that pass `filter` and whose ids start with `prefix`: all, or the first `limit`. */
  scan(
    sessionId: string,
    fields?: {
      filter?: object;
      prefix?: string;
      order?: "oldest" | "latest";
      limit?: number;
      cursor?: string;
    },
    options?: CallOptions,
  ): Pages<Entry> {
    return this.http.pages(
      { method: "GET", path: "/sessions/{session_id}/entries", repeatable: true },
      [sessionId],
      fields,
      options,
    );
  }

  /** Remove the session's entries. Its questions and its lifetime stay. */
  deleteSession(sessionId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/sessions/{session_id}/entries", repeatable: false },
      [sessionId],
      {},
      options,
    );
  }

  /** The entry, or null. */
  get(sessionId: string, entryId: string, options?: CallOptions): Promise<Entry | null> {
    return this.http.call(
      {
        method: "GET",
        path: "/sessions/{session_id}/entries/{entry_id}",
        repeatable: true,
        mayBeAbsent: true,
      },
      [sessionId, entryId],
      {},
      options,
    );
  }

  /** Give an entry new content. Its payload and TTL stay, as do `metadata` and `index` unless given. */
  update(
    sessionId: string,
    entryId: string,
    fields: {
      content: string;
      metadata?: object | EntryMetadata | null;
      embedding?: readonly number[] | null;
      index?: boolean | null;
      expected_revision?: number | null;
    },
    options?: CallOptions,
  ): Promise<Entry & { usage: Usage | null }> {
    return this.http.call(
      { method: "PUT", path: "/sessions/{session_id}/entries/{entry_id}", repeatable: false },
      [sessionId, entryId],
      fields,
      options,
    );
  }

  /** Remove the entry, if it is there. */
  delete(sessionId: string, entryId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/sessions/{session_id}/entries/{entry_id}", repeatable: false },
      [sessionId, entryId],
      {},
      options,
    );
  }

  /** Start the `ttl_seconds` of these entries again. One that has expired stays expired. */
  refresh(sessionId: string, fields: { ids: readonly string[] }, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "POST", path: "/sessions/{session_id}/refresh", repeatable: true },
      [sessionId],
      fields,
      options,
    );
  }

  /** One item for each start that ids share up to their first colon, if it begins with `prefix`. */
  listFolders(
    sessionId: string,
    fields?: { prefix?: string; limit?: number; cursor?: string },
    options?: CallOptions,
  ): Pages<Folder> {
    return this.http.pages(
      { method: "GET", path: "/sessions/{session_id}/folders", repeatable: true },
      [sessionId],
      fields,
      options,
    );
  }

  /** Make the session's next search fast. Results are the same without it. */
  warm(sessionId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "POST", path: "/sessions/{session_id}/warm", repeatable: true },
      [sessionId],
      {},
      options,
    );
  }

  /** One item for each `identity_key`, oldest first. */
  listArtifacts(
    sessionId: string,
    fields?: { limit?: number; cursor?: string },
    options?: CallOptions,
  ): Pages<Artifact> {
    return this.http.pages(
      { method: "GET", path: "/sessions/{session_id}/artifacts", repeatable: true },
      [sessionId],
      fields,
      options,
    );
  }

  /** The entry last written with this `identity_key` in its metadata, or null. */
  getArtifact(
    sessionId: string,
    fields: { identity_key: string },
    options?: CallOptions,
  ): Promise<Entry | null> {
    return this.http.call(
      { method: "GET", path: "/sessions/{session_id}/artifacts/latest", repeatable: true, mayBeAbsent: true },
      [sessionId],
      fields,
      options,
    );
  }
}

export class ToolsApi extends Remote {
  /** Replace the whole catalogue, embedding only the tools whose text changed. */
  put(
    toolset: string,
    fields: { tools: readonly (NewTool | object)[]; expected_revision?: number | null },
    options?: CallOptions,
  ): Promise<Toolset & { usage: Usage | null }> {
    return this.http.call(
      { method: "PUT", path: "/toolsets/{toolset}", repeatable: false },
      [toolset],
      fields,
      options,
    );
  }

  /** The catalogue, or null. */
  get(toolset: string, options?: CallOptions): Promise<Toolset | null> {
    return this.http.call(
      { method: "GET", path: "/toolsets/{toolset}", repeatable: true, mayBeAbsent: true },
      [toolset],
      {},
      options,
    );
  }

  /** Remove the catalogue, if it is there. */
  delete(toolset: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/toolsets/{toolset}", repeatable: false },
      [toolset],
      {},
      options,
    );
  }

  /** The tool with exactly this name, or null. */
  lookup(toolset: string, name: string, options?: CallOptions): Promise<Tool | null> {
    return this.http.call(
      { method: "GET", path: "/toolsets/{toolset}/tools/{name}", repeatable: true, mayBeAbsent: true },
      [toolset, name],
      {},
      options,
    );
  }

  /** The `k` tools that best fit the query, best first. Tools that it names come before all others. */
  search(
    toolset: string,
    fields: { query: string; k?: number },
    options?: CallOptions,
  ): Promise<{ items: ToolHit[] } & { usage: Usage | null }> {
    return this.http.call(
      { method: "POST", path: "/toolsets/{toolset}/search", repeatable: true },
      [toolset],
      fields,
      options,
    );
  }
}

export class ElicitationApi extends Remote {
  /** Store a question. It lives for `ttl_seconds` (300 unless given) or until `expires_at`. */
  setPending(
    sessionId: string,
    fields: {
      message: string;
      requested_schema?: object | null;
      id?: string | null;
      mode?: "form" | "url";
      url?: string | null;
      ttl_seconds?: number | null;
      expires_at?: string | Date | null;
      replace?: boolean;
      exclusive?: boolean;
      approver?: string | null;
      thread_id?: string | null;
      context?: string | null;
    },
    options?: CallOptions,
  ): Promise<Question> {
    return this.http.call(
      { method: "POST", path: "/sessions/{session_id}/elicitations", repeatable: "with id" },
      [sessionId],
      fields,
      options,
    );
  }

  /** The session's pending question, or null. Only an exclusive one counts, and no parked call is. */
  getPending(sessionId: string, options?: CallOptions): Promise<Question | null> {
    return this.http.call(
      { method: "GET", path: "/sessions/{session_id}/pending", repeatable: true, mayBeAbsent: true },
      [sessionId],
      {},
      options,
    );
  }

  /** Cancel the session's pending question, if there is one, and wake its waiters. */
  deletePending(sessionId: string, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/sessions/{session_id}/pending", repeatable: false },
      [sessionId],
      {},
      options,
    );
  }

  /** Questions and parked calls in the order they were made. `closed` is any status but `pending`. */
  list(
    fields?: {
      status?: "pending" | "accept" | "decline" | "cancel" | "expired" | "closed";
      session_id?: string;
      assigned?: boolean;
      resumable?: boolean;
      newest_first?: boolean;
      all_subjects?: boolean;
      limit?: number;
      cursor?: string;
    },
    options?: CallOptions,
  ): Pages<Question> {
    return this.http.pages({ method: "GET", path: "/elicitations", repeatable: true }, [], fields, options);
  }

  /** Park a call until someone answers `message`. A session may hold any number of them. */
  setPendingFallback(
    id: string,
    fields: {
      session_id: string;
      tool_name: string;
      tool_input: unknown;
      message: string;
      requested_schema?: object | null;
      ttl_seconds?: number | null;
      expires_at?: string | Date | null;
      approver?: string | null;
      thread_id?: string | null;
      context?: string | null;
      input_schema?: object | null;
    },
    options?: CallOptions,
  ): Promise<ParkedCall> {
    return this.http.call(
      { method: "PUT", path: "/elicitations/{id}/fallback", repeatable: true },
      [id],
      fields,
      options,
    );
  }

  /** The parked call, or null if it is absent or deleted, or expired unanswered. */
  getPendingFallback(
    id: string,
    fields?: { session_id?: string; owner?: string },
    options?: CallOptions,
  ): Promise<ParkedCall | null> {
    return this.http.call(
      { method: "GET", path: "/elicitations/{id}/fallback", repeatable: true, mayBeAbsent: true },
      [id],
      fields,
      options,
    );
  }

  /** Remove the call, cancelling it if unanswered. Its answer and outcome stay readable. */
  deletePendingFallback(id: string, fields?: { session_id?: string }, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/elicitations/{id}/fallback", repeatable: false },
      [id],
      fields,
      options,
    );
  }

  /** The question in any status, or null if it is absent or not in the given session. */
  get(
    id: string,
    fields?: { session_id?: string; owner?: string; wait?: number },
    options?: CallOptions,
  ): Promise<Question | null> {
    return this.http.call(
      { method: "GET", path: "/elicitations/{id}", repeatable: true, mayBeAbsent: true },
      [id],
      fields,
      options,
    );
  }

  /** Answer with `{"status": "accept" | "decline" | "cancel", "content": ...}`. */
  publishResult(
    id: string,
    fields: {
      status: "accept" | "decline" | "cancel";
      content?: unknown;
      session_id?: string | null;
      reason?: string | null;
      tool_input?: unknown;
      person?: string | null;
      owner?: string;
    },
    options?: CallOptions,
  ): Promise<Question> {
    return this.http.call(
      { method: "POST", path: "/elicitations/{id}/result", repeatable: true, query: ["owner"] },
      [id],
      fields,
      options,
    );
  }

  /** Wipe the answer's content, reason and edit. It stays closed, and a claim on it stays taken. */
  deleteResolvedResult(id: string, fields?: { session_id?: string }, options?: CallOptions): Promise<void> {
    return this.http.call(
      { method: "DELETE", path: "/elicitations/{id}/result", repeatable: false },
      [id],
      fields,
      options,
    );
  }

  /** Take the one claim on an accepted call or, with its `lease`, renew it. `resume` does both for you. */
  claim(id: string, fields?: { lease?: string | null }, options?: CallOptions): Promise<Claim> {
    return this.http.call(
      { method: "POST", path: "/elicitations/{id}/claim", repeatable: "with lease" },
      [id],
      fields,
      options,
    );
  }

  /** Record the outcome of an accepted call; a claimed one needs its `lease`. */
  publishFallbackResult(
    id: string,
    fields: { success: boolean; result?: unknown; error?: string | null; lease?: string | null },
    options?: CallOptions,
  ): Promise<Execution> {
    return this.http.call(
      { method: "POST", path: "/elicitations/{id}/execution", repeatable: true, under: "execution" },
      [id],
      fields,
      options,
    );
  }

  /** The outcome, or null if there is none yet. Raises `NotFound` if no call was parked under `id`. */
  getFallbackResult(
    id: string,
    fields?: { wait?: number },
    options?: CallOptions,
  ): Promise<Execution | null> {
    return this.http.call(
      { method: "GET", path: "/elicitations/{id}/execution", repeatable: true, under: "execution" },
      [id],
      fields,
      options,
    );
  }
}
