"""Run by today's code on an upgraded store: goes on with what the released code began."""

import asyncio
import sys

import pytest

import vendostore
from tests.adapters.refunds import DONE, refund_agent
from vendostore import errors
from vendostore.adapters.openai_agents import Approvals, VendostoreSession

store = vendostore.open(subject="zoë")
threads, knowledge, questions = store.threads, store.knowledge, store.elicitation

from django.contrib.auth.models import User  # noqa: E402

user = User.objects.get(username="clerk", groups__name="support")
assert user.check_password("open sesame") and user.has_perm("vendostore_threads.view_thread")

refunded = []
questions.publish_result(sys.argv[1], None, {"status": "accept"})
resuming = Approvals(store, "paused").resume(
    refund_agent(refunded.append, DONE), VendostoreSession(store, "paused")
)
assert (asyncio.run(resuming).final_output, refunded) == ("Done.", ["A"])
assert questions.resume("approved", lambda *_: "ran").result == "ran"
with pytest.raises(errors.AlreadyExists):
    questions.set_pending("s3", "Another?", id="deleted")
with pytest.raises(errors.NotFound):
    questions.wait_result("deleted", 30)

repeated = threads.append("first", [{"id": "same"}, {"id": "same"}, {}], idempotency_key="turn 1")
assert [each.seq for each in (*repeated, *threads.append("first", [{}]))] == [8, 9, 10, 11]
threads.delete_message("first", "m2")
assert threads.upsert_many("first", [{"id": "m2"}])[0].revision == 3
assert (threads.append("expired", [{}])[0].seq, threads.get("expired").ttl_seconds) == (3, 1)
with pytest.raises(errors.ThreadNotOwned):
    threads.append("second", [{}])

assert threads.upsert_many("thinned", [{"id": "lost"}])[0].revision == 2
assert knowledge.put("thinned", "Found", id="lost", embedding=[1, 0]).revision == 2

knowledge.delete("s1", "edited")
assert knowledge.put("s1", "A zebra", id="edited").revision == 3
assert knowledge.scan("s1")[-1].id == knowledge.semantic_query("s1", "zebra")[0].id == "edited"
store.erase()
store.as_subject("bob").erase()
print("{}")
