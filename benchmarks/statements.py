"""SQL statements for each main route and page, on real PostgreSQL, beside the last release's.

A proxy counts them on the wire, from the request until all that it set off has ended. Every request
has a stored API key. Polling is held back meanwhile, and counted by itself at the end. The models
are stand-ins. The release has its embedded index, and so no statements for that.
"""

import argparse
import asyncio
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import versions

from tests import servers
from tests.counting import routes
from tests.counting.quiet import Quiet
from tests.counting.wire import Wire

IDLE_SECONDS = 5
IDLE = f"idle polling, in {IDLE_SECONDS} s with no Redis"


async def count(url, options):
    from tests import standin_cli

    version, wire = versions.this_version(), Wire()
    with wire.before(url) as counted, Quiet(wire).watching() as quiet:
        os.environ |= routes.settings(counted) | {"HINTGATE_HOME": "home"}
        settings = version.Settings()
        async with (
            standin_cli.open_engine(settings, Path("index"), print) as engine,
            versions.working(settings, engine) as (services, _),
        ):
            transport = httpx.ASGITransport(version.create_api(services))
            http = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
            asked = routes.Routes(http, wire, quiet, bool(versions.RELEASE))
            await asked.prepare()
            await asked.add_rows()
            await asked.count_lists("few")
            await asked.count_the_rest()
            if not options.show or any("many" in text or "idle" in text for text in options.show):
                for _ in range(options.rounds):
                    await asked.add_rows()
                await asked.count_lists("many")
                quiet.resume_polling()
                await asyncio.sleep(1)  # in which all that was held back runs
                wire.take()
                await asyncio.sleep(IDLE_SECONDS)
                asked.counts[IDLE] = wire.take()
    return asked.counts


def counts_of(revision, postgresql):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "home").mkdir()
        script = [sys.executable, Path(__file__).resolve(), *sys.argv[1:]]
        command = [*script, "--inside", postgresql.new_database()]
        subprocess.run(command, cwd=folder, env=versions.environment(revision), check=True)
        return pickle.loads(Path(folder, "counts").read_bytes())


def figures(count):
    checkpoints, index = count.statements("checkpoints"), count.statements("index")
    return count.statements(), count.transactions(), checkpoints, index, count.round_trips


def report(now, release):
    from served import header, row  # which a release's process could not import

    print("In brackets: the release. Checkpoints and the index are in statements.\n")
    header("", "statements", "transactions", "checkpoints", "index", "round trips")
    for name in sorted(name for name in now if not name.endswith((", few", ", many"))):
        then = [f" ({n})" for n in figures(release[name])] if name in release else [""] * 5
        row(name, *map("{}{}".format, figures(now[name]), then))
    print()
    header("list", "statements, few rows", "many rows", "transactions", "round trips")
    for path in (*routes.LISTS, *routes.SUMMARIES):
        few, many = (f"GET {path}, {rows}" for rows in ("few", "many"))
        then = [f" ({n})" for n in figures(release[many])] if many in release else [""] * 5
        before = f" ({release[few].statements()})" if few in release else ""
        cells = [*map("{}{}".format, figures(now[many]), then)]
        grows = " **more**" * (sum(figures(now[many])[:4]) > sum(figures(now[few])[:4]))
        row(path, f"{now[few].statements()}{before}", cells[0] + grows, cells[1], cells[4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default=versions.LAST_RELEASE, help="a revision, or ''")
    # With more, the stand-in embedder's 64 numbers take unrelated questions for one another.
    parser.add_argument("--rounds", type=int, default=3, help="of rows, to make the lists long")
    parser.add_argument(
        "--show",
        nargs="+",
        metavar="TEXT",
        help="print this checkout's statements for the rows with that in their names, such as "
        "'ask: answered', 'decide: approve' or '/console/runs, many'",
    )
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        Path("counts").write_bytes(pickle.dumps(asyncio.run(count(options.inside, options))))
        return
    with servers.PostgreSQL() as postgresql:
        now = counts_of(None, postgresql)
        if not options.show:
            report(now, counts_of(options.release, postgresql) if options.release else {})
    for name, its in now.items():
        if any(text in name for text in options.show or ()):
            print(f"\n{name}: {its.statements()} in {its.transactions()} transactions\n{its}")


if __name__ == "__main__":
    main()
