"""A real server, killed with -9 at chosen moments."""

import json
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.processes import eventually, server
from tests.standins import QUESTION

LEAVE = {"documents": [{"id": "leave", "text": "Employees get 27 days of annual leave."}]}


@contextmanager
def holding(node):
    Path(f"hold-{node}").touch()
    yield lambda: eventually(Path("held").exists)
    Path(f"hold-{node}").unlink()


def stopped(api, run_id):
    eventually(lambda: api.get(f"/ask/{run_id}").json()["status"] != "running")
    return api.get(f"/ask/{run_id}").json()


@pytest.fixture
def pending():
    Path("doubtful").touch()
    with server() as api:
        api.post("/documents", json=LEAVE)
        return api.post("/ask", json={"question": QUESTION}).json()


@pytest.mark.parametrize("graph_state", ["kept", "lost", "damaged"])
def test_a_pending_review_survives(pending, home, graph_state):
    if graph_state != "kept":
        for file in home.glob("graph-state*"):
            file.unlink()
    if graph_state == "damaged":
        (home / "graph-state.sqlite").write_bytes(b"damaged" * 999)
    with server() as api:
        (review,) = api.get("/reviews").json()["items"]
        run = api.post(f"/reviews/{review['id']}/decision", json={"action": "approve"}).json()
    assert (run["id"], run["status"], run["short_answer"]) == (pending["id"], "answered", "27 days")
    assert Path("nodes").read_text().count("generate") == 1


def test_a_decision_just_made_survives(pending):
    path, decision = f"/reviews/{pending['review_id']}/decision", {"action": "edit", "answer": "28"}
    with holding("review") as reached, server() as api:
        assert api.post(path, json={**decision, "wait": 0}).json()["status"] == "running"
        reached()
    with server() as api:
        assert stopped(api, pending["id"])["answer"] == "28"
        assert api.post(path, json={"action": "reject"}).status_code == 409


def test_a_killed_run_repeats_only_the_step_it_was_on():
    with holding("check") as reached, server() as api:
        api.post("/documents", json=LEAVE)
        run = api.post("/ask", json={"question": QUESTION, "wait": 0}).json()
        reached()
    with server() as api:
        assert stopped(api, run["id"])["short_answer"] == "27 days"
    assert Path("nodes").read_text().split() == ["retrieve", "grade", "generate", "check", "check"]


def test_an_accepted_upload_survives():
    with holding("embed") as reached, server() as api:
        assert api.put("/documents/a.txt", content="Leave is 27 days.").status_code == 202
        reached()
    with server() as api:
        eventually(lambda: api.get("/documents/a.txt").json()["status"] == "ready")
        found = api.post("/search", json={"question": "leave"}).json()["passages"]
    assert [passage["text"] for passage in found] == ["Leave is 27 days."]


@pytest.mark.parametrize("moment", ["emptied", "swapped"])
def test_a_replace_killed_halfway_shows_only_the_new_text_to_the_first_reader(moment):
    with server() as api:
        api.post("/documents", json=LEAVE)
        with holding(moment) as reached:
            api.put("/documents/leave", content="Leave is 30 days.")
            reached()
            api.process.kill()
    with server() as api:
        found = api.post("/search", json={"question": "leave"}).json()["passages"]
    assert [passage["text"] for passage in found] == ["Leave is 30 days."]


def test_a_reindex_that_is_killed_goes_on():
    with server() as api:
        api.post("/documents", json=LEAVE)
        with holding("swapped") as reached:
            api.post("/collections/default/reindex", json={"embedder": "multilingual"})
            reached()
            api.process.kill()
    with server() as api:
        assert api.get("/collections/default?wait=100").json()["embedder"] == "other words"
        assert len(api.post("/search", json={"question": "leave"}).json()["passages"]) == 1


def test_a_run_goes_on_when_its_client_leaves():
    Path("doubtful").touch()
    body = json.dumps({"question": QUESTION})
    head = f"POST /ask HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}"
    with server() as api:
        api.post("/documents", json=LEAVE)
        with holding("generate") as reached:
            with socket.create_connection(("127.0.0.1", api.base_url.port)) as client:
                client.sendall(f"{head}\r\nContent-Type: application/json\r\n\r\n{body}".encode())
                reached()
            api.get("/healthz")  # by now the server has seen the connection close
        (review,) = eventually(lambda: api.get("/reviews").json()["items"])
    assert review["draft"]["short_answer"] == "27 days"


def test_sigterm_stops_the_server_cleanly(home):
    with server() as api:
        eventually(lambda: api.get("/readyz").status_code == 200)
        api.process.terminate()
        assert api.process.wait(60) == 0
    assert not (home / "server.url").exists()
