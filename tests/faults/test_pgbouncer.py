"""Everything works behind PgBouncer in transaction mode."""

import os
import re
import subprocess
import sys

import pytest

from tests.faults.pgbouncer import PROGRAM, pgbouncer
from tests.support.servers import ROOT
from vendostore.standalone.embedded.home import Home

pytestmark = pytest.mark.skipif(not PROGRAM, reason="pgbouncer is not installed")

SUITES = [f"tests/{name}" for name in ("core", "threads", "knowledge", "elicitation", "streams")]


@pytest.mark.timeout(600)  # It holds a whole suite, whose tests each have their own.
def test_migrations_the_contract_suite_waiting_and_purges_pass_through_pgbouncer(database):
    options = ["-q", "--ds=tests.faults.pooled_settings", "-p", "tests.faults.pooled_selection"]
    with pgbouncer() as pooler:
        env = {**os.environ, "POOLED_DATABASE_URL": pooler.url, "POOLED_REDIS_URL": Home.locate().redis_url}
        run = subprocess.run(
            [sys.executable, "-m", "pytest", *options, "-p", "no:cacheprovider", *SUITES],
            cwd=ROOT,
            env=env,
            capture_output=True,
            text=True,
        )
        print(run.stdout, run.stderr)
        assert run.returncode == 0
        passed = int(re.search(r"(\d+) passed", run.stdout)[1])
        assert 100 < passed < pooler.transactions()
