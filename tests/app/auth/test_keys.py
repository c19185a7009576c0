import logging

import pytest

from hintgate.app.cli.serve import require_access_control
from hintgate.app.config.settings import Settings
from hintgate.app.db.tables import KeyRow, SessionRow
from hintgate.app.events.telemetry import logs
from hintgate.errors import InvalidInput
from tests.app.reviewing import ask, backdate, items
from tests.processes import cli, server
from tests.standins import QUESTION

ADMIN_KEY = "a-long-secret-from-a-vault-0123456789"


async def sign_in(browser, key, then=""):
    await browser.get("/console/sign-in")
    form = {"csrf": browser.cookies["hintgate_csrf"], "key": key, "then": then}
    return await browser.post("/console/sign-in", data=form)


@pytest.mark.usefixtures("either_database")
async def test_a_key_works_until_it_is_revoked_or_expires(api, services, as_key):
    ann, bo = await as_key("ann"), await as_key("bo", days=1)
    assert [(await ask(client))["status"] for client in (ann, bo)] == ["answered"] * 2
    await api.delete(f"/keys/{ann.made['id']}")
    await backdate(services, KeyRow.expires_at, days=1)
    assert [(await ask(client))["status"] for client in (ann, bo)] == [401] * 2


async def test_no_key_is_stored_and_revoking_the_last_opens_nothing(api, as_key, stranger, home):
    secret = (await as_key("ann")).made["key"].rpartition("_")[2]
    assert secret not in (await api.get("/keys")).text
    assert not any(secret.encode() in file.read_bytes() for file in home.glob("hintgate.sqlite*"))
    for key in reversed(await items(api, "/keys")):
        await api.delete(f"/keys/{key['id']}")
    assert [(await client.get("/collections")).status_code for client in (api, stranger)] == [
        401,
        401,
    ]


async def test_a_run_is_its_askers_whatever_name_another_gives(as_key):
    ann, again, bo = await as_key("ann"), await as_key("ann"), await as_key("bo")
    reviewer, path = await as_key("rae", "reviewer"), f"/ask/{(await ask(ann))['id']}"
    bo.headers["Hintgate-User"] = "ann"
    assert [(await client.get(path)).status_code for client in (again, bo, reviewer)] == [
        200,
        404,
        404,
    ]
    await ann.post(f"{path}/feedback", json={"helpful": False})
    assert (await reviewer.get(path)).status_code == 200
    assert (await reviewer.post(f"{path}/feedback", json={"helpful": True})).status_code == 404


async def test_a_key_for_some_collections_learns_nothing_of_others(api, as_key, pending):
    admin = await as_key("ci", "admin", collections=["wiki"])
    assert "default" not in (await admin.get("/documents?collection=wiki")).json()["detail"]
    assert (await admin.put("/documents/a.txt?collection=wiki", content="A.")).status_code == 202
    assert [collection["name"] for collection in await items(admin, "/collections")] == ["wiki"]
    assert (await admin.get("/dashboard")).json()["total"]["runs"] == 0
    assert [await items(admin, listing) for listing in ("/reviews", "/journal")] == [[], []]
    assert (await admin.get(f"/ask/{pending['id']}")).status_code == 404
    for path in ("/documents/leave", "/collections/default", "/flags", "/keys", "/metrics"):
        assert (await admin.get(path)).status_code == 403
    for path in ("/checkpoints", "/collections/default/reindex"):
        assert (await admin.post(path)).status_code == 403
    assert (await ask(admin))["status"] == 403


@pytest.mark.parametrize("settings", [{"admin_key": ADMIN_KEY}])
async def test_an_admin_key_closes_the_service_from_the_first_request(api):
    assert (await api.get("/keys")).status_code == 401
    assert (await sign_in(api, ADMIN_KEY)).status_code == 303
    assert (await api.get("/console/documents")).status_code == 200
    assert (await api.get("/keys", headers={"Authorization": f"Bearer {ADMIN_KEY}"})).json() == {
        "items": []
    }


@pytest.mark.parametrize("ending", ["sign out", "revocation", "time"])
async def test_a_console_session_is_only_for_the_console_and_ends(
    api, services, as_key, stranger, ending
):
    made = (await as_key("rae", "reviewer")).made
    assert (
        (await stranger.get("/console/audits?cursor=1")).headers["location"].endswith("cursor%3D1")
    )
    assert "unknown, expired or revoked" in (await sign_in(stranger, "hg_wrong")).text
    assert (await sign_in(stranger, made["key"], "//other.example")).headers[
        "location"
    ] == "/console"
    cookie = {"Cookie": f"hintgate_session={stranger.cookies['hintgate_session']}"}
    assert "Sign out" in (await stranger.get("/console")).text
    assert (await stranger.get("/reviews", headers=cookie)).status_code == 401
    if ending == "sign out":
        await stranger.post("/console/sign-out", data={"csrf": stranger.cookies["hintgate_csrf"]})
    elif ending == "revocation":
        await api.delete(f"/keys/{made['id']}")
    else:
        await backdate(services, SessionRow.expires_at, hours=8)
    assert (await stranger.get("/console", headers=cookie)).status_code == 303


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_an_open_service_answers_only_to_its_own_name_and_pages(api, headers, status):
    assert (await api.get("/collections", headers=headers)).status_code == status


@pytest.mark.parametrize("settings", [{"rate_limit": 3}])
async def test_each_caller_has_a_rate_of_their_own(as_key, monkeypatch):
    monkeypatch.setattr("hintgate.app.auth.rate_limit._WINDOW", 10**10)
    ann, bo = await as_key("ann"), await as_key("bo")
    replies = [await client.get("/collections") for client in (ann, ann, ann, ann, bo)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429, 200]
    assert int(replies[3].headers["retry-after"]) > 0
    assert (await ann.get("/healthz")).status_code == 200


async def test_only_an_admin_may_send_a_large_body(as_key):
    body = {"documents": [{"id": "a", "text": "a" * 2**20}]}
    assert (await (await as_key("ann")).post("/documents", json=body)).status_code == 413


async def test_it_listens_beyond_loopback_only_with_access_control(api, as_key):
    with pytest.raises(InvalidInput, match="no access control"):
        await require_access_control(Settings(), "0.0.0.0")
    await require_access_control(Settings(admin_key=ADMIN_KEY), "0.0.0.0")
    await as_key("ann")
    await require_access_control(Settings(), "0.0.0.0")


def test_a_key_made_beside_a_server_closes_it_but_not_to_the_operators_commands():
    with server() as api:
        key = cli("keys", "create", "ann", "--group", "hr").stdout.strip()
        assert api.get("/collections").status_code == 401
        remote = {"HINTGATE_SERVER_URL": str(api.base_url), "HINTGATE_API_KEY": key}
        assert "ann lacks the admin role" in cli("keys", "list", status=1, **remote).stderr
        assert "no collection" in cli("ask", QUESTION, status=1).stderr  # so it was let in


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_secret_reaches_the_log(form, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    given = {
        "database_url": "postgres://me:p%40ss%22word@127.0.0.1/db",
        "review_webhook_url": "https://hooks.example/T000/B000/token",
        "openai_api_key": 'sk-"quoted"',
        "admin_key": ADMIN_KEY,
    }
    logs.configure(form, True, Settings(**given).secrets())
    leaked = [*given.values(), 'p@ss"word', f"hg_1f_{'ab' * 32}", "eyJhbGci.eyJzdWIi.c2ln"]
    logging.getLogger("a.library").error(" ".join(leaked), exc_info=ValueError(ADMIN_KEY))
    said = capsys.readouterr().err
    assert said.count("[secret]") == 8
    assert not any(
        fragment in said for fragment in ("word", "T000", "quoted", "vault", "abab", "eyJ")
    )
