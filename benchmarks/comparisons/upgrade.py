"""How long `vendostore migrate` takes over a million messages in the first release's tables."""

import json
import os
import subprocess
import time
from collections.abc import Iterator

from benchmarks import data
from benchmarks.bench import COMMAND, Bench
from benchmarks.harness import Row, require

_THREADS, _MESSAGES_A_THREAD = 10_000, 100
_FILL = """
INSERT INTO vendostore_thread (subject, public_id, next_seq)
SELECT 'user ' || n % 1000, gen_random_uuid(), {length} FROM generate_series(1, {threads}) n;
INSERT INTO vendostore_message (thread_id, public_id, seq, body)
SELECT thread.id, left(md5(random()::text), 24) || '-0', seq, $body${body}$body$
FROM generate_series(0, {length} - 1) seq, vendostore_thread thread ORDER BY seq"""


def run(bench: Bench) -> Iterator[Row]:
    env = {**os.environ, "DATABASE_URL": bench.new_database("upgrade"), "SECRET_KEY": "for the benchmark"}
    subprocess.run([*COMMAND, "migrate", "vendostore_threads", "0001", "-v0"], env=env, check=True)
    body = json.dumps(data.messages(1)[0], separators=(",", ":"))
    bench.query(_FILL.format(threads=_THREADS, length=_MESSAGES_A_THREAD, body=body), "upgrade")
    bench.query("VACUUM ANALYZE", "upgrade")
    size = bench.query("SELECT pg_database_size(current_database())", "upgrade")

    start = time.perf_counter()
    subprocess.run([*COMMAND, "migrate", "-v0"], env=env, check=True)
    seconds = time.perf_counter() - start
    moved = bench.query("SELECT count(*) FROM vendostore_messages", "upgrade")
    require(moved == _THREADS * _MESSAGES_A_THREAD, "the upgraded messages")
    yield Row(f"Upgrade {moved:,} messages", "vendostore migrate", [seconds], True, f"{size / 1e9:.1f} GB")
