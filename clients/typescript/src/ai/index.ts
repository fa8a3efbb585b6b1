export type { Agent, Asking, ChatOptions, Turn } from "./options.ts";
export { ChatError } from "./protocol.ts";
export { type ChatServer, createChat } from "./server.ts";
export { type Stored, type StoredChatOptions, storedChat } from "./stored-chat.ts";
export type { RouteOptions } from "./transport.ts";
