"""Generated requests, valid and not, get no 5xx and no reply outside the OpenAPI schema.

For a longer run: `SCHEMATHESIS_OPTIONS="--phases=coverage,fuzzing -n 200 --seed=2" make test ARGS="-s
--timeout=0 tests/faults/test_schemathesis.py"`.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.support.servers import ROOT, make_key
from vendostore.core.http.openapi import openapi_schema

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
OPTIONS = os.environ.get("SCHEMATHESIS_OPTIONS", "--phases=fuzzing -n 6 --seed=1")


def test_no_5xx_and_no_reply_outside_the_schema(server, local, subject, tmp_path):
    key, log = make_key(subject), tmp_path / "replies"
    run = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/openapi.json", "--url", server.url),
            *("--header", f"Authorization: Bearer {key}", "--checks", ",".join(CHECKS)),
            *("--mode=all", "--generation-database=none", "--suppress-health-check=all", "--no-color"),
            *("--max-redirects=0", "--request-timeout=60", *shlex.split(OPTIONS)),
        ],
        cwd=tmp_path,
        env={
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "SCHEMATHESIS_HOOKS": "tests.faults.schemathesis_hooks",
            "FUZZED_URL": server.url,
            "FUZZED_KEY": key,
            "FUZZED_LOG": str(log),
        },
    )
    local.erase()  # Generated thread ids are short, and thread ids are global.
    assert run.returncode == 0

    replies = [json.loads(line) for line in log.read_text().splitlines()]
    print("Replies by status:", sorted(Counter(status for _, status in replies).items()))
    paths = openapi_schema()["paths"]
    operations = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert {operation for operation, status in replies if status < 300} == operations
