"""Builds the saved sources, and the worker that syncs them."""

from datetime import timedelta

from hintgate.app.auth.service import Access
from hintgate.app.bootstrap.adapters import Adapters
from hintgate.app.bootstrap.registry import Assembly
from hintgate.app.config.home import Home
from hintgate.app.config.settings import secret_value
from hintgate.app.db.database import Database
from hintgate.app.documents.service import Documents
from hintgate.app.events.notifier import Notifier
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.sources import leases
from hintgate.app.sources.attempt import Attempts
from hintgate.app.sources.places import Places
from hintgate.app.sources.service import Sources
from hintgate.app.sources.vault import Vault
from hintgate.app.sources.worker import SyncWorker
from hintgate.corpus.sources.remote import Reach


async def add(assembly: Assembly) -> None:
    services, settings, home = assembly.services, assembly.settings, Home(assembly.settings.home)
    database, background = services[Database], services[BackgroundWork]
    if not settings.replicable:  # this process holds the home, so the leases' holders are dead
        await database.update(leases.expire_all)
    places = Places(
        Adapters(settings.aws_region),
        home.path,
        home.source_cache,
        settings.source_folders,
        settings.source_buckets,
        Reach(private=settings.source_networks, remotes=settings.source_remotes),
    )
    # A replica makes no key of its own, which the others would lack.
    key_file = home.source_key if home.source_key.exists() or not settings.replicable else None
    vault = Vault(secret_value(settings.source_key), key_file)
    core = (database, services[Documents], services[Access], services[Notifier])
    attempts = Attempts(places, vault, settings.encodings)
    lease_period = timedelta(seconds=settings.lease_seconds)
    worker = SyncWorker(*core, attempts, lease_period, background.enabled)
    assembly.stack.push_async_callback(worker.close)
    background.chores.append(worker)
    services.add(worker, Sources(*core, worker, places, vault))
