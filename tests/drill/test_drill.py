import resource
import subprocess
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import text
from sqlalchemy.orm import Session

from tests import servers
from tests.drill import faults
from tests.drill.verdict import judge, verdict
from tests.processes import eventually, server
from tests.standins import QUESTION

A_RUN = "(SELECT min(id) FROM runs WHERE status = 'answered' AND review_id IS NULL)"
DAMAGE = {
    f"DELETE FROM runs WHERE id = {A_RUN}": "a question was lost",
    f"UPDATE runs SET status = 'abstained' WHERE id = {A_RUN}": "an outcome changed",
    "UPDATE runs SET steps = '[]'": "not applied exactly once",
    "INSERT INTO journal SELECT -number, at, actor, action, subject, run_id, detail FROM journal": (
        "decided twice"
    ),
    "INSERT INTO untallied VALUES (0, '2026-01-01', 'default', json_object('runs', 1))": "tallies",
    "DELETE FROM documents WHERE id = 'room0'": "an upload or a deletion was lost",
    "UPDATE documents SET version = 'other' WHERE id = 'room0'": "the index differs",
}


def test_replicas_lose_nothing_while_they_die_and_freeze_and_everything_restarts():
    try:
        with faults.replicas(questions=100, rounds=1, lease=3, others=True) as evidence:
            counts = verdict(evidence)
    except servers.NotInstalled as missing:
        pytest.skip(str(missing))
    assert min(counts[name] for name in ("answered", "decisions", "deleted", "runs handed on")) > 0


def test_the_embedded_default_reopens_whole_after_kills_and_damage_would_be_noticed():
    with faults.embedded(questions=60, kills=4) as evidence:
        counts = verdict(evidence)
        assert min(counts[name] for name in ("answered", "decisions", "runs handed on")) > 0
        for damage, complaint in DAMAGE.items():
            with Session(evidence.database.engine) as session:  # which is never committed
                session.execute(text(damage))
                with pytest.raises(AssertionError, match=complaint):
                    judge(session, evidence)


@pytest.fixture
def disk(home):
    """Returns a context in which a process's writes to the home fail.

    That is a small file system filled up, or, for a user who may not mount one, a size limit of 0.
    """
    if not hasattr(resource, "prlimit"):
        pytest.skip("It needs Linux")
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", home]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0

    @contextmanager
    def full(process):
        if mounted:
            with suppress(OSError), (home / "filler").open("wb", buffering=0) as filler:
                while filler.write(bytes(2**16)):
                    pass
        else:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        yield
        (home / "filler").unlink(missing_ok=True)
        if not mounted and process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    yield full
    if mounted:
        subprocess.run(["umount", "--lazy", home], check=True)


@pytest.mark.parametrize("then", ["goes on", "is killed"])
def test_a_full_disk_refuses_clearly_and_loses_nothing(disk, then, monkeypatch):
    monkeypatch.setenv("HINTGATE_LEASE_SECONDS", "1")

    def whole(api):
        for path in accepted:
            eventually(lambda path=path: api.get(path).json()["status"] in ("ready", "answered"))
        assert api.post(decision, json={"action": "approve"}).json()["short_answer"] == "27 days"
        assert api.post("/ask", json={"question": QUESTION}).json()["status"] == "answered"

    with server() as api:
        api.post(
            "/documents", json={"documents": [{"id": "a", "text": "Annual leave is 27 days."}]}
        )
        pending = api.post("/ask", json={"question": f"{QUESTION} doubtful"}).json()
        decision, accepted = f"/reviews/{pending['review_id']}/decision", []
        for number in range(3):  # these are under way when the disk fills
            api.put(f"/documents/{number}", content=f"Room {number} is blue.")
            run = api.post("/ask", json={"question": QUESTION, "wait": 0}).json()
            accepted += [f"/documents/{number}", f"/ask/{run['id']}"]
        with disk(api.process):
            refused = api.put("/documents/large", content="Words. " * 2**20)
            assert (refused.status_code, "disk" in refused.json()["remedy"]) == (503, True)
            assert api.get(f"/ask/{pending['id']}").json()["status"] == "pending_review"
            if then == "is killed":
                api.process.kill()
        if then == "goes on":
            return whole(api)
    with server() as api:
        return whole(api)
