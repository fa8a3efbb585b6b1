"""Prints the median of every operation, in ms, as "usual size / ten times that"."""

import asyncio
import functools
import inspect
import re
import statistics
import subprocess
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import vendostore
from benchmarks.bench import COMMAND, Bench, Server, set_up
from benchmarks.harness import require
from benchmarks.sweep.operations import MCP_TOOLS, OPERATIONS, Keywords
from benchmarks.sweep.scene import Scene, new_id

_REPEATS = 9


async def median(prepare: Callable[[], Callable[[], Any]], repeats: int = _REPEATS) -> float:
    """`prepare` gives the call to time. The first call warms up."""

    def timed(call: Callable[[], Any]) -> tuple[float, Any]:
        start = time.perf_counter()
        result = call()
        return time.perf_counter() - start, result

    seconds = []
    for _ in range(repeats + 1):
        # On a thread, because a script's sync calls are not made from an event loop.
        elapsed, result = await asyncio.to_thread(lambda: timed(prepare()))
        if inspect.isawaitable(result):
            start = time.perf_counter()
            await result
            elapsed = time.perf_counter() - start
        seconds.append(elapsed)
    return statistics.median(seconds[1:])


def peak_memory(call: Callable[[], Any]) -> float:
    """What Python and NumPy allocate, in GB, which `line` shows as MB."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def line(name: str, *cells: Sequence[float]) -> None:
    print(
        f"| {name} |",
        *(" / ".join(f"{each * 1e3:,.1f}" for each in cell) + " |" for cell in cells),
        flush=True,
    )


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")


def untimed_methods() -> Iterator[str]:
    timed = {name.split()[0] for name in OPERATIONS}
    for domain, interface in vendostore.Vendostore.__annotations__.items():
        for name in dir(interface):
            if hasattr(interface, f"a{name}") and name != "close" and f"{domain}.{name}" not in timed:
                yield f"{domain}.{name}"


async def sweep_methods(scenes: Sequence[Scene], remote: vendostore.Vendostore) -> None:
    def prepare(store: vendostore.Vendostore, name: str, prefix: str, scene: Scene) -> Callable[[], Any]:
        domain, method = name.split()[0].split(".")
        arguments = list(OPERATIONS[name](scene))
        keywords = arguments.pop() if arguments and isinstance(arguments[-1], Keywords) else {}
        return functools.partial(getattr(getattr(store, domain), prefix + method), *arguments, **keywords)

    def prepare_erase(store: vendostore.Vendostore, prefix: str, scene: Scene) -> Any:
        return getattr(store.as_subject(scene.new_subject()), f"{prefix}erase")

    heading("Method", "Sync", "Async", "Client over REST", "Sync, peak MB")
    ways = [
        [(scene.store, "", scene) for scene in scenes],
        [(scene.store, "a", scene) for scene in scenes],
        [(remote.as_subject(scene.subject), "", scene) for scene in scenes],
    ]
    for name in OPERATIONS:
        line(
            name,
            *[
                [
                    await median(functools.partial(prepare, store, name, prefix, scene))
                    for store, prefix, scene in way
                ]
                for way in ways
            ],
            [await asyncio.to_thread(peak_memory, prepare(scene.store, name, "", scene)) for scene in scenes],
        )
    times = [[await median(functools.partial(prepare_erase, *each)) for each in way] for way in ways]
    line("erase", *times, [await asyncio.to_thread(peak_memory, prepare_erase(*each)) for each in ways[0]])


async def sweep_mcp(scenes: Sequence[Scene], server: Server, key: str) -> None:
    async def use(client: Client, tool: str, arguments: dict[str, Any]) -> None:
        require(not (await client.call_tool(tool, arguments)).is_error, tool)

    def prepare(client: Client, tool: str, scene: Scene) -> Callable[[], Any]:
        return functools.partial(use, client, tool, MCP_TOOLS[tool](scene))

    times: dict[str, list[float]] = {tool: [] for tool in MCP_TOOLS}
    for scene in scenes:
        headers = {"Authorization": f"Bearer {key}", "Vendostore-Subject": scene.subject}
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            require(
                {tool.name for tool in (await client.list_tools()).tools} == times.keys(),
                "every tool is timed",
            )
            for tool in MCP_TOOLS:
                times[tool].append(await median(functools.partial(prepare, client, tool, scene)))
    heading("MCP tool", "Official client")
    for tool, seconds in times.items():
        line(tool, seconds)


def time_pages(server: Server, password: str) -> dict[str, float]:
    with httpx.Client(base_url=server.url, timeout=60) as browser:
        browser.get("/admin/login/")
        browser.post(
            "/admin/login/",
            data={
                "username": "admin",
                "password": password,
                "csrfmiddlewaretoken": browser.cookies["csrftoken"],
            },
        )
        lists = sorted(set(re.findall(r'href="(/admin/vendostore\w*/\w+/)"', browser.get("/admin/").text)))
        require(lists, "the admin's pages")

        def prepare(page: str) -> Callable[[], Any]:
            return lambda: browser.get(page).raise_for_status()

        return {page: asyncio.run(median(functools.partial(prepare, page))) for page in lists}


def time_commands(bench: Bench, scene: Scene) -> dict[str, float]:
    """Once each, with the interpreter's start. The subject is erased and then imported again."""
    file, name = bench.home.path / "export.jsonl", new_id()
    seconds = {}
    for command in (
        ["create_key", name, "--service"],
        ["revoke_key", name],
        ["purge_expired"],
        ["reembed", "--all"],
        ["export_subject", scene.subject],
        ["erase_subject", scene.subject, "--no-input"],
        ["import_subject", str(file)],
    ):
        start = time.perf_counter()
        done = subprocess.run([*COMMAND, *command], capture_output=True, check=False)
        seconds[command[0]] = time.perf_counter() - start
        require(done.returncode == 0, done.stderr.decode())
        if command[0] == "export_subject":
            file.write_bytes(done.stdout)
    return seconds


def main() -> None:
    require(not (untimed := list(untimed_methods())), f"not timed: {untimed}")
    with set_up() as bench, bench.serve() as server:
        password = re.findall(r"admin / (\S+)", (bench.home.path / "server.log").read_text())[0]
        key = bench.new_key("--service")
        scenes, once = [], []
        for scale in (1, 10):
            scenes.append(Scene(bench.store, scale))
            once.append(time_pages(server, password) | time_commands(bench, scenes[-1]))
        with vendostore.connect(server.url, key) as remote:
            asyncio.run(sweep_methods(scenes, remote))
        asyncio.run(sweep_mcp(scenes, server, key))
        heading("Page or command", "Time")
        for name in once[0]:
            line(name, [times[name] for times in once])
        with bench.serve() as warm:
            line("serve, until ready", [warm.seconds_to_ready])


if __name__ == "__main__":
    main()
