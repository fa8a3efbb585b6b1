import { Chat, useChat } from "@ai-sdk/react";
import { getToolName, isToolUIPart, type UIMessage } from "ai";
import { type SubmitEvent, useEffect, useMemo, useState } from "react";
import { createRoot } from "react-dom/client";
import { ChatError, storedChat } from "vendostore/ai";

function Conversation({ id }: { id: string }) {
  const [draft, setDraft] = useState("");
  const chat = useMemo(() => {
    const onError = (error: Error) => {
      const unsent = error instanceof ChatError ? error.unsent?.parts[0] : undefined;
      if (unsent?.type === "text") setDraft(unsent.text);
    };
    return storedChat(Chat, { id, onError });
  }, [id]);
  useEffect(() => chat.follow(), [chat]);
  const { messages, error, sendMessage, regenerate, stop, addToolApprovalResponse } = useChat({ chat });

  function send(event: SubmitEvent) {
    event.preventDefault();
    sendMessage({ text: draft });
    setDraft("");
  }

  return (
    <>
      <a href="/">New chat</a>
      {messages.map((message) => (
        <article key={message.id} className={message.role}>
          {message.parts.map((part, place) => (
            <Part
              // biome-ignore lint/suspicious/noArrayIndexKey: A part has no id, and never moves.
              key={place}
              part={part}
              answer={(id, approved) => addToolApprovalResponse({ id, approved })}
            />
          ))}
        </article>
      ))}
      {error && <p role="alert">{error.message}</p>}
      <form onSubmit={send}>
        <input
          aria-label="Message"
          required
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
        />
        <button type="submit">Send</button>
        <button type="button" onClick={() => stop()}>
          Stop
        </button>
        <button type="button" disabled={!messages.length} onClick={() => regenerate()}>
          Regenerate
        </button>
      </form>
    </>
  );
}

function Part({
  part,
  answer,
}: {
  part: UIMessage["parts"][number];
  answer: (id: string, approved: boolean) => void;
}) {
  if (part.type === "text") return <p>{part.text}</p>;
  if (!isToolUIPart(part)) return null;
  const call = <code>{`${getToolName(part)} ${JSON.stringify(part.input)}`}</code>;
  if (part.state !== "approval-requested")
    return (
      <p>
        {call}: {part.errorText ?? part.state}
      </p>
    );
  const { id, descriptor } = part.approval;
  if (descriptor)
    return (
      <p>
        {call}: waiting for {(descriptor as { approver: string }).approver}
      </p>
    );
  return (
    <p>
      {call}{" "}
      <button type="button" onClick={() => answer(id, true)}>
        Approve
      </button>{" "}
      <button type="button" onClick={() => answer(id, false)}>
        Deny
      </button>
    </p>
  );
}

const id = new URLSearchParams(location.search).get("chat") ?? crypto.randomUUID();
history.replaceState(null, "", `?${new URLSearchParams({ chat: id })}`);
createRoot(document.querySelector("main") as HTMLElement).render(<Conversation id={id} />);
