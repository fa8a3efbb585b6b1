"""The peer for answers: DBOS's durable `send` to a workflow's `recv`."""

import time
from typing import Any

from dbos import DBOS, SetWorkflowID

from benchmarks.worker import QUIET_SECONDS


def _wait() -> tuple[float, Any]:
    content = DBOS.recv(timeout_seconds=30)
    return time.monotonic(), content


class Dbos:
    def __init__(self, url: str, role: str) -> None:
        config: Any = {"name": "bench", "system_database_url": url, "executor_id": role, "log_level": "ERROR"}
        DBOS(config={**config, "run_admin_server": False, "notification_coalesce_sec": 0.001})
        self.wait = DBOS.workflow()(_wait)
        DBOS.launch()

    def begin_waiting(self, id: str) -> None:
        with SetWorkflowID(id):
            self.workflow = DBOS.start_workflow(self.wait)

    def answer(self, id: str, content: Any) -> float:
        start = time.monotonic()
        DBOS.send(id, content)
        time.sleep(QUIET_SECONDS)
        return start

    def finish_waiting(self) -> Any:
        return self.workflow.get_result()
