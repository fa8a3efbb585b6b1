import contextlib
import signal
import subprocess
import tempfile

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.waiting import wait_until
from vendostore.standalone.embedded import programs


class OwnRedis:
    """A Redis that a test may stop, freeze and start again."""

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="redis-")
        self._socket = f"{self._folder.name}/socket"
        self.url = f"unix://{self._socket}"
        self.layers = {
            "default": {
                "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
                "CONFIG": {"hosts": [self.url]},
            }
        }
        self.client = redis.Redis(unix_socket_path=self._socket, retry=Retry(NoBackoff(), 1))
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._folder.cleanup()

    def start(self):
        def answers():
            with contextlib.suppress(redis.ConnectionError):
                return self.client.ping()

        command = [
            programs.install() / "redis-server",
            "--port",
            "0",
            "--unixsocket",
            self._socket,
            "--save",
            "",
        ]
        self._process = subprocess.Popen(command, cwd=self._folder.name, stdout=subprocess.DEVNULL)
        wait_until(answers)

    def stop(self):
        self.client.close()
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def groups(self):
        return self.client.pubsub_channels("*__group__*")
