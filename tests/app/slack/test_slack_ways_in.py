"""Signed HTTP, Socket Mode, Lambda, and the commands."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from hintgate.app.cli import slack as commands
from hintgate.app.cli.findings import run_check
from hintgate.app.cli.serve import serve
from hintgate.app.cli.slack_checks import require_closed_api, slack_checks
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.maintenance.background import in_background
from hintgate.app.slack.intake import SlackSetup
from hintgate.app.web.slack import socket_mode
from hintgate.errors import InvalidInput, StorageFailure
from tests import processes
from tests.app.serverless.test_lambda import ROWS, Functions, shared  # noqa: F401
from tests.lambda_events import http_event
from tests.slack import APP_TOKEN, BOT, BOT_TOKEN, SCOPES, SIGNING_SECRET, signed
from tests.standins import DOUBTFUL, QUESTION, Script

MENTION = f"<@{BOT}> {QUESTION}"


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_only_a_fresh_signed_request_is_taken(people, slack, api):
    event = slack.write(MENTION)[0]
    for request in ({"json": event}, signed(event, secret="another"), signed(event, age=400)):
        assert (await api.post("/slack/events", **request)).status_code == 401
    assert (await api.post("/slack/events", **signed(["no event"]))).status_code in (404, 422)
    await people.deliver(event | {"event": {"type": "reaction_added"}})
    assert slack.calls == []
    challenge = signed({"type": "url_verification", "challenge": "abc", "token": "t"})
    assert (await api.post("/slack/events", **challenge)).json() == {"challenge": "abc"}


@pytest.mark.parametrize("settings", [{}, {"slack_bot_token": BOT_TOKEN}])
async def test_with_no_signing_secret_nothing_is_taken(api):
    request = signed({"type": "url_verification", "challenge": "abc"}, secret="")
    assert (await api.post("/slack/events", **request)).status_code == 401


async def test_an_event_that_was_not_stored_is_not_acknowledged(slack, api, services, monkeypatch):
    async def down(work):
        raise StorageFailure("The database failed.", "Try again.")

    monkeypatch.setattr(services[Database], "write", down)
    assert (await api.post("/slack/events", **signed(slack.write(MENTION)[0]))).status_code == 503


async def test_the_socket_is_opened_again_whatever_ends_it(people, slack, services, scorer, caplog):
    slack.faults["apps.connections.open"] += ["invalid_auth", 500, 429]
    scorer.verdicts = Script(DOUBTFUL)
    async with in_background(lambda: socket_mode.listen(services[SlackSetup]), people.worker.run):
        for connections, politely in enumerate((True, False), 1):
            await until(lambda connections=connections: slack.connections == connections)
            slack.disconnect(politely)
        await until(lambda: slack.connections == 3)
        events = slack.write(MENTION)
        sent = [slack.send(event, attempt) for attempt in (0, 1) for event in events]
        thread = events[0]["event"]["ts"]
        await until(lambda: set(slack.acknowledged) == set(sent) and people.read(thread))
        (review,) = (await people.api.get("/reviews")).json()["items"]
        await people.api.post(f"/reviews/{review['id']}/decision", json={"action": "approve"})
        await until(lambda: len(people.read(thread)) == 2)
        slack.send(slack.press(slack.replies(thread)[1], "Helpful"))
        await until(lambda: "Thanks for your feedback" in json.dumps(slack.replies(thread)))
    await until(lambda: not slack.sockets)
    assert "HINTGATE_SLACK_APP_TOKEN: invalid_auth" in caplog.text
    assert not any(secret in caplog.text for secret in (APP_TOKEN, BOT_TOKEN, "ticket"))


def test_a_server_that_is_killed_after_a_lost_post_does_not_repeat_it(slack, monkeypatch):
    for name, value in (slack.environment | {"HINTGATE_SLACK_APP_TOKEN": APP_TOKEN}).items():
        monkeypatch.setenv(name, value)
    slack.faults["chat.postMessage"] += ["lost"]
    events = slack.write(MENTION)
    thread = events[0]["event"]["ts"]
    with processes.server() as server:
        server.post("/documents", json={"documents": ROWS})
        processes.cli("slack", "channels", "set", "C0HR", "--group", "hr")
        asyncio.run(until(lambda: slack.sockets))
        slack.send(events[0])
        asyncio.run(until(lambda: slack.replies(thread)))
    with processes.server():
        assert "C0HR" in processes.cli("slack", "channels", "list").stdout
        processes.cli("slack", "channels", "remove", "C0HR")
        asyncio.run(until(lambda: slack.connections == 2))
        slack.send(events[1], retry_attempt=1)
        later = slack.write("And a sabbatical?", thread=thread)[0]
        asyncio.run(until(lambda: any(call[0] == "conversations.replies" for call in slack.calls)))
        slack.send(later)
        asyncio.run(until(lambda: len(slack.replies(thread)) > 1))
    markers = [reply["blocks"][0]["block_id"].partition("#")[0] for reply in slack.replies(thread)]
    assert markers == [f"C0TEAM:{thread}", f"C0TEAM:{later['event']['ts']}"]


def test_on_lambda_with_postgresql_the_worker_posts(shared, slack, engine, monkeypatch):  # noqa: F811
    chosen = slack.environment | {"HINTGATE_SLACK_SIGNING_SECRET": SIGNING_SECRET}
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    with asyncio.Runner() as runner:
        functions = Functions(engine, runner.get_loop(), stack := AsyncExitStack())
        functions.request("POST", "/documents", {"documents": ROWS})
        functions.run_worker()
        request = signed(event := slack.write(MENTION)[0])
        sent = http_event("POST", "/slack/events", request["content"], **request["headers"])
        assert functions.gateway.respond(sent, None)["statusCode"] == 200
        assert slack.calls == []
        slack.faults["chat.postMessage"] += [429]
        functions.run_worker()
        (reply,) = slack.replies(event["event"]["ts"])
        assert "27 days" in reply["text"]
        runner.run(stack.aclose())


async def test_the_manifest_is_for_either_mode(capsys):
    await commands.print_manifest("Hintgate", None)
    socket = json.loads(capsys.readouterr().out)
    assert socket["settings"]["socket_mode_enabled"]
    assert socket["oauth_config"]["scopes"]["bot"] == sorted(SCOPES)
    await commands.print_manifest("Hintgate", "https://ask.example.com/")
    http = json.loads(capsys.readouterr().out)["settings"]
    addresses = {http[part]["request_url"] for part in ("event_subscriptions", "interactivity")}
    assert addresses == {"https://ask.example.com/slack/events"}
    assert not http["socket_mode_enabled"]
    with pytest.raises(InvalidInput):
        await commands.print_manifest("Hintgate", "ask.example.com")


async def test_the_doctor_checks_tokens_and_scopes(slack, settings):
    async def findings(**changed):
        checks = slack_checks(Settings(**settings | {"admin_key": "k" * 40} | changed))
        return [await run_check(*check) for check in checks][:2]

    assert [finding.status for finding in await findings()] == ["ok", "ok"]
    bot, app = await findings(slack_bot_token="xoxb-old", slack_app_token="xapp-old")
    assert ("BOT_TOKEN" in bot.detail, "APP_TOKEN" in app.detail) == (True, True)
    assert [finding.status for finding in await findings(slack_bot_token=None)] == ["failed"]
    slack.scopes.remove("im:history")
    assert "im:history (direct messages)" in (await findings())[0].detail


async def test_signed_http_is_not_served_with_an_open_api(api, settings, tmp_path):
    elsewhere = Settings(**settings, home=tmp_path / "elsewhere")
    with pytest.raises(InvalidInput, match="no access control"):
        await serve(elsewhere, "127.0.0.1", 0, False, api=True, works=True)
    events = dict(slack_checks(Settings(**settings)))["Slack events"]
    assert (await run_check("", events)).status == "failed"
    await api.post("/keys", json={"name": "root", "role": "admin"})
    await require_closed_api(Settings(**settings))
