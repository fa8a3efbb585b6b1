"""One exchange in each framework's shape: a question with a picture, a tool call, its result and a reply."""

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
URL = f"data:image/png;base64,{PNG}"
ASK, THOUGHT, RESULT, REPLY = (
    "Where is my order?",
    "Look it up first.",
    "Left Lyon today",
    "It is on its way.",
)
INPUT, ARGUMENTS = {"order": "INV-20931"}, '{"order": "INV-20931"}'

EXCHANGES = {
    "openai chat": [
        {
            "role": "user",
            "content": [{"type": "text", "text": ASK}, {"type": "image_url", "image_url": {"url": URL}}],
        },
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": THOUGHT,
            "tool_calls": [
                {"id": "c1", "type": "function", "function": {"name": "track", "arguments": ARGUMENTS}}
            ],
        },
        {"role": "tool", "tool_call_id": "c1", "content": RESULT},
        {"role": "assistant", "content": REPLY},
    ],
    "openai responses": [
        {
            "role": "user",
            "content": [{"type": "input_text", "text": ASK}, {"type": "input_image", "image_url": URL}],
        },
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": THOUGHT}]},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "track", "arguments": ARGUMENTS},
        {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
    ],
    "anthropic": [
        {
            "role": "user",
            "content": [
                {"type": "text", "text": ASK},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
            ],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": THOUGHT, "signature": "s"},
                {"type": "tool_use", "id": "c1", "name": "track", "input": INPUT},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": RESULT}]}
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": REPLY}]},
    ],
    "vercel": [
        {
            "id": "u",
            "role": "user",
            "parts": [{"type": "text", "text": ASK}, {"type": "file", "mediaType": "image/png", "url": URL}],
        },
        {
            "id": "a",
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "reasoning", "text": THOUGHT},
                {
                    "type": "tool-track",
                    "toolCallId": "c1",
                    "state": "output-available",
                    "input": INPUT,
                    "output": RESULT,
                },
                {"type": "text", "text": REPLY},
            ],
        },
    ],
    "pydantic ai": [
        {
            "kind": "request",
            "parts": [
                {
                    "part_kind": "user-prompt",
                    "content": [
                        ASK,
                        {"kind": "binary", "media_type": "image/png", "data": PNG.replace("+", "-")},
                    ],
                }
            ],
        },
        {
            "kind": "response",
            "parts": [
                {"part_kind": "thinking", "content": THOUGHT, "id": None},
                {"part_kind": "tool-call", "tool_name": "track", "args": INPUT, "tool_call_id": "c1"},
            ],
        },
        {
            "kind": "request",
            "parts": [
                {"part_kind": "tool-return", "tool_name": "track", "content": RESULT, "tool_call_id": "c1"}
            ],
        },
        {"kind": "response", "parts": [{"part_kind": "text", "content": REPLY}]},
    ],
}
