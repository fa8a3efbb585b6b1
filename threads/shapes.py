"""Reads the message shapes of OpenAI (Chat and Responses), Anthropic, LangChain, Vercel and Pydantic AI.

It is for the admin and for previews. A message is any JSON object, so whatever does not fit stays JSON.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from vendostore.contract.codec import JsonObject

# Not SVG, which can hold a script.
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system"}
_DATA_URL = re.compile(r"data:([\w/]+);base64,")


class Part(NamedTuple):
    """An image's `value` is base64, and its `name` a media type. `other` is folded; `json` is not."""

    kind: Literal["text", "reasoning", "call", "result", "error", "image", "other", "json"]
    value: Any
    name: str = ""
    call_id: str = ""


class Turn(NamedTuple):
    role: str
    parts: list[Part]


def read_message(message: JsonObject) -> Turn:
    role, parts = _read(message)
    if parts and all(part.kind in ("result", "error") for part in parts):
        role = "tool"
    return Turn(role, parts or [Part("json", message)])


def _read(message: JsonObject) -> Turn:
    match message:
        case {"kind": "request", "parts": [{"part_kind": "system-prompt"}] as parts}:
            return Turn("system", list(_content(parts)))
        case {"kind": "request" | "response" as kind, "parts": list(parts)}:
            return Turn("user" if kind == "request" else "assistant", list(_content(parts)))
        case {"role": "tool" | "function", "content": content} | {
            "type": "tool",
            "tool_call_id": _,
            "content": content,
        }:
            name, call_id = _text(message, "name"), _text(message, "tool_call_id")
            if message.get("status") == "error":
                return Turn("tool", [Part("error", content, name, call_id)])
            return Turn("tool", list(_result(content, name, call_id)))
        case {"role": str(role)}:
            return Turn(role, list(_chat_parts(message)))
        case {"type": str(kind), "content": _} if kind in _LANGCHAIN_ROLES:
            return Turn(_LANGCHAIN_ROLES[kind], list(_chat_parts(message)))
        case {"type": str(kind)} if kind == "reasoning" or kind.endswith(("_call", "_call_output")):
            return Turn("assistant", list(_part(message)))
    return Turn("item", [])


def _chat_parts(message: JsonObject) -> Iterator[Part]:
    if reasoning := _text(message, "reasoning_content"):
        yield Part("reasoning", reasoning)
    for key in ("parts" if message.get("parts") else "content", "refusal", "tool_calls"):
        yield from _content(message.get(key))
    if call := message.get("function_call"):
        yield from _part({"function": call})


def _content(content: Any) -> Iterator[Part]:
    for part in content if isinstance(content, list) else [content]:
        if part is not None and part != "":
            yield from _part(part)


def _part(part: Any) -> Iterator[Part]:
    match part:
        case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            yield Part("text", text)
        case {"type": "refusal", "refusal": str(text)}:
            yield Part("text", text)
        case {"part_kind": "text" | "user-prompt", "content": content}:
            yield from _content(content)
        case {"part_kind": "system-prompt", "content": text}:
            yield Part("other", text, "system prompt")
        case (
            {"type": "thinking", "thinking": str(text)}
            | {"type": "reasoning", "text": str(text)}
            | {"type": "reasoning", "reasoning": str(text)}
            | {"part_kind": "thinking", "content": str(text)}
        ):
            yield Part("reasoning", text)
        case {"type": "reasoning", "summary": [_, *_] as summary}:
            yield from (Part("reasoning", _text(each, "text") or each) for each in summary)
        case {"type": "step-start"}:
            pass
        case dict() if parts := list(_tool_parts(part)) or list(_image(part)):
            yield from parts
        case _:
            yield Part("other", part, _text(part, "type", "part_kind", "kind") or "JSON")


def _tool_parts(part: JsonObject) -> Iterator[Part]:
    call_id = _text(part, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "id")
    name = _text(part, "name", "tool_name", "toolName")
    match part:
        case {"function": {"name": str(name)} as call} | {"custom": {"name": str(name)} as call}:
            yield Part("call", call.get("arguments", call.get("input")), name, call_id)
        case {"type": "tool_call", "args": arguments}:
            yield Part("call", arguments, name, call_id)
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use", "input": arguments} | {
            "part_kind": "tool-call" | "builtin-tool-call",
            "args": arguments,
        }:
            yield Part("call", arguments, name, call_id)
        case (
            {"type": "tool_result", "is_error": True}
            | {"part_kind": "retry-prompt"}
            | {"part_kind": "tool-return", "outcome": "failed" | "denied"}
        ):
            yield Part("error", part.get("content"), name, call_id)
        case {"type": "tool_result"} | {"part_kind": "tool-return" | "builtin-tool-return"}:
            yield from _result(part.get("content"), name, call_id)
        case {"type": str(kind), "toolCallId": _}:
            # One Vercel part holds a call and, later, how it ended.
            name = name or kind.removeprefix("tool-")
            yield Part("call", part.get("input"), name, call_id)
            if "output" in part:
                yield Part("result", part["output"], name, call_id)
            elif "errorText" in part:
                yield Part("error", part["errorText"], name, call_id)
            elif "approval" in part:
                yield Part("other", part["approval"], _text(part, "state") or "approval")
        case {"type": str(kind), "output": output} if kind.endswith("_call_output"):
            yield from _result(output, name, call_id)
        case {"type": str(kind)} if kind.endswith("_call"):
            yield Part("call", part.get("arguments", part), name or kind.removesuffix("_call"), call_id)
            if part.get("output") is not None:
                yield from _result(part["output"], name, call_id)


def _result(content: Any, name: str, call_id: str) -> Iterator[Part]:
    match content:
        case [{"type": "text" | "input_text", "text": str(text)}]:
            content = text
    yield Part("result", content, name, call_id)
    if isinstance(content, list):
        # Such as a screenshot.
        yield from (image for block in content for image in _image(block))


def _image(part: Any) -> Iterator[Part]:
    """Only inline images: loading a remote one would tell its host who is looking."""
    match part:
        case {"source": {"media_type": media_type, "data": str(data)}} | {
            "media_type": media_type,
            "data": str(data),
        }:
            pass
        case {"image_url": str(url) | {"url": str(url)}} | {"url": str(url)} if head := _DATA_URL.match(url):
            media_type, data = head[1], url[head.end() :]
        case _:
            return
    if media_type in _IMAGE_TYPES:
        yield Part("image", data, media_type)


def _text(value: Any, *keys: str) -> str:
    """The first of these keys that holds a string."""
    found = (value.get(key) for key in keys) if isinstance(value, dict) else ()
    return next((each for each in found if isinstance(each, str)), "")
