"""Runs stored and finished a second on real PostgreSQL, beside the last release's. It needs Linux.

Each writer is a process with the whole service in it but HTTP, and calls `Runs.ask`. A proxy delays
every round trip. The models are stand-ins, and each writer has a list in memory for an index, since
the release's replicas would need a Qdrant server. There is no Redis, and PostgreSQL does not fsync.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import versions
from served import header, row, timed

from tests import servers
from tests.proxy import Proxy

MEASURES = {"real": "whole runs", "stub": "storing and finishing alone"}
SETTLING_SECONDS = 2


class PostgreSQL(servers.PostgreSQL):
    def command(self):
        return *super().command(), "-c", "max_connections=400"


class SharedProxy(Proxy):
    """Its totals can be read from the process that forked it."""

    def __init__(self, port, delay):
        super().__init__(port, delay)
        self.totals = multiprocessing.RawArray("d", 2)

    def passed_on(self, seconds_held):
        self.totals[0] += 1
        self.totals[1] += seconds_held


@contextmanager
def delayed(port, milliseconds):
    proxy = SharedProxy(port, milliseconds / 1000)
    process = multiprocessing.get_context("fork").Process(target=proxy.run, daemon=True)
    process.start()
    proxy.pid = process.pid
    with suppress(PermissionError):  # or the delay grows while it waits for a core
        os.setpriority(os.PRIO_PROCESS, process.pid, -15)
    try:
        yield proxy
    finally:
        process.kill()
        process.join()


def round_trip(url):
    with psycopg.connect(url, autocommit=True) as connection:
        return statistics.median(timed(connection.execute, "")[0] for _ in range(200))


def processor_seconds(*pids):
    """Of the processes and their children, living or not."""
    total, processes = 0, [psutil.Process(pid) for pid in pids]
    for process in [*processes, *(child for one in processes for child in one.children())]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def idle_seconds():
    cores = psutil.cpu_times(percpu=True)
    return sum(cores[core].idle + cores[core].iowait for core in os.sched_getaffinity(0))


def measure(postgresql, proxy, revision, graph, askers, options):
    """Return how far each total rose while all writers were at work."""
    url, script = postgresql.new_database(), Path(__file__).with_name("writer_processes.py")
    through_proxy = url.replace(f":{postgresql.port}/", f":{proxy.port}/")
    with (
        tempfile.TemporaryDirectory() as folder,
        psycopg.connect(url, autocommit=True) as database,
        subprocess.Popen(
            [sys.executable, script.resolve(), str(options.writers), str(askers), graph],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=versions.environment(revision) | {"HINTGATE_DATABASE_URL": through_proxy},
        ) as writers,
    ):
        pids = json.loads(writers.stdout.readline())

        def totals():
            answered = "SELECT count(*) FROM runs WHERE status = 'answered'"
            return {
                "runs": database.execute(answered).fetchone()[0],
                "seconds": time.monotonic(),
                "Python": processor_seconds(*pids),
                "PostgreSQL": processor_seconds(postgresql.process.pid),
                "proxy": processor_seconds(proxy.pid),
                "idle": idle_seconds(),
                **dict(zip(("messages", "held"), proxy.totals, strict=True)),
            }

        time.sleep(SETTLING_SECONDS)
        before = totals()
        if options.profile and revision is None:
            spy = "py-spy", "record", "-f", "raw", "-p", pids[0], "-d", options.seconds, "-o"
            subprocess.run([*map(str, spy), f"{options.profile}.{graph}"], stdout=sys.stderr)
        time.sleep(max(0, before["seconds"] + options.seconds - time.monotonic()))
        after = totals()
        asked = int(writers.communicate()[0])
        stored = database.execute("SELECT status, count(*) FROM runs GROUP BY 1").fetchall()
        assert stored == [("answered", asked)], f"{asked} were asked, and {stored} stored"
    return {name: after[name] - before[name] for name in after}


def figures(rise):
    spent = [rise[part] for part in ("Python", "PostgreSQL", "proxy")]
    available = rise["seconds"] * len(os.sched_getaffinity(0))
    return (
        f"{rise['runs'] / rise['seconds']:.1f}",
        *(f"{1000 * seconds / rise['runs']:.1f}" for seconds in spent),
        f"{sum(spent) / available:.0%} ({1 - rise['idle'] / available:.0%})",
        f"{rise['messages'] / rise['runs']:.0f}",
        f"{1000 * rise['held'] / rise['messages']:.2f}",
    )


def compare(postgresql, proxy, options):
    direct = postgresql.url()
    added = round_trip(direct.replace(f":{postgresql.port}/", f":{proxy.port}/")) - round_trip(
        direct
    )
    print(
        f"\n{options.writers} writers on {len(os.sched_getaffinity(0))} cores. "
        f"With no load, the proxy adds {1000 * added:.2f} ms to a round trip.\n"
    )
    processor = "CPU ms a run: Python", "PostgreSQL", "proxy"
    load = "cores busy (with all else)", "round trips a run", "ms held by the proxy"
    header("", "askers a writer", "", "runs a second", *processor, *load, "times the release")
    for graph, askers in itertools.product(options.graph, options.askers):
        then = None
        for revision in [*filter(None, [options.release]), None]:
            rise = measure(postgresql, proxy, revision, graph, askers, options)
            rate, side = rise["runs"] / rise["seconds"], "the release" if revision else "now"
            row(MEASURES[graph], askers, side, *figures(rise), f"{rate / then:.2f}" if then else "")
            then = rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default=versions.LAST_RELEASE, help="a revision, or ''")
    parser.add_argument("--delay", type=float, nargs="+", default=[1], help="in ms")
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--askers", type=int, nargs="+", default=[1], help="at once, in a writer")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--graph", choices=MEASURES, nargs="+", default=[*MEASURES])
    parser.add_argument("--profile", metavar="FILE", help="py-spy's stacks of one writer")
    options = parser.parse_args()
    with PostgreSQL() as postgresql:
        for milliseconds in options.delay:
            with delayed(postgresql.port, milliseconds) as proxy:
                compare(postgresql, proxy, options)


if __name__ == "__main__":
    main()
