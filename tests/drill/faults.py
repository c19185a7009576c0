"""The two drills: replicas among failing servers, and the embedded default under kill -9."""

import asyncio
import itertools
import random
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx

from tests import servers
from tests.drill.traffic import Traffic
from tests.drill.verdict import verdict
from tests.loopback import serving
from tests.processes import Forked, environment
from tests.qdrant import Qdrant


class Hintgate(servers.Server):
    """The real command on stand-in models, in the working folder, logging to a file there."""

    def __init__(self, name, verb, **settings):
        self.name, self.verb = name, verb
        ours = {"home": Path(name).absolute(), "reuse_days": 0, "audit_rate": 0} | settings
        self.variables = {
            f"HINTGATE_{setting.upper()}": str(value) for setting, value in ours.items()
        }

    def spawn(self, *command):
        return Forked(command, environment(**self.variables), [f"{self.name}.log"] * 2)

    def command(self):
        return self.verb, "--port", str(self.port)

    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url()}/healthz", trust_env=False, timeout=30).is_success


async def _under_faults(traffic, victims, faults, seed):
    """The faults are spread over the traffic, each at a random moment of its share."""
    chance, done, going = random.Random(seed), Counter(), asyncio.create_task(traffic.run())
    for number, (name, victim) in zip(range(1, faults + 1), itertools.cycle(victims)):
        due = traffic.questions * (number - chance.random() / 2) / (faults + 1)
        while len(traffic.outcomes) < due and not going.done():
            await asyncio.sleep(0.01)
        await asyncio.sleep(chance.random() / 10)
        await asyncio.to_thread(victim.stop)
        await asyncio.sleep(1)
        await asyncio.to_thread(victim.start)
        done[f"stops of {name}"] += 1
    await going
    return done


def _passed():
    return set(Path("passed").read_text().splitlines())


def replicas(questions, rounds, seed=0):
    with ExitStack() as stack:
        postgresql, redis = (
            stack.enter_context(server()) for server in (servers.PostgreSQL, servers.Redis)
        )
        scorer = stack.enter_context(Hintgate("scorer", "scorer"))
        shared = {
            "database_url": postgresql.url(),
            "redis_url": redis.url(),
            "qdrant_url": stack.enter_context(serving(Qdrant())),
            "scorer_url": scorer.url(),
            "lease_seconds": 5,
        }
        three = [stack.enter_context(Hintgate(f"replica{n}", "serve", **shared)) for n in range(3)]
        others = (("PostgreSQL", postgresql), ("Redis", redis), ("the scorer", scorer))
        victims = [
            victim
            for one, other in zip(three, others, strict=True)
            for victim in (("a replica", one), other)
        ]
        traffic = Traffic([replica.url() for replica in three], questions, seed)
        faults = asyncio.run(_under_faults(traffic, victims, rounds * len(victims), seed))
        assert not any("not-for-logs" in log.read_text() for log in Path().glob("*.log"))
        return verdict(postgresql.url(), traffic, _passed()) | faults


def embedded(questions, kills, seed=0):
    with Hintgate("home", "serve") as only:
        traffic = Traffic([only.url()], questions, seed)
        faults = asyncio.run(_under_faults(traffic, [("the server", only)], kills, seed))
        for name in traffic.documents[1:]:
            asked = {"question": f"Room r{name.removeprefix('room')}x", "k": 1}
            found = httpx.post(f"{only.url()}/search", json=asked, trust_env=False, timeout=60)
            assert found.json()["passages"][0]["document_id"] == name, "the index lost a document"
    with closing(sqlite3.connect("home/hintgate.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return verdict(Path("home/hintgate.sqlite"), traffic, _passed()) | faults
