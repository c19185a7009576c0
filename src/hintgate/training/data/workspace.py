"""Indexes the corpora of training and evaluation sets, apart from the users' collections."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.search import Corpus
from hintgate.text.digest import digest
from hintgate.text.terms import bytes_by_script, terms
from hintgate.training.progress import Progress

_BATCH = 256


@dataclass(frozen=True)
class Workspace:
    corpus: Corpus
    folder: Path

    def collection(self, name: str, documents: Mapping[str, Document], report: Progress) -> str:
        """Returns the collection that holds exactly these documents, indexed now if need be."""
        listed = list(documents.values())
        # Named by what would be indexed, so that a change of chunking or terms is a new one.
        chunks = (piece for document in listed for piece in chunk(document))
        contents = (f"{piece!r}{terms(piece.searchable)}" for piece in chunks)
        sizes = bytes_by_script(document.text for document in listed[:_BATCH])
        collection = digest(self.corpus.embedder_for(*sizes), *contents)
        finished = self.folder / f"{collection}.done"
        if not finished.exists():
            for start in range(0, len(listed), _BATCH):
                self.corpus.add(collection, listed[start : start + _BATCH])
                report(f"Indexing {name}", min(start + _BATCH, len(listed)), len(listed))
            self.corpus.index.optimize(collection)
            finished.touch()
        return collection
