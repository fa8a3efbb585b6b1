import threading
import time
from concurrent.futures import ThreadPoolExecutor


def wait_until(condition, timeout=30):
    """Poll until `condition()` is true, and return it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.01)
    return value


def race(*calls):
    """Start the calls together, each on its own thread. Returns each one's result or exception."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        except Exception as error:
            return error

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))
