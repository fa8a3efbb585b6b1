import asyncio

import pytest

import vendostore


@pytest.mark.parametrize("way", ["open", "connect"])
async def test_async_with_gives_the_store_and_closes_it_even_after_an_error(
    way, server, service_key, subject
):
    if way == "open":
        made = await asyncio.to_thread(vendostore.open, subject=subject)
    else:
        made = vendostore.connect(server.url, service_key, subject=subject)
    heard = {"inside": asyncio.Event(), "after": asyncio.Event()}

    async def subscribe(store, name):
        await store.elicitation.aset_pending(name, "Ship it?", id=name)
        await store.elicitation.asubscribe_result(name, lambda _: heard[name].set())

    async def answer(name):
        async with vendostore.connect(server.url, service_key, subject=subject) as other:
            await other.elicitation.apublish_result(name, name, {"status": "accept"})

    with pytest.raises(KeyError):
        async with made as store:
            assert store is made
            for name in heard:
                await subscribe(store, name)
            await answer("inside")
            await asyncio.wait_for(heard["inside"].wait(), 10)
            raise KeyError

    await answer("after")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(heard["after"].wait(), 1)
