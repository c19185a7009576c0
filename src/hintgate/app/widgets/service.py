"""Makes, lists, edits and revokes widgets."""

import secrets
from dataclasses import dataclass
from html import escape

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import WidgetRow
from hintgate.app.documents.collection_repository import require_collection
from hintgate.app.documents.provenance import within
from hintgate.app.events.journal import record_entry
from hintgate.app.widgets.origins import normalize_origins
from hintgate.app.widgets.schemas import WARNING, NewWidget, Widget, WidgetEdit, WidgetRequest
from hintgate.errors import Conflict, NotFound
from hintgate.text.validation import check_text

REVOKE = "revoke_widget"
"""The journal's action, by which a restore knows of a revocation."""
MAX_NAME_CHARS = 60


@dataclass(frozen=True)
class Widgets:
    """`server` is the address at which the caller reached the service. A public one goes first."""

    database: Database
    public_url: str | None

    async def create(self, caller: Principal, request: WidgetRequest, server: str) -> NewWidget:
        caller.require(Role.ADMIN, request.collection)
        origins = normalize_origins(request.origins)
        name, collection = _name(request.name, origins), request.collection

        def store(session: Session) -> WidgetRow:
            require_collection(session, collection, caller)
            row = WidgetRow(name=name, collection=collection, origins=origins)
            row.id, row.created_by = f"w_{secrets.token_hex(12)}", caller.name
            session.add(row)
            _record(session, caller, "create_widget", row)
            return row

        row = await self.database.write(store, collection)
        return NewWidget(**dict(self._describe(row, server)), warning=WARNING)

    async def all(self, caller: Principal, server: str) -> list[Widget]:
        """Return the widgets of the caller's collections, newest first."""
        caller.require(Role.ADMIN)
        query = select(WidgetRow).where(within(caller, WidgetRow.collection))
        query = query.order_by(WidgetRow.created_at.desc())
        rows = await self.database.read(lambda session: session.scalars(query).all())
        return [self._describe(row, server) for row in rows]

    async def edit(self, caller: Principal, id_: str, edit: WidgetEdit, server: str) -> Widget:
        caller.require(Role.ADMIN)
        origins = None if edit.origins is None else normalize_origins(edit.origins)

        def store(session: Session) -> WidgetRow:
            row = _row(session, caller, id_)
            if row.revoked_at:
                raise Conflict("This widget has been revoked.", "Make another widget.")
            row.origins = origins or row.origins
            row.name = row.name if edit.name is None else _name(edit.name, row.origins)
            if session.is_modified(row):
                _record(session, caller, "edit_widget", row)
            return row

        return self._describe(await self.database.write(store), server)

    async def revoke(self, caller: Principal, id_: str) -> None:
        caller.require(Role.ADMIN)

        def store(session: Session) -> None:
            row = _row(session, caller, id_)
            if row.revoked_at is None:
                row.revoked_at = now()
                _record(session, caller, REVOKE, row)

        await self.database.write(store)

    def _describe(self, row: WidgetRow, server: str) -> Widget:
        script = escape(f"{(self.public_url or server).rstrip('/')}/widget.js")
        tag = f'<script src="{script}" data-widget="{row.id}" async></script>'
        stored = {name: getattr(row, name) for name in Widget.model_fields if name != "tag"}
        return Widget(**stored, tag=tag)


def _name(given: str, origins: list[str]) -> str:
    if not given.strip():
        return origins[0].partition("://")[2][:MAX_NAME_CHARS]
    return " ".join(check_text(given, "name", MAX_NAME_CHARS).split())


def _row(session: Session, caller: Principal, id_: str) -> WidgetRow:
    query = select(WidgetRow).filter_by(id=id_).where(within(caller, WidgetRow.collection))
    if row := session.scalar(query):
        return row
    raise NotFound("There is no widget with that id.", "Look it up in the list of widgets.")


def _record(session: Session, caller: Principal, action: str, row: WidgetRow) -> None:
    detail = {"collection": row.collection, "origins": row.origins}
    record_entry(session, caller.name, action, row.id, None, **detail)
