import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, aliased, undefer

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, DocumentRow
from hintgate.app.documents import access_edits, listing, owner_edits, repository, upload_queue
from hintgate.app.documents.collection_repository import ensure_collection, require_collection
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.originals import Originals
from hintgate.app.documents.provenance import within
from hintgate.app.documents.schemas import (
    AccessEdit,
    Batch,
    Change,
    DocumentPage,
    Ingested,
    ListedDocument,
    PutOptions,
    Selection,
    StoredDocument,
    UploadOptions,
)
from hintgate.app.documents.uploads import Origin, Upload
from hintgate.app.events.journal import record_entry
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.decoding import unpacked
from hintgate.corpus.documents import check_id, check_name
from hintgate.corpus.page_pictures import page_picture
from hintgate.corpus.readers.files import format_of, read, stated_attributes
from hintgate.corpus.readers.front_matter import with_front_matter
from hintgate.errors import Conflict, InvalidInput, NotFound
from hintgate.text.validation import is_text

_PART = aliased(DocumentRow)


@dataclass(frozen=True)
class Documents:
    database: Database
    indexer: Indexer
    originals: Originals
    embedder: str
    embedder_chosen: bool
    encodings: Sequence[str]

    async def put(
        self, caller: Principal, document_id: str, content: bytes, given: PutOptions
    ) -> Ingested:
        """Store a file. It is indexed in the background."""
        caller.require(Role.ADMIN, given.collection)
        check_name(given.collection)
        format_of(check_id(document_id))
        _require_text("The source or stamp", given.source or "", given.stamp or "")
        own = await asyncio.to_thread(stated_attributes, document_id, content, self.encodings)
        upload = Upload(document_id, "file", content, given.attributes(), own)
        by_row = await self._row_attributes(given.collection, upload)
        upload = await asyncio.to_thread(self.originals.keep, upload)
        origin = Origin(caller.name, given.source, given.stamp, replaces=given.replace)

        def store(session: Session) -> Ingested:
            ensure_collection(session, given.collection, self.embedder, self.embedder_chosen)
            named = repository.with_parts(given.collection, document_id)
            stored = repository.take_over(session, given.collection, named)
            change = upload_queue.store(session, given.collection, upload, origin, stored)
            if repository.has_rows(row := stored[upload.id]):
                parts = _parts(row, stored)
                upload_queue.prepare_rows(session, row, parts, origin, upload.given, by_row)
            session.flush()
            return Ingested(**listing.described(session, [row])[0], change=change)

        return await self.indexer.change(store, given.collection)

    async def put_in_place(
        self, caller: Principal, document_id: str, content: bytes, given: PutOptions
    ) -> Ingested:
        """Store a file but keep its url and metadata, for a form that has no fields for them."""
        caller.require(Role.ADMIN, given.collection)
        key = (given.collection, check_id(document_id))
        if row := await self.database.read(lambda session: session.get(DocumentRow, key)):
            kept = row.upload_attributes if row.upload_kind == "file" else row.attributes
            details = Attributes(url=kept.get("url"), metadata=kept.get("metadata", {}))
            given = given.model_copy(update=PutOptions.query_for(details))
        return await self.put(caller, document_id, content, given)

    async def _row_attributes(self, collection: str, upload: Upload) -> dict[str, Attributes]:
        """Read each row's attributes if it replaces rows, as narrower access must not wait."""
        parts = select(DocumentRow.id).filter_by(collection=collection, part_of=upload.id).limit(1)
        is_jsonl = format_of(upload.id) == "jsonl"
        if is_jsonl and await self.database.read(lambda session: session.scalar(parts)):
            with suppress(InvalidInput):  # the indexer reports it
                parsed = await asyncio.to_thread(read, upload.id, upload.content, self.encodings)
                return {document.id: document.attributes for document in parsed.documents}
        return {}

    async def ingest(self, caller: Principal, batch: Batch, given: UploadOptions) -> list[Ingested]:
        """Store documents and wait until each is indexed or has failed."""
        caller.require(Role.ADMIN, collection := given.collection)
        documents, attributes = [new.document() for new in batch.documents], given.attributes()
        origin = Origin(caller.name, batch.source, batch.stamp, batch.part_of, given.replace)
        ids = [check_id(document.id) for document in documents]
        if len(set(ids)) < len(ids):
            raise InvalidInput("Two of the documents have the same id.", "Send each id once.")
        _require_text("The source", origin.source or "", origin.stamp or "", origin.part_of or "")
        for document in documents:
            _require_text(document.id, document.title, document.text)
        uploads = await asyncio.to_thread(
            lambda: [Upload.of(with_front_matter(document), attributes) for document in documents]
        )

        def store(session: Session) -> dict[str, Change]:
            ensure_collection(session, collection, self.embedder, self.embedder_chosen)
            stored = repository.take_over(session, collection, DocumentRow.id.in_(ids))
            return {
                new.id: upload_queue.store(session, collection, new, origin, stored)
                for new in uploads
            }

        changes = await self.indexer.change(store, collection)
        await self.wait_until_indexed(collection, ids, for_request=True)
        rows = select(DocumentRow).filter_by(collection=collection).where(DocumentRow.id.in_(ids))
        return await self.database.read(
            lambda session: [
                Ingested(**fields, change=changes[fields["id"]])
                for fields in listing.described(session, session.scalars(rows).all())
            ]
        )

    async def get(self, caller: Principal, collection: str, document_id: str) -> StoredDocument:
        caller.require(Role.ASKER, collection)

        def read(session: Session) -> StoredDocument:
            row = visible_row(session, caller, collection, document_id)
            rows = select(DocumentRow).filter_by(collection=collection, part_of=row.id)
            rows = rows.order_by("id").options(undefer(DocumentRow.text))
            parts = [part for part in session.scalars(rows) if is_visible(caller, part)]
            text = "\n\n".join(part.text or "" for part in parts) if parts else row.text
            origins = access_edits.explained(row) if caller.role == Role.ADMIN else {}
            return StoredDocument(**listing.described(session, [row])[0], **origins, text=text)

        return await self.database.read(read)

    async def edit(
        self,
        caller: Principal,
        collection: str,
        document_id: str,
        request: AccessEdit,
        may_widen: bool = True,
    ) -> StoredDocument:
        """Change its groups, dates and owner, and those of its rows. All hold on return."""
        caller.require(Role.ADMIN, collection)
        edit = request.attributes()

        def read(session: Session) -> tuple[Upload, str]:
            row = visible_row(session, caller, collection, document_id)
            return Upload.stored(row), row.upload_digest

        stored, digest = await self.database.read(read)
        upload = await asyncio.to_thread(self.originals.with_content, stored)
        if upload:  # or else its file is gone, and what it was known to state still holds
            stored = await asyncio.to_thread(
                access_edits.with_own_statement, upload, self.encodings
            )

        def apply(session: Session, row: DocumentRow, upload: Upload) -> None:
            if edit.owner:
                owner_edits.set_by_hand(session, row, edit.owner, upload)
            if access.restrictions(edit):
                access_edits.apply(session, row, upload, edit, caller.name)

        def store(session: Session) -> None:
            named = repository.with_parts(collection, document_id)
            rows = repository.take_over(session, collection, named)
            row = visible_row(session, caller, collection, document_id)
            if row.upload_digest != digest:
                raise Conflict("The document has just been changed by someone else.", "Try again.")
            parts = _parts(row, rows)
            if not may_widen and any(access_edits.would_widen(one, edit) for one in (row, *parts)):
                raise Conflict("This would widen access to the document.", "Confirm that first.")
            apply(session, row, stored)
            for part in parts:
                own = access_edits.with_own_statement(Upload.stored(part), self.encodings)
                apply(session, part, own)
            if edit.owner:
                detail = {"collection": collection, "owner": row.attributes.get("owner")}
                record_entry(session, caller.name, "set_owner", row.id, None, **detail)

        await self.indexer.change(store, collection)
        return await self.get(caller, collection, document_id)

    async def picture(
        self, caller: Principal, collection: str, document_id: str, page: int
    ) -> bytes:
        """Return a page of a PDF as a JPEG."""
        caller.require(Role.ASKER, collection)

        def read(session: Session) -> Upload | None:
            row = visible_row(session, caller, collection, document_id)
            # A newer upload is not the file that was quoted, and may be for other readers.
            is_pdf = row.upload_kind == "file" and format_of(row.id) == "pdf"
            return Upload.stored(row) if is_pdf and row.status == "ready" else None

        stored = await self.database.read(read)
        if not (upload := stored and await asyncio.to_thread(self.originals.with_content, stored)):
            raise NotFound(f"{document_id} has no pages to show.", "Read its text instead.")
        pdf = await asyncio.to_thread(unpacked, upload.content, document_id)
        return await asyncio.to_thread(page_picture, pdf, page)

    async def page(
        self, caller: Principal, wanted: Selection, ids: Sequence[str] = ()
    ) -> DocumentPage:
        caller.require(Role.ASKER, wanted.collection)
        typed = (wanted.cursor, wanted.prefix, wanted.q, wanted.owner, wanted.source or "")
        _require_text("The query", *typed)
        rows = listing.selected(wanted)
        rows = rows.where(DocumentRow.id.in_(ids)) if ids else rows

        def read(session: Session) -> DocumentPage:
            require_collection(session, wanted.collection, caller)
            with session.scalars(rows.execution_options(yield_per=wanted.limit + 1)) as result:
                visible = (row for row in result if is_visible(caller, row))
                page = list(islice(visible, wanted.limit + 1))
            described = listing.described(session, page[: wanted.limit])
            items = [ListedDocument(**fields) for fields in described]
            cursor = items[-1].id if len(page) > len(items) else None
            return DocumentPage(items=items, next_cursor=cursor)

        return await self.database.read(read)

    async def filled_collections(self, caller: Principal) -> list[str]:
        """Return the names of the caller's collections that have a document."""
        filled = exists().where(DocumentRow.collection == CollectionRow.name)
        names = select(CollectionRow.name).where(within(caller, CollectionRow.name), filled)
        return await self.database.read(lambda session: [*session.scalars(names.order_by("name"))])

    async def delete(self, caller: Principal, collection: str, document_id: str) -> None:
        caller.require(Role.ADMIN, collection)

        def mark(session: Session) -> None:
            """One that is marked already is marked again, to finish a deletion that failed."""
            require_collection(session, collection, caller)
            marked = repository.mark_deleted(session, collection, check_id(document_id))
            if not marked or session.get(DocumentRow, (collection, document_id)) is None:
                raise _no_such_document(collection, document_id)

        await self.indexer.change(mark, collection)

    async def wait_until_indexed(
        self, collection: str, ids: Sequence[str] | None = None, for_request: bool = False
    ) -> None:
        """Wait until none of these, the files they are rows of, or else all, is being indexed."""
        files = select(_PART.part_of).where(_PART.collection == collection, _PART.id.in_(ids or []))
        named = [] if ids is None else [DocumentRow.id.in_(ids) | DocumentRow.id.in_(files)]
        indexing = (DocumentRow.collection == collection, DocumentRow.status == "indexing", *named)
        await self.indexer.wait_for_none(*indexing, for_request=for_request)


def _parts(file: DocumentRow, rows: Mapping[str, DocumentRow]) -> list[DocumentRow]:
    return [row for row in rows.values() if row.part_of == file.id and row.status != "deleting"]


def _require_text(what: str, *values: str) -> None:
    if not all(map(is_text, values)):
        raise InvalidInput(f"{what} holds a NUL or a broken character.", "Send UTF-8 text.")


def is_visible(caller: Principal, row: DocumentRow) -> bool:
    """Whether the caller may see it. An unparsed file is hidden: it may restrict itself."""
    if caller.role == Role.ADMIN:
        return True
    return bool(row.version) and not caller.scope().exclusion_reason(Attributes(**row.attributes))


def visible_row(
    session: Session, caller: Principal, collection: str, document_id: str
) -> DocumentRow:
    require_collection(session, collection, caller)
    row = session.get(DocumentRow, (collection, check_id(document_id)))
    if row is None or row.status == "deleting" or not is_visible(caller, row):
        raise _no_such_document(collection, document_id)
    return row


def _no_such_document(collection: str, document_id: str) -> NotFound:
    return NotFound(
        f"There is no document {document_id!r} in the collection {collection!r}.",
        "Its id is its path below the ingested folder, or its id in JSON Lines.",
    )
