// The chat's server side. In Next.js, a route file would end in `export const { GET, POST, DELETE } = chat`.
import { isStepCount, tool } from "ai";
import { connect } from "vendostore";
import { createChat } from "vendostore/ai";
import { z } from "zod";
import { scriptedModel } from "./scripted-model.ts";

const refund = tool({
  description: "Refund an order.",
  inputSchema: z.object({ order: z.string(), euros: z.number() }),
  execute: async ({ order, euros }) => {
    console.log(`Refunded ${euros} EUR for order ${JSON.stringify(order)}.`);
    return { refunded: euros };
  },
});

export const chat = createChat({
  store: connect(process.env.VENDOSTORE_URL ?? "http://127.0.0.1:8000", process.env.VENDOSTORE_KEY),
  name: "example",
  // This example has no login. A real app gives the id of whoever is signed in.
  user: () => "example-customer",
  agent: {
    model: process.env.AI_GATEWAY_API_KEY ? "openai/gpt-5" : scriptedModel,
    tools: { refund },
    toolApproval: { refund: "user-approval" },
    stopWhen: isStepCount(5),
  },
  // The customer confirms a small refund in the page. A large one goes to the inbox.
  approval: ({ input }) => ((input as { euros: number }).euros > 100 ? { approver: "supervisors" } : {}),
});
