// A model that needs no key. It talks slowly, so that there is time to reload the page.
import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

type Result = Awaited<ReturnType<MockLanguageModelV4["doStream"]>>;

const STORY =
  "Your parcel left the warehouse on Monday and crossed the mountains by night train. Reload this page, or open " +
  "it in a second tab, and I will still be talking. To see an approval, write: refund 40. That is all.";

export const scriptedModel = new MockLanguageModelV4({
  async doStream({ prompt }) {
    const last = prompt.at(-1);
    const heard = JSON.stringify(last?.content);
    if (last?.role === "tool")
      return reply(heard.includes('"refunded"') ? "The money is on its way." : "I refunded nothing.");
    const euros = heard.match(/refund\D*(\d+)/i)?.[1];
    if (!euros) return reply(STORY);
    const input = JSON.stringify({ order: "1042", euros: Number(euros) });
    return reply("That needs an approval.", {
      type: "tool-call",
      toolCallId: crypto.randomUUID(),
      toolName: "refund",
      input,
    });
  },
});

function reply(text: string, call?: object): Result {
  const chunks = [
    { type: "text-start", id: "text" },
    ...text.split(/(?<= )/).map((delta) => ({ type: "text-delta", id: "text", delta })),
    { type: "text-end", id: "text" },
    ...(call ? [call] : []),
    {
      type: "finish",
      finishReason: { unified: call ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
    },
  ];
  return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 150 }) as Result["stream"] };
}
