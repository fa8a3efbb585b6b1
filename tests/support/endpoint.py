"""A web server on loopback that keeps what is posted to it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.waiting import wait_until


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint(ThreadingHTTPServer):
    """`reply(post)` gives the status, or the status and headers. Until `closing` is set, it may block."""

    request_queue_size = 128

    def __init__(self, reply=lambda post: 204):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.posts, self.closing = reply, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A sender that was killed hangs up in mid-request."""

    def first(self, count):
        wait_until(lambda: len(self.posts) >= count)
        return self.posts[:count]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        post = Post(self.path, dict(self.headers), self.rfile.read(length), time.monotonic())
        if len(post.body) < length:
            return
        self.server.posts.append(post)
        reply = self.server.reply(post)
        status, headers = reply if isinstance(reply, tuple) else (reply, {})
        self.send_response(status)
        for name, value in {"Content-Length": "0", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *arguments):
        pass
