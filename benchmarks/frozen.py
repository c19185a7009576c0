"""One replica's times beside another that is frozen at a bad moment: `benchmarks/frozen.py`.

Two real servers share PostgreSQL with pgvector, with the default lease, no Redis, and stand-in
models. The neighbour works in the same collection, and its questions cite the same document. It is
stopped again and again until `pg_locks` shows it in the chosen write, and one request is then sent
at once. The same is timed while it goes on with that work, and while it is idle.
"""

import argparse
import itertools
import os
import random
import re
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, nullcontext

import httpx
import psutil
import psycopg
import versions
from served import header, row, timed

from tests import servers
from tests.drill.replica import Hintgate
from tests.processes import eventually
from tests.standins import QUESTION

MOMENTS = {  # the neighbour's request, and the locks that it must hold
    "asking": ("ask", ["RowExclusiveLock runs"]),
    "releasing an answer": ("ask", ["Lock runs", "Lock documents"]),
    "deciding": ("decide", ["RowExclusiveLock reviews"]),
    "uploading": ("upload", ["RowExclusiveLock documents"]),
    "deleting": ("delete", ["RowExclusiveLock documents"]),
    "changing its indexing lease": ("upload", ["RowExclusiveLock index_leases"]),
    "writing to the index": ("upload", ["RowExclusiveLock hintgate_index_locks"]),
}
TIMED = ("ask", "upload", "delete", "replace_cited", "erase", "readyz")
NEIGHBOURS = ("idle", "busy", "frozen")
HELD = """
    SELECT string_agg(mode || ' ' || relation::regclass, ', ')
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE client_port = ANY(%s) AND state = 'idle in transaction' AND granted
    AND mode IN ('RowShareLock', 'RowExclusiveLock') AND state_change < now() - interval '1 ms'
"""
numbers, chance = itertools.count(), random.Random(0)


class Requests:
    """Each method prepares a request, and returns what sends it and says whether it went well."""

    def __init__(self, http):
        self.http = http

    def _sending(self, method, path, body=None, status=None):
        def send():
            reply = self.http.request(method, path, json=body)
            done = reply.status_code in (200, 204) and status in (None, _status(reply))
            return None if done else f"{method} {path}: {reply.status_code} {reply.text[:200]}"

        return send

    def _storing(self, name, text):
        """The reply comes once it is indexed."""
        return self._sending("POST", "/documents", {"documents": [{"id": name, "text": text}]})

    def _stored(self):
        name = f"room{next(numbers)}"
        assert (failure := self._storing(name, f"The {name} has a blue door.")()) is None, failure
        return name

    def ask(self):
        question = {"question": f"{QUESTION} ({next(numbers)})"}
        return self._sending("POST", "/ask", question, "answered")

    def decide(self):
        question = {"question": f"{QUESTION} ({next(numbers)}) doubtful"}
        review = self.http.post("/ask", json=question).json()["review_id"]
        return self._sending("POST", f"/reviews/{review}/decision", {"action": "approve"})

    def upload(self):
        return self._storing(name := f"room{next(numbers)}", f"The {name} has a red door.")

    def delete(self):
        return self._sending("DELETE", f"/documents/{self._stored()}")

    def replace_cited(self):
        text = f"Employees get 27 days of annual leave. This is edition {next(numbers)}."
        return self._storing("leave", text)

    def erase(self):
        return self._sending("POST", "/erasures", {"document_id": self._stored()})

    def readyz(self):
        return self._sending("GET", "/readyz", status="ready")


def _status(reply):
    return reply.json().get("status") if reply.content else None


@contextmanager
def at_work(replica, request, failures):
    """Repeat the request. Yields an event that is set while one is under way."""
    under_way, ending = threading.Event(), threading.Event()

    def repeat():
        while not ending.is_set():
            try:
                send = getattr(Requests(replica.http), request)()
                under_way.set()
                failures.extend(filter(None, [send()]))
            except (httpx.HTTPError, AssertionError, KeyError) as error:
                failures.append(repr(error))
            under_way.clear()

    (thread := threading.Thread(target=repeat)).start()
    try:
        assert under_way.wait(60), failures
        time.sleep(chance.random() / 10)
        yield under_way
    finally:
        ending.set()
        thread.join()


@contextmanager
def frozen_holding(replica, locks, under_way, database):
    process, deadline = psutil.Process(replica.process.pid), time.monotonic() + 120
    while True:
        assert time.monotonic() < deadline, f"it never held {locks}"
        ports = [connection.laddr.port for connection in process.net_connections("tcp4")]
        for _ in range(20):
            time.sleep(chance.random() / 400)
            with replica.frozen():
                time.sleep(0.003)  # for a statement or a commit that is on its way
                held = database.execute(HELD, [ports]).fetchone()[0] or ""
                if under_way.is_set() and all(re.search(rf"{one}\b", held) for one in locks):
                    yield
                    return


def measure(ours, other, database, options):
    seconds, failures = defaultdict(list), defaultdict(list)
    trials = itertools.product(range(options.rounds), options.moments, options.timed, NEIGHBOURS)
    for _, moment, request, neighbour in trials:
        send, (theirs, locks) = getattr(Requests(ours.http), request)(), MOMENTS[moment]
        work = at_work(other, theirs, failures["the neighbour's own", neighbour])
        with nullcontext() if neighbour == "idle" else work as under_way:
            freeze = frozen_holding(other, locks, under_way, database)
            with freeze if neighbour == "frozen" else nullcontext():
                taken, failure = timed(send)
        seconds[request, neighbour, moment].append(1000 * taken)
        failures[request, neighbour].extend(filter(None, [failure]))
    return seconds, failures


def report(times, failures, options):
    def pooled(request, neighbour):
        return [ms for moment in options.moments for ms in times[request, neighbour, moment]]

    summaries = (statistics.median, statistics.mean, max)
    beside = [f"{neighbour}, ms" for neighbour in NEIGHBOURS]
    print("Each cell has the median, the mean and the worst.\n")
    header("", "freezes", *beside, "frozen / busy", "frozen / idle", "errors")
    for request in options.timed:
        idle, busy, frozen = ([f(pooled(request, one)) for f in summaries] for one in NEIGHBOURS)
        cells = [" / ".join(f"{ms:.0f}" for ms in three) for three in (idle, busy, frozen)]
        for healthy in (busy, idle):
            cells.append(" / ".join(f"{a / b:.1f}" for a, b in zip(frozen, healthy, strict=True)))
        errors = sum(len(failures[request, neighbour]) for neighbour in NEIGHBOURS)
        row(request, len(pooled(request, "frozen")), *cells, errors)
    print()
    header("worst ms, frozen while", *options.timed)
    for moment in options.moments:
        row(moment, *(f"{max(times[request, 'frozen', moment]):.0f}" for request in options.timed))
    for (request, neighbour), some in failures.items():
        for failure in some:
            print(f"Failed ({request}, {neighbour}): {failure}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="for each moment and request")
    parser.add_argument("--moments", nargs="+", choices=MOMENTS, default=[*MOMENTS])
    parser.add_argument("--timed", nargs="+", choices=TIMED, default=TIMED)
    options = parser.parse_args()
    for name in os.environ.keys() - versions.environment().keys():
        del os.environ[name]
    with ExitStack() as stack:
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(servers.PostgreSQL()).url()
        ours, other = (
            stack.enter_context(Hintgate(name, "serve", database_url=url, index="pgvector"))
            for name in ("ours", "other")
        )
        rows = [{"id": f"desk{n}", "text": f"Desk d{n}x is by the window."} for n in range(100)]
        ours.http.post("/documents", json={"documents": rows}).raise_for_status()
        for replica in (ours, other):
            eventually(lambda http=replica.http: http.get("/readyz").is_success)
            for request in ("replace_cited", "decide", *TIMED):  # the first of each is slow
                assert (failure := getattr(Requests(replica.http), request)()()) is None, failure
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        report(*measure(ours, other, database, options), options)


if __name__ == "__main__":
    main()
