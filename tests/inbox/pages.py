"""Using the inbox without a browser."""

import html
import re
import uuid
from urllib.parse import urlencode


def address(question):
    return f"/inbox/question/?{urlencode({'subject': question.subject, 'id': question.id})}"


def form_of(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def park(store, tool_input, schema=None, message="Run it?", **options):
    id = uuid.uuid4().hex
    return store.elicitation.set_pending_fallback(id, "s", "run", tool_input, message, schema, **options)


def hidden_fields(reply):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', reply.text))


def submit(client, question, status="accept", **values):
    hidden = hidden_fields(client.get(address(question)))
    return client.post(address(question), {**hidden, "status": status, **values})


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def errors_of(reply):
    """By field name."""
    return {
        name: text_of(text) for name, text in re.findall(r'id="q\w+-([\w-]+)_error">(.*?)</p>', reply.text)
    }
