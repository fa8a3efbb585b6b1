"""The system check of the channel layer. It connects to nothing."""

import math
from typing import Any

from channels import DEFAULT_CHANNEL_LAYER
from channels.exceptions import InvalidChannelLayerError
from channels.layers import channel_layers
from django.core.checks import CheckMessage, Error, Warning

from vendostore.core.domains import has_waiters
from vendostore.core.waiting.relay import HEARTBEAT_SECONDS, layer_is_shared

_PUB_SUB = "channels_redis.pubsub.RedisPubSubChannelLayer"
_DELAY = "Answers from other processes then arrive up to 0.5 s late."


def check_channel_layer(**_: Any) -> list[CheckMessage]:
    layer = channel_layers.configs.get(DEFAULT_CHANNEL_LAYER)
    if layer is None or not has_waiters():
        return []
    try:
        channel_layers.make_backend(DEFAULT_CHANNEL_LAYER)
    except (InvalidChannelLayerError, TypeError, ValueError) as error:
        return [_broken(str(error), f"Set its BACKEND to {_PUB_SUB!r}, and CONFIG to {{'hosts': [url]}}.")]
    if not layer_is_shared():
        problem = f"The in-memory channel layer reaches no other process. {_DELAY}"
        return [Warning(problem, hint=f"Use {_PUB_SUB!r}.", id="vendostore.W003")]
    if not layer["BACKEND"].startswith("channels_redis."):
        return []
    from channels_redis.utils import create_pool, decode_hosts

    try:
        hosts = decode_hosts(layer.get("CONFIG", {}).get("hosts"))
        options = [create_pool(host).connection_kwargs for host in hosts]
    except ValueError as error:
        return [_broken(str(error), "Make CONFIG['hosts'] a list of Redis URLs.")]
    if any(each.get("decode_responses") for each in options):
        return [_broken("Its messages are binary, not text.", "Remove decode_responses from its hosts.")]
    # The list-based layer waits in a blocking read, which only the next heartbeat is sure to end.
    timeouts = [each.get("socket_timeout") or math.inf for each in options]
    if layer["BACKEND"] != _PUB_SUB and min(timeouts) <= HEARTBEAT_SECONDS:
        problem = f"The channel layer's socket_timeout ends a connection that is only idle. {_DELAY}"
        return [Warning(problem, hint=f"Make it 10 or more, or use {_PUB_SUB!r}.", id="vendostore.W004")]
    return []


def _broken(cause: str, hint: str) -> CheckMessage:
    return Error(f"The default channel layer cannot work: {cause}", hint=hint, id="vendostore.E011")
