"""A batch of parsed uploads, on its way into the rows. Its lease says that they are current."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from hintgate.app.db.tables import CollectionRow, DocumentRow
from hintgate.app.documents import owner_edits, repository
from hintgate.app.documents.upload_queue import store_rows
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.parsing import Parsed
from hintgate.corpus.readers.files import READER_VERSION
from hintgate.text.terms import bytes_by_script


class ParsedBatch:
    def __init__(self) -> None:
        self.parsed: dict[str, Parsed] = {}
        self._bytes: dict[str, tuple[int, int]] = {}
        self.size = 0

    def add(self, document_id: str, parsed: Parsed) -> None:
        self.parsed[document_id] = parsed
        self.size += len(parsed.chunks) + len(parsed.rows)
        self._bytes[document_id] = bytes_by_script(piece.plain for piece in parsed.chunks)

    @property
    def chunked(self) -> list[tuple[Document, Sequence[Chunk]]]:
        results = self.parsed.values()
        return [(result.document, result.chunks) for result in results if result.document]

    def write_texts(self, session: Session, rows: Sequence[DocumentRow]) -> None:
        if not rows:
            return
        collection = session.get_one(CollectionRow, rows[0].collection)
        for row in rows:
            result = self.parsed[row.id]
            if result.own:
                row.own_restrictions = access.restrictions(result.own)
            if result.document:
                chunks, by = len(result.chunks), row.uploaded_by
                reread, row.read_from = row.read_from == row.upload_digest, row.upload_digest
                document = owner_edits.under_edit(row, result.document)
                if row.version and access.widens(document.attributes, Attributes(**row.attributes)):
                    row.narrowed = True  # for whoever takes it over before the index has it
                repository.write_text(session, row, document, chunks, by, reread)
                row.latin_bytes, row.other_bytes = self._bytes[row.id]
        if self.chunked:
            repository.note_text_change(session, collection.name)

    def finish(self, session: Session, rows: Sequence[DocumentRow]) -> None:
        for row in rows:
            result = self.parsed[row.id]
            row.status = "failed" if result.error else "ready"
            row.reader, row.reread, row.narrowed = READER_VERSION, False, False
            row.indexed = row.indexed or not result.error
            row.error, row.warnings = result.error, [*result.warnings]
        for row in rows:  # second, as a row may take the id of a file in this batch
            if self.parsed[row.id].rows:
                store_rows(session, row, self.parsed[row.id])
