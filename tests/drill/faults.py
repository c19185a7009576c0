"""The two drills: replicas among failing servers, and the embedded default under kill -9."""

import random
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from hintgate.app.db.database import Database
from hintgate.infra.pgvector.index import PgVectorIndex
from hintgate.infra.qdrant.edge import EdgeIndex
from tests import servers
from tests.drill.replica import Hintgate
from tests.drill.traffic import Traffic
from tests.drill.verdict import Evidence, wait_for_indexing

_NOTICED_SECONDS = 0.5  # until clients leave a frozen replica for another


def _restart(server):
    server.stop()
    time.sleep(1)
    server.start()


def _freeze(replica, seconds, traffic):
    with replica.frozen():
        time.sleep(_NOTICED_SECONDS)
        traffic.unhealthy.add(replica.port)
        time.sleep(seconds - _NOTICED_SECONDS)
    traffic.unhealthy.clear()


def _under_faults(traffic, faults, seed):
    """The faults are spread over the traffic, each at a random moment of its share.

    The next share is held back until then, so that every fault meets questions under way.
    """
    chance, done, began = random.Random(seed), Counter(), time.monotonic()
    traffic.allowed = share = traffic.questions / (len(faults) + 1)
    with ThreadPoolExecutor(1) as clients:
        going = clients.submit(traffic.run)
        try:
            for number, (name, fault) in enumerate(faults, 1):
                due = share * (number - chance.random() / 2)
                while len(traffic.outcomes) < due and not going.done():
                    time.sleep(0.02)
                if going.done():
                    break
                print(
                    f"{time.monotonic() - began:4.0f} s, {due:6,.0f} questions: {name}", flush=True
                )
                traffic.allowed = share * (number + 1)
                time.sleep(0.05 + chance.random() / 10)
                fault()
                done[name] += 1
            going.result()
        finally:
            traffic.ended.set()
    return done


@contextmanager
def replicas(questions, rounds, seed=0, lease=5, pooler=False, others=False, doubt_every=3):
    """Yield the evidence of three replicas. `others` adds Redis and a scorer, which fail too."""
    with ExitStack() as stack:
        enter = stack.enter_context
        if not (postgresql := enter(servers.PostgreSQL())).has_pgvector():
            raise servers.NotInstalled("PostgreSQL has no pgvector; conda-forge has both")
        entrance = enter(servers.PgBouncer(postgresql, size=15)) if pooler else postgresql
        shared = {"database_url": entrance.url(), "lease_seconds": lease}
        stopped = {"PostgreSQL": postgresql}
        if others:
            redis, scorer = enter(servers.Redis()), enter(Hintgate("scorer", "scorer"))
            shared |= {"redis_url": redis.url(), "scorer_url": scorer.url()}
            stopped |= {"Redis": redis, "the scorer": scorer}
        three = [enter(Hintgate(f"replica{number}", "serve", **shared)) for number in range(3)]
        traffic = Traffic([replica.port for replica in three], questions, seed, doubt_every)
        kinds = {
            "kill of a replica": _restart,
            "freeze past the lease": partial(_freeze, seconds=1.5 * lease, traffic=traffic),
            "freeze within the lease": partial(_freeze, seconds=lease / 2, traffic=traffic),
        }
        faults = []
        for first in range(rounds):
            in_turn = zip(kinds.items(), three[first % 3 :] + three[: first % 3], strict=True)
            faults += [(name, partial(fault, replica)) for (name, fault), replica in in_turn]
            faults += [(f"stop of {name}", partial(_restart, one)) for name, one in stopped.items()]
        done = _under_faults(traffic, faults, seed)
        assert all(replica.process.poll() is None for replica in three), "a replica has ended"
        assert not any("not-for-logs" in log.read_text() for log in Path().glob("*.log"))
        wait_for_indexing(database := enter(closing(Database(postgresql.url()))))
        yield Evidence(database, enter(closing(PgVectorIndex(postgresql.url()))), traffic, done)


@contextmanager
def embedded(questions, kills, seed=0):
    with ExitStack() as stack:
        with Hintgate("home", "serve") as only:
            traffic = Traffic([only.port], questions, seed)
            faults = [("kill of the server", partial(_restart, only))] * kills
            done = _under_faults(traffic, faults, seed)
            database = stack.enter_context(closing(Database(Path("home/hintgate.sqlite"))))
            wait_for_indexing(database)
        with closing(sqlite3.connect(database.place)) as file:
            assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        index = stack.enter_context(closing(EdgeIndex(Path("home/index"))))
        yield Evidence(database, index, traffic, done)
