// Makes recording.json: the requests that examples/vercel_ai_chat.ts sends while the AI SDK's own chat
// client and mock model hold a conversation. docs/adapters/vercel-ai.md says how to run it.
import { writeFileSync } from 'node:fs';
import assert from 'node:assert/strict';
import * as ai from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { loadChat, respond } from '../../../examples/vercel_ai_chat.ts';

const user = 'zoë@example.com';
const usage = { inputTokens: {}, outputTokens: {} };
const finish = (unified: string) => ({ type: 'finish', finishReason: { unified }, usage });
const text = (delta: string) => [
  { type: 'text-start', id: 't' },
  { type: 'text-delta', id: 't', delta },
  { type: 'text-end', id: 't' },
  finish('stop'),
];
const input = '{"order":"A1","euros":40}';
const script = [
  [{ type: 'tool-call', toolCallId: 'call-1', toolName: 'refund', input }, finish('tool-calls')],
  ...['Refunded 40 EUR.', 'In three days.', 'Within three working days.', 'To your card.'].map(text),
];
const model = new MockLanguageModelV4({
  doStream: async () => ({ stream: ai.simulateReadableStream({ chunks: script.shift() as any[] }) }),
});
const refund = ai.tool({ inputSchema: ai.jsonSchema({ type: 'object' }), execute: async () => ({ paid: true }) });

let saves: unknown[] = [];
const realFetch = globalThis.fetch;
globalThis.fetch = (url, init) => {
  if (init?.method === 'PUT') saves.push(JSON.parse(init.body as string));
  return realFetch(url, init);
};

class Chat extends ai.AbstractChat<ai.UIMessage> {}
const state: ai.ChatState<ai.UIMessage> = {
  status: 'ready',
  error: undefined,
  messages: [],
  pushMessage: message => void (state.messages = [...state.messages, message]),
  popMessage: () => void (state.messages = state.messages.slice(0, -1)),
  replaceMessage: (index, message) => void (state.messages = state.messages.with(index, message)),
  snapshot: structuredClone,
};
const transport = new ai.DefaultChatTransport({
  fetch: (_, init) =>
    respond(user, new Request('http://localhost/api/chat', init), messages =>
      ai.streamText({ model, messages, tools: { refund }, toolApproval: { refund: 'user-approval' } }),
    ),
});
const chat = new Chat({ state, transport });

const steps: Record<string, object> = {};
async function step(name: string, act: () => Promise<void>) {
  saves = [];
  await act();
  assert.ifError(chat.error);
  const shown = JSON.parse(JSON.stringify(chat.messages));
  assert.deepEqual(await loadChat(user, chat.id), shown);
  steps[name] = { saves, shown };
}

await step('ask', () => chat.sendMessage({ text: 'Refund order A1.' }));
await step('approve', async () => {
  await chat.addToolApprovalResponse({ id: chat.lastMessage!.parts.find(ai.isToolUIPart)!.approval!.id, approved: true });
  await chat.sendMessage();
});
await step('follow up', () => chat.sendMessage({ text: 'When will it arrive?' }));
await step('regenerate', () => chat.regenerate());
await step('edit', () => chat.sendMessage({ text: 'Where will it go?', messageId: chat.messages[2].id }));

const lines = Object.entries(steps).map(([name, recorded]) => `  "${name}": ${JSON.stringify(recorded)}`);
writeFileSync(new URL('recording.json', import.meta.url), `{\n${lines.join(',\n')}\n}\n`);
