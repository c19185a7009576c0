"""`hintgate doctor`: tries each thing that the settings depend on."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, aclosing, closing
from functools import partial
from urllib.parse import urlsplit

from rich.table import Table

from hintgate.app.auth.oidc import Provider
from hintgate.app.auth.service import Access
from hintgate.app.bootstrap.checkpoints import base_checkpoint
from hintgate.app.bootstrap.engine import remote_scorer
from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.index_choice import choose_index, pgvector_problem
from hintgate.app.bootstrap.models import missing_models
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.cli import terminal
from hintgate.app.cli.client import call_once
from hintgate.app.cli.findings import Check, CheckWarning, run_check
from hintgate.app.cli.model_checks import model_checks
from hintgate.app.cli.slack_checks import slack_checks
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.db.database import Database
from hintgate.app.maintenance.moving.origin import left_behind
from hintgate.app.runs.spending import DailyLedger
from hintgate.errors import Unavailable

_LOW_DISK = 2**30
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


async def doctor(settings: Settings, as_json: bool) -> bool:
    async with AsyncExitStack() as stack:
        findings = [await run_check(*check) for check in _checks(settings, stack)]
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        terminal.print_json({"ok": healthy, "checks": findings})
    else:
        table = Table(box=None, show_header=False)
        for finding in findings:
            status = terminal.text(finding.status, _COLOURS[finding.status])
            table.add_row(status, finding.name, terminal.text(finding.detail))
        table.columns[2].overflow = "fold"
        terminal.out.print(table)
    return healthy


def _checks(
    settings: Settings, stack: AsyncExitStack
) -> Iterator[tuple[str, Check] | tuple[str, Check, float]]:
    hosted, stores = Hosted(settings, stack), Stores(settings, stack)
    yield "home", partial(_home, settings)
    if settings.server_url:
        yield "server", partial(_server, settings)
    if settings.database_url or Home(settings.home).database.exists():
        yield "database", partial(_database, settings)
    if settings.database_url or not settings.server_url:
        yield "index", partial(asyncio.to_thread, _index, settings)
    if settings.qdrant_url and settings.index in (None, "qdrant"):
        index = stores.index(Home(settings.home).index)
        yield "Qdrant", partial(_responds, partial(asyncio.to_thread, index.embedder, "default"))
    if stores.files:
        yield "S3", partial(_responds, partial(asyncio.to_thread, stores.files.get, "check"))
    for store, check in stores.checks().items():
        yield store, partial(_responds, check)
    if settings.oidc_issuer:
        yield "identity provider", partial(_responds, Provider(settings).refresh)
    yield "scorer", partial(_scorer, settings)
    yield "local models", partial(_local_models, settings)
    yield from model_checks(settings, hosted, stores.hints)
    if settings.batch_s3_uri:
        yield "batch folder", partial(_batches, hosted)
    yield from slack_checks(settings)
    addresses = {
        "webhook": settings.webhook_url,
        "review webhook": settings.review_webhook_url,
        "collector": settings.otlp_endpoint,
    }
    for name, address in addresses.items():
        if url := secret_value(address):
            yield name, partial(_reachable, url)


async def _home(settings: Settings) -> str:
    home = Home(settings.home)
    nearest = next(path for path in (home.path, *home.path.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise Unavailable(f"{nearest} is not a folder to write in.", "Set HINTGATE_HOME to one.")
    free = shutil.disk_usage(nearest).free
    if free < _LOW_DISK:
        raise CheckWarning(f"The disk of {home.path} has only {free >> 20} MB free.")
    return f"{home.path}, {free >> 30} GB free"


async def _server(settings: Settings) -> str:
    await call_once(settings, "GET", "/collections")
    return f"{settings.server_url} answers, and admits this caller"


async def _database(settings: Settings) -> str:
    with closing(Database(settings.database)) as database:
        usd, cap = await DailyLedger(database, None).today(), settings.daily_cost_usd
        controlled = await Access(database, settings).is_controlled()
        if warning := left_behind(Home(settings.home), database):
            raise CheckWarning(warning)
    spent = f"; ${usd:.2f} spent today" + (f" of ${cap:g}" if cap else "") if usd or cap else ""
    kind = "PostgreSQL" if database.shared else "SQLite"
    return f"{kind}; access control is {'on' if controlled else 'off'}{spent}"


def _index(settings: Settings) -> str:
    choice = choose_index(settings)
    if choice.kind == "pgvector" and (problem := pgvector_problem(str(settings.database))):
        raise Unavailable(f"{choice} {problem}", "Nothing can be searched until that is put right.")
    if choice.remedy:
        raise CheckWarning(f"{choice.kind}. {choice}")
    return f"{choice.kind}. {choice}"


async def _responds(check: Callable[[], Awaitable[object]]) -> str:
    await check()
    return "it answers"


async def _scorer(settings: Settings) -> str:
    if settings.scorer_url:
        async with aclosing(remote_scorer(settings)) as scorer:
            return f"checkpoint {(await scorer.describe()).checkpoint}, served"
    return f"checkpoint {base_checkpoint(settings).version}"


async def _local_models(settings: Settings) -> str:
    if missing := missing_models(settings):
        raise CheckWarning(
            f"These will be fetched from the model hub at first use: {', '.join(missing)}."
        )
    return f"all in {settings.cache}"


async def _batches(hosted: Hosted) -> str:
    if (batches := hosted.batches()) is None:
        raise CheckWarning("It is used only with HINTGATE_POLICY=bedrock.")
    await asyncio.to_thread(batches.check)
    return "it can be listed; the role is tried only by a real job"


async def _reachable(url: str) -> str:
    address = urlsplit(url)
    host, secure = address.hostname, address.scheme == "https"
    port = address.port or (443 if secure else 80)
    try:
        _, writer = await asyncio.open_connection(host, port, ssl=secure)
    except OSError as error:
        raise Unavailable(
            f"{host}:{port} cannot be reached ({error}).", "Check the address."
        ) from None
    writer.close()
    return f"{host}:{port} accepts connections; nothing was sent"
