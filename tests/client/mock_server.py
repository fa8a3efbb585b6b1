"""A server that gives the replies that a test scripts, and notes what it was sent."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def error_reply(error, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return error.http_status, headers, {"error": error.to_wire()}


class MockServer(ThreadingHTTPServer):
    """Each reply is a status, headers and a body. The last one is given for ever."""

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests = replies, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def reply(self):
        replies, requests = self.server.replies, self.server.requests
        status, headers, body = replies[min(len(requests), len(replies) - 1)]
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        requests.append(
            SimpleNamespace(
                method=self.command, path=path, headers=self.headers, body=sent, at=time.monotonic()
            )
        )
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = reply

    def log_message(self, *arguments):
        pass
