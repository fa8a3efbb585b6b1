from pydantic_ai import models
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

models.ALLOW_MODEL_REQUESTS = False


def scripted(*steps):
    """A model that gives each step in turn: a text, or a list of parts."""
    remaining = list(steps)

    async def respond(messages, info):
        step = remaining.pop(0)
        return ModelResponse([TextPart(step)] if isinstance(step, str) else step)

    return FunctionModel(respond)


def parts(messages, kind):
    return [part for message in messages for part in message.parts if isinstance(part, kind)]
