"""A small HTTP client for load on loopback. A full one would cost more than the server that it measures."""

import asyncio
import re
import resource
import time
from typing import Self

from benchmarks.harness import require


def allow_many_connections() -> None:
    """For this process, and the servers that it starts."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8_192), most_files))


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, headers: str) -> None:
        self._reader, self._writer, self._headers = reader, writer, headers

    @classmethod
    async def open(cls, port: int, key: str, subject: str | None = None) -> Self:
        headers = f"Host: localhost\r\nAuthorization: Bearer {key}\r\n"
        headers += f"Vendostore-Subject: {subject}\r\n" if subject else ""
        return cls(*await asyncio.open_connection("127.0.0.1", port, limit=2**20), headers)

    def send(self, target: str, method: str = "GET", body: bytes = b"") -> None:
        content = (
            "" if method == "GET" else f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        )
        self._writer.write(f"{method} {target} HTTP/1.1\r\n{self._headers}{content}\r\n".encode() + body)

    async def receive(self) -> bytes:
        head = await self._reader.readuntil(b"\r\n\r\n")
        if head.startswith(b"HTTP/1.1 204"):
            return b""
        require(head.startswith(b"HTTP/1.1 20"), head.decode())
        if length := re.search(rb"(?i)content-length: (\d+)", head):
            return await self._reader.readexactly(int(length[1]))
        body = b""
        while True:
            size = int(await self._reader.readline(), 16)
            body += (await self._reader.readexactly(size + 2))[:size]
            if not size:
                return body

    async def wait_for(self, part: bytes) -> None:
        """Read a reply that does not end, as far as `part`."""
        await self._reader.readuntil(part)

    async def time(self, target: str, expected: bytes, count: int, pause: float = 0) -> list[float]:
        seconds = []
        for _ in range(count):
            start = time.perf_counter()
            self.send(target)
            body = await self.receive()
            seconds.append(time.perf_counter() - start)
            require(body == expected, f"the reply to {target}")
            await asyncio.sleep(pause)
        return seconds

    def close(self) -> None:
        self._writer.close()
