// Keeps a useChat conversation in a thread. For the server only: VENDOSTORE_KEY is a service key.
import * as ai from 'ai';
async function call(user: string, chatId: string, query: string, init?: RequestInit) {
  const url = `${process.env.VENDOSTORE_URL}/v1/threads/${encodeURIComponent(chatId)}/messages${query}`;
  const headers = { 'Content-Type': 'application/json', 'Vendostore-Subject': encodeURIComponent(user) };
  const reply = await fetch(url, { ...init, headers: { ...headers, Authorization: `Bearer ${process.env.VENDOSTORE_KEY}` } });
  if (!reply.ok) throw new Error(`vendostore answered ${reply.status}: ${await reply.text()}`);
  return reply.json();
}
export async function loadChat(user: string, chatId: string, cursor?: string): Promise<ai.UIMessage[]> {
  const page = await call(user, chatId, cursor ? `?cursor=${encodeURIComponent(cursor)}` : '');
  const rest = page.next_cursor ? await loadChat(user, chatId, page.next_cursor) : [];
  return [...page.items.map((item: { message: ai.UIMessage }) => item.message), ...rest];
}
type Generate = (messages: ai.ModelMessage[]) => Pick<Parameters<typeof ai.toUIMessageStream>[0], 'stream'>;
export async function respond(user: string, request: Request, generate: Generate) {
  const { id, messages, trigger, messageId } = await request.json();
  const save = (turn: object) => call(user, id, '', { method: 'PUT', body: JSON.stringify(turn) });
  // Only Regenerate and an edit drop messages, so an ordinary turn from a stale tab deletes nothing.
  const edited = messages.at(-1).role === 'user' && messages.at(-1).id === messageId;
  await save({ messages, prune: trigger === 'regenerate-message' || edited });
  const stream = ai.toUIMessageStream({
    stream: generate(await ai.convertToModelMessages(messages)).stream,
    originalMessages: messages,
    generateMessageId: ai.generateId, // Without this the reply's id is "", which the store refuses.
    onEnd: ({ responseMessage }) => save({ messages: [responseMessage] }),
  });
  return ai.createUIMessageStreamResponse({ stream, consumeSseStream: ai.consumeStream });
}
