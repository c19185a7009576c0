"""Whether a saved answer's sources still say what they did, inside the caller's transaction."""

from collections.abc import Sequence

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session, undefer

from hintgate.app.db.tables import AnswerRow, DocumentRow, ProvenanceRow
from hintgate.app.documents import provenance
from hintgate.app.documents.changes import difference_since, read_changes
from hintgate.app.documents.repository import outdated, still_holds, text_of
from hintgate.app.documents.statements import is_too_long, statements_of
from hintgate.app.documents.surviving import found_again
from hintgate.app.reviews.locking import load_documents
from hintgate.corpus.attributes import Scope
from hintgate.graph.policy import Citation

_Deleted = set[tuple[str, ...]]
"""An answer, and the id and version of a deleted source. A document of that name is another one."""


def documents_of(rows: Sequence[AnswerRow]) -> set[tuple[str, str]]:
    return {(row.collection, source["document_id"]) for row in rows for source in row.sources}


def is_as_quoted(session: Session, row: AnswerRow) -> bool:
    """Whether `follow_sources` would leave it as it is."""
    return all(
        still_holds(session.get(DocumentRow, (row.collection, cited.document_id)), cited)
        for cited in map(Citation.model_validate, row.sources)
    )


def follow_sources(session: Session, row: AnswerRow) -> bool:
    """Move its citations to the present versions. Return False if a quote is gone."""
    deleted = _deleted_sources(session, [row])
    sources = _moved(session, row, row.sources, deleted)
    cited = _moved(session, row, row.draft["citations"], deleted)
    if sources is None or cited is None:
        return False
    if sources != [Citation(**source) for source in row.sources]:
        row.sources = [source.model_dump() for source in sources]
        row.draft = row.draft | {"citations": [source.model_dump() for source in cited]}
        versions = [(source.document_id, source.version) for source in sources]
        provenance.record(session, row.id, row.collection, versions, Scope(**row.scope))
    return True


def with_changed_sources(session: Session, rows: Sequence[AnswerRow]) -> set[str]:
    """Return the ids of those with a quote that is gone, which end when they are next asked for.

    The documents are loaded together, with the text of only the changed.
    """
    loaded = load_documents(session, documents_of(rows))
    cited = {
        (row.collection, source["document_id"], source["version"])
        for row in rows
        for source in row.sources
    }
    if not (stale := cited - {(*key, page.version) for key, page in loaded.items()}):
        return set()
    key = tuple_(DocumentRow.collection, DocumentRow.id)
    texts = select(DocumentRow).where(key.in_({source[:2] for source in stale}))
    columns = (DocumentRow.text, DocumentRow.layout, DocumentRow.changes)
    session.scalars(texts.options(*map(undefer, columns))).all()
    deleted = _deleted_sources(session, rows)
    return {
        row.id
        for row in rows
        if not documents_of([row]) <= loaded.keys()
        or _moved(session, row, row.sources, deleted) is None
    }


def current_citations(
    session: Session, collection: str, scope: Scope, citations: Sequence[Citation]
) -> list[Citation]:
    """Return those still in force, at the present versions, which the reviewer could see."""
    present = []
    for cited in citations:
        if row := session.get(DocumentRow, (collection, cited.document_id)):
            moved = {"version": row.version, "start": None, "end": None}
            present.append(
                cited if cited.version == row.version else cited.model_copy(update=moved)
            )
    stale = outdated(session, collection, scope, present)
    return [cited for cited in present if cited not in stale]


def _deleted_sources(session: Session, rows: Sequence[AnswerRow]) -> _Deleted:
    deleted = select(ProvenanceRow.subject, ProvenanceRow.document_id, ProvenanceRow.version)
    ours = ProvenanceRow.subject.in_([row.id for row in rows])
    return set(map(tuple, session.execute(deleted.where(ours, ProvenanceRow.deleted))))


def _moved(
    session: Session, row: AnswerRow, stored: Sequence[dict[str, object]], deleted: _Deleted
) -> list[Citation] | None:
    moved = []
    for source in stored:
        if (cited := _at_present(session, row, Citation.model_validate(source), deleted)) is None:
            return None
        moved.append(cited)
    return moved


def _at_present(
    session: Session, row: AnswerRow, cited: Citation, deleted: _Deleted
) -> Citation | None:
    page = session.get(DocumentRow, (row.collection, cited.document_id))
    if still_holds(page, cited):
        return cited
    if page is None or not page.version:
        return None
    if (row.id, page.id, cited.version) in deleted:
        return None
    # Many answers in one list may quote one page, which is read once.
    read, key = session.info.setdefault("statements", {}), (page.collection, page.id, page.version)
    if key not in read:
        document = text_of(page)
        statements = [] if is_too_long(document) else statements_of(document)
        read[key] = document, statements, read_changes(page.changes)
    document, statements, changes = read[key]
    return found_again(cited, document, statements, difference_since(changes, cited.version))
