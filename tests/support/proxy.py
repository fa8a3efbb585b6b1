"""A network that loses replies."""

import contextlib
import socket
import threading


class LossyProxy:
    """Passes requests on to the server, and drops the connection instead of passing back some replies.

    `before_losing` is called when the server has replied and the client does not know it yet.
    """

    def __init__(self, port):
        self.replies_to_lose = 0
        self.before_losing = lambda: None
        self.connections = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                upstream = socket.create_connection(("127.0.0.1", port))
                for ends in ((client, upstream, False), (upstream, client, True)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, is_reply):
        with contextlib.suppress(OSError), source:
            try:
                while data := source.recv(65536):
                    if is_reply and self.replies_to_lose:
                        self.replies_to_lose -= 1
                        self.before_losing()
                        break
                    sink.sendall(data)
            finally:
                sink.shutdown(socket.SHUT_RDWR)
