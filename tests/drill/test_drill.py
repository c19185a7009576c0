import resource
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests import servers
from tests.drill import faults
from tests.processes import eventually, server
from tests.standins import QUESTION


def test_replicas_lose_nothing_while_everything_restarts():
    try:
        counts = faults.replicas(questions=150, rounds=1)
    except servers.NotInstalled as missing:
        pytest.skip(str(missing))
    assert min(counts[name] for name in ("answered", "decisions", "runs handed on")) > 0


def test_the_embedded_default_reopens_whole_after_kills_at_random_moments():
    counts = faults.embedded(questions=60, kills=4)
    assert min(counts[name] for name in ("answered", "decisions", "runs handed on")) > 0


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
