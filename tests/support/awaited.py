import asyncio

DOMAINS = ("threads", "runs", "streams", "knowledge", "tools", "sessions", "elicitation")


class Awaited:
    """Looks like the sync store, but makes each call through its async twin."""

    def __init__(self, target):
        self._target = target

    def as_subject(self, subject):
        return Awaited(self._target.as_subject(subject))

    def __getattr__(self, name):
        value = getattr(self._target, name)
        if name in DOMAINS:
            return Awaited(value)
        # A subscription's twin needs a loop that outlives the call, and a twin is already async.
        if not callable(value) or name.startswith("subscribe") or asyncio.iscoroutinefunction(value):
            return value
        twin = getattr(self._target, f"a{name}")
        return lambda *args, **kwargs: asyncio.run(twin(*args, **kwargs))
