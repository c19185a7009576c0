import asyncio
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.auth.service import Access
from hintgate.app.db.database import Database, as_utc, now
from hintgate.app.db.tables import SourceRow
from hintgate.app.documents.collection_repository import ensure_collection
from hintgate.app.documents.service import Documents
from hintgate.app.events.notifier import Notifier
from hintgate.app.sources import edits, leases, repository
from hintgate.app.sources.blocking import in_thread
from hintgate.app.sources.cache import cache_folder
from hintgate.app.sources.opening import given_attributes
from hintgate.app.sources.places import Places
from hintgate.app.sources.schedule import next_after
from hintgate.app.sources.schemas import NewSource, SavedSource, SourceEdit, SourceList
from hintgate.app.sources.vault import Vault
from hintgate.app.sources.worker import SyncWorker
from hintgate.corpus.documents import check_name
from hintgate.errors import InvalidInput

BUSY = ("waiting", "syncing")

_POLL_SECONDS = 2


@dataclass(frozen=True)
class Sources:
    """`from_command_line` is true only for a caller who has shown the home's local key."""

    database: Database
    documents: Documents
    access: Access
    notifier: Notifier
    worker: SyncWorker
    places: Places
    vault: Vault

    async def all(self, caller: Principal, collection: str | None = None) -> SourceList:
        caller.require(Role.ADMIN, collection)
        items = await self._described(caller, **{"collection": collection} if collection else {})
        return SourceList(items=items, access_control=await self.access.is_controlled())

    async def get(self, caller: Principal, source_id: str, wait: float = 0) -> SavedSource:
        """Return the source once no sync is due or under way, or after `wait` seconds."""
        caller.require(Role.ADMIN)
        clock = asyncio.get_running_loop().time
        deadline = clock() + wait
        with self.notifier.watch(leases.SYNCED) as changed:
            while found := await self._described(caller, id=source_id):
                left = deadline - clock()
                if found[0].status not in BUSY or left <= 0 or self.notifier.closing:
                    return found[0]
                await changed(min(left, _POLL_SECONDS))
        raise repository.no_such_source()

    async def add(
        self, caller: Principal, request: NewSource, from_command_line: bool = False
    ) -> SavedSource:
        """Save a source, creating its collection, and begin its first sync."""
        caller.require(Role.ADMIN, request.collection)
        check_name(request.collection)
        columns = await in_thread(
            edits.new_columns, request, from_command_line, self.places, self.vault
        )
        await self._require_readers(columns)
        source_id = secrets.token_hex(6)

        def store(session: Session) -> None:
            row = SourceRow(id=source_id, created_by=caller.name, due_at=now(), **columns)
            embedder, chosen = self.documents.embedder, self.documents.embedder_chosen
            ensure_collection(session, row.collection, embedder, chosen)
            repository.refuse_twin(session, row.collection, row.canonical)
            session.add(row)
            repository.record(session, caller.name, repository.ADDED, row)

        await self.documents.indexer.change(store, request.collection)
        await self.worker.schedule(source_id)
        return await self.get(caller, source_id)

    async def change(
        self, caller: Principal, source_id: str, edit: SourceEdit, from_command_line: bool = False
    ) -> SavedSource:
        """Change it, and sync it anew unless only its schedule differs."""
        caller.require(Role.ADMIN)
        seen = await self.database.read(lambda db: repository.require(db, caller, source_id))
        columns = await in_thread(
            edits.changed_columns, seen, edit, from_command_line, self.places, self.vault
        )
        if columns.keys() & {"groups", "credentials", "kind"}:
            await self._require_readers(vars(seen) | columns)
        if "address" in columns:  # whoever else has re-aimed it meanwhile
            columns["from_command_line"] = from_command_line

        def store(session: Session) -> None:
            row = repository.require(session, caller, source_id)
            if canonical := columns.get("canonical"):
                repository.refuse_twin(session, row.collection, canonical)
                repository.move_documents(session, row, canonical)
            for name, value in columns.items():
                setattr(row, name, value)
            if columns.keys() & {"groups", "keep_page_groups"}:
                repository.narrow_documents(session, row, caller.name)
            if columns.keys() != {"every"}:
                leases.revoke(row)
            elif _status(row) not in BUSY:
                row.due_at = next_after(now(), row.every)
            repository.record(session, caller.name, repository.CHANGED, row, fields=sorted(columns))

        if columns:
            await self.documents.indexer.change(store, seen.collection)
            await self.worker.schedule(source_id)
        return await self.get(caller, source_id)

    async def sync(self, caller: Principal, source_id: str, remove_up_to: int = 0) -> SavedSource:
        """Ask for a sync now, or straight after the one under way."""
        caller.require(Role.ADMIN)

        def ask(session: Session) -> None:
            row = repository.require(session, caller, source_id)
            row.due_at, row.remove_up_to = now(), max(row.remove_up_to, remove_up_to)
            if remove_up_to:
                repository.record(session, caller.name, "confirm_removal", row, up_to=remove_up_to)

        await self.database.write(ask)
        await self.worker.schedule(source_id)
        return await self.get(caller, source_id)

    async def remove(self, caller: Principal, source_id: str, with_documents: bool) -> None:
        """Remove it with its credentials. A sync under way can store nothing more."""
        caller.require(Role.ADMIN)
        seen = await self.database.read(lambda db: repository.require(db, caller, source_id))
        collection = seen.collection

        def remove(session: Session) -> None:
            row = repository.require(session, caller, source_id)
            if with_documents:
                repository.delete_documents(session, row)
            repository.record(
                session, caller.name, repository.REMOVED, row, documents=with_documents
            )
            session.delete(row)

        await self.documents.indexer.change(remove, collection)
        with suppress(OSError):
            await in_thread(shutil.rmtree, cache_folder(self.places.cache, collection, source_id))

    async def _require_readers(self, columns: Mapping[str, Any]) -> None:
        """Refuse at once what its sync would. That also finds credentials of the server's own."""
        groups = given_attributes(columns["groups"], None).groups
        if columns["credentials"] and not groups and await self.access.is_controlled():
            raise InvalidInput(
                "This source needs credentials, so it may not be for everyone.",
                'Say who may read it: some groups, or "*" for everyone.',
            )

    async def _described(self, caller: Principal, **equal: str) -> list[SavedSource]:
        rows = await self.database.read(lambda session: repository.listed(session, caller, **equal))
        return await in_thread(lambda: [self._describe(*row) for row in rows])

    def _describe(self, row: SourceRow, documents: int) -> SavedSource:
        status = _status(row)
        if status not in BUSY and not self.vault.can_open(row.credentials, row.address):
            status = "needs_credentials"
        state = {
            "status": status,
            "documents": documents,
            "has_credentials": row.credentials is not None,
            "progress": row.progress if status == "syncing" else None,
            "next_sync_at": row.due_at,
        }
        return SavedSource.model_validate(vars(row) | state)


def _status(row: SourceRow) -> str:
    if row.leased_until:
        return "syncing" if as_utc(row.leased_until) >= now() else "waiting"
    if not row.last_sync or (row.due_at and as_utc(row.due_at) <= now()):
        return "waiting"
    return str(row.last_sync["outcome"])
