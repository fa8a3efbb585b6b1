"""A small HTTP client for load on loopback. A full one would cost more than the server that it measures."""

import asyncio
import re
import time
from typing import Self

from benchmarks.harness import require


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, key: str) -> None:
        self._reader, self._writer, self._key = reader, writer, key

    @classmethod
    async def open(cls, port: int, key: str) -> Self:
        return cls(*await asyncio.open_connection("127.0.0.1", port, limit=2**20), key)

    def send(self, target: str) -> None:
        self._writer.write(
            f"GET {target} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self._key}\r\n\r\n".encode()
        )

    async def receive(self) -> bytes:
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        require(head.startswith(b"HTTP/1.1 200") and length, head.decode())
        assert length
        return await self._reader.readexactly(int(length[1]))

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
