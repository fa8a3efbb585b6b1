from urllib.parse import quote

import pytest

from tests.support.servers import bearer, make_key, run_command
from tests.support.waiting import wait_until
from vendostore import errors
from vendostore.core.auth.principals import Principal
from vendostore.core.models import ApiKey
from vendostore.core.store import LocalVendostore


def status(api, secret, **headers):
    return api.get("/subject", headers={**bearer(secret), **headers}).status_code


def mint(api, secret, **body):
    return api.post("/tokens", headers=bearer(secret), json={"scopes": ["read"], **body})


def test_a_key_from_the_command_works_until_revoked_and_its_tokens_die_with_it(api, subject):
    made = run_command("create_key", subject, "--subject", subject)
    key = made.stdout.strip()
    assert made.stdout == f"{key}\n"
    assert key not in repr(list(ApiKey.objects.filter(name=subject).values()))
    described = api.get("/subject", headers=bearer(key)).json()
    assert (described["subject"], described["scopes"]) == (subject, ["read", "write"])
    token = mint(api, key).json()["token"]
    assert status(api, token) == 200

    again = run_command("create_key", subject, "--service")
    assert (again.returncode, again.stdout, "exists" in again.stderr) == (1, "", True)

    assert run_command("revoke_key", subject).returncode == 0
    wait_until(lambda: status(api, key) == status(api, token) == 401, timeout=5)


def test_keys_and_tokens_expire(api, subject):
    key = make_key(subject, ttl_seconds=0.01)
    token = mint(api, make_key(subject), ttl_seconds=0.01).json()["token"]
    wait_until(lambda: status(api, key) == status(api, token) == 401, timeout=5)


def test_a_token_is_never_wider_than_its_key(api, subject):
    key = make_key(subject, ["read", "write"])
    assert mint(api, key, scopes=["answer"]).status_code == 403
    assert mint(api, key, ttl_seconds=86_401).json()["error"]["code"] == "limit_exceeded"
    token = mint(api, key).json()["token"]
    assert api.post("/threads", headers=bearer(token)).status_code == 403
    assert mint(api, token).status_code == 403
    assert status(api, token[:-1]) == 401


def test_only_a_service_key_chooses_its_subject(api, local, subject):
    thread = local.threads.create()
    service = make_key(None)
    naming = {"Vendostore-Subject": quote(subject)}
    assert api.get(f"/threads/{thread.id}", headers={**bearer(service), **naming}).status_code == 200
    assert api.get(f"/threads/{thread.id}", headers=bearer(service)).json()["error"]["details"] == {
        "field": "subject"
    }
    assert status(api, make_key("someone else"), **naming) == 403

    token = api.post("/tokens", headers={**bearer(service), **naming}, json={"scopes": ["read"]}).json()[
        "token"
    ]
    assert status(api, token) == 200
    assert status(api, token, **{"Vendostore-Subject": "other"}) == 403


def test_a_header_spelt_with_an_underscore_names_no_subject(api):
    assert status(api, make_key(None), Vendostore_Subject="someone") == 400


@pytest.mark.parametrize("named", ["", "%20", "%00", "%ff", "x" * 256])
def test_a_bad_subject_is_refused_before_anything_is_erased(api, named):
    assert (
        api.delete("/subject", headers={**bearer(make_key(None)), "Vendostore-Subject": named}).status_code
        == 400
    )


@pytest.mark.parametrize(
    "value", [b"", b"Bearer", b"Basic abc", b"Bearer vsk_x", b"Bearer vst_\xff:x", b"Bearer vsk_\xff"]
)
def test_a_bad_credential_is_a_401(api, value):
    reply = api.get("/subject", headers={"Authorization": value})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_only_an_explicit_right_lists_across_subjects(local, subject):
    asked = local.elicitation.set_pending("s", "Go?")
    for principal in Principal("alice", frozenset({"read"})), Principal("alice"), Principal(None):
        with pytest.raises(errors.Forbidden):
            LocalVendostore(principal).elicitation.list(all_subjects=True)
    allowed = LocalVendostore(Principal("alice", frozenset({"read"}), across_subjects=True))
    assert asked in allowed.elicitation.list(all_subjects=True, newest_first=True, status="pending").items
