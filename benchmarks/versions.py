"""Runs part of a benchmark in this checkout or in an earlier release, each on its own stand-ins.

The release comes from git. A process is in it if `environment` started it there.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[1]
LAST_RELEASE = "549c278"
RELEASE = os.environ.get("BENCHMARKED_RELEASE")

sys.path.insert(1, str(ROOT))
if RELEASE:
    import tests

    tests.__path__.insert(0, f"{RELEASE}/tests")


def environment(revision=None):
    """For a process in that revision, or else in this checkout, with no settings of the user's."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HINTGATE_")}
    if revision is None:
        return kept | {"PYTHONPATH": str(ROOT / "src")}
    commit = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
    folder = ROOT / ".tools" / "releases" / commit
    if not folder.exists():
        paths = "src", "tests/standins.py", "tests/standin_cli.py"
        archive = subprocess.check_output(["git", "archive", commit, *paths], cwd=ROOT)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(partly := tempfile.mkdtemp(dir=folder.parent), filter="data")
        Path(partly).rename(folder)
    return kept | {"PYTHONPATH": str(folder / "src"), "BENCHMARKED_RELEASE": str(folder)}


def this_version():
    """What has another name or place in the last release."""
    if RELEASE:
        from hintgate.app.http.api import create_api
        from hintgate.app.principal import LOCAL
        from hintgate.app.settings import Settings
    else:
        from hintgate.app.auth.principal import LOCAL
        from hintgate.app.config.settings import Settings
        from hintgate.app.web.application import create_api
    return SimpleNamespace(create_api=create_api, LOCAL=LOCAL, Settings=Settings)


@asynccontextmanager
async def working(settings, engine):
    """Yield the services and their `Runs`, with all that a server does in the background."""
    if RELEASE:
        from hintgate.app.service import open_service

        async with open_service(settings, engine) as service, service.keeping_watch():
            await service.get_ready()
            yield service, service.runs
    else:
        from hintgate.app.bootstrap.services import open_services
        from hintgate.app.maintenance.background import BackgroundWork
        from hintgate.app.runs.service import Runs

        async with open_services(settings, engine) as services, services[BackgroundWork].running():
            await services[BackgroundWork].get_ready()
            yield services, services[Runs]
