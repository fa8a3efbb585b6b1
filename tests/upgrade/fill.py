"""Run by the released code: stores every kind of row, and prints the keys that it made."""

import asyncio
import json
import time

from agents import Runner

import vendostore
from vendostore.adapters.openai_agents import Approvals, VendostoreSession

store = vendostore.open(subject="zoë")

from django.contrib.auth.models import Group, Permission, User  # noqa: E402

from tests.adapters.refunds import refund_agent, refunds  # noqa: E402
from tests.elicitation.examples import approved  # noqa: E402
from tests.operations.subjects import fill  # noqa: E402
from vendostore.core.keys import create_key, revoke_key  # noqa: E402

for each, thread in (store, "first"), (store.as_subject("bob"), "second"):
    fill(each, thread)
    each.elicitation.set_pending("s1", "Still there?", id="lasting", ttl_seconds=3600)
    each.elicitation.publish_result("parked", None, {"status": "decline"})
    each.elicitation.set_pending("s2", "Too late?", id="lapsed", ttl_seconds=0.01)

store.threads.create("expired", ttl_seconds=1)
store.threads.append("expired", [{}, {}, {}])
store.sessions.put("expired", ttl_seconds=1)
store.knowledge.put("expired", "gone", index=False)
approved(store.elicitation, "approved")
store.elicitation.set_pending("deleted", "Gone?", id="deleted")
store.sessions.delete("deleted")
store.threads.upsert_many("thinned", [{"id": "kept"}, {"id": "lost"}])
store.threads.delete_message("thinned", "lost")
store.knowledge.put("thinned", "Lost", id="lost", embedding=[1, 0])
store.knowledge.delete("thinned", "lost")

agent = refund_agent(print, refunds("A"))
paused = asyncio.run(Runner.run(agent, "Refund it.", session=VendostoreSession(store, "paused")))
(call,) = asyncio.run(Approvals(store, "paused", ttl_seconds=3600).pause(paused))

user = User.objects.create_user("clerk", password="open sesame", is_staff=True)
user.groups.add(Group.objects.create(name="support"))
user.user_permissions.add(Permission.objects.get(codename="view_thread"))
keys = {
    name: create_key(name, subject=None, scopes=["read", "write", "answer"]) for name in ("live", "revoked")
}
revoke_key("revoked")
while store.threads.get("expired") or store.sessions.get("expired"):
    time.sleep(0.05)
print(json.dumps({**keys, "call": call.id}))
