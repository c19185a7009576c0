"""A training set: a folder with `train.jsonl`, and `corpus.jsonl` or a `documents` folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hintgate.corpus.documents import Document, digest
from hintgate.corpus.files import files_in
from hintgate.errors import InvalidInput, NotFound
from hintgate.training.examples import Example, read_examples


@dataclass(frozen=True)
class Dataset:
    name: str
    documents: dict[str, Document]
    examples: list[Example]
    evidence_only: bool = False
    """Its gold documents are to be trusted, but not its answers."""

    @cached_property
    def fingerprint(self) -> str:
        labels = (example.model_dump_json() for example in self.examples)
        return digest(*(f"{x.id} {x.version}" for x in self.documents.values()), *labels)


def read_corpus(path: Path) -> dict[str, Document]:
    documents: dict[str, Document] = {}
    for file in files_in(path):
        if file.readable or not path.is_dir():
            reading = file.read()
            if reading.problems:
                raise reading.problems[0]
            documents |= {document.id: document for document in reading.documents}
    if not documents:
        raise InvalidInput(f"{path} holds no documents.", "Add .txt, .md or .jsonl files.")
    return documents


def find_datasets(
    paths: Sequence[Path], exclude: Sequence[str] = (), evidence_only: Sequence[str] = ()
) -> list[Dataset]:
    """Each path is a set or a folder of sets. No file but the `train` split is opened."""
    folders = []
    for path in paths:
        if not path.is_dir():
            raise NotFound(f"{path} is not a folder.", "Give the folder of a training set.")
        found = [folder for folder in (path, *sorted(path.iterdir())) if all(_parts(folder))]
        if not found:
            raise InvalidInput(
                f"{path} holds no training set.",
                "A set is a folder with train.jsonl (or train.csv), "
                "and with corpus.jsonl or a documents folder.",
            )
        folders += [folder.resolve() for folder in found]
    names = [folder.name for folder in folders]
    if unknown := {*exclude, *evidence_only} - set(names):
        raise InvalidInput(
            f"There is no set called {min(unknown)}.", f"Choose from {', '.join(names)}."
        )
    if len(set(names)) < len(names):
        raise InvalidInput("Two training sets have the same folder name.", "Rename one.")
    if set(names) <= {*exclude, *evidence_only}:
        raise InvalidInput("No set is left to learn answers from.", "Leave at least one whole.")
    return [_read(x, x.name in evidence_only) for x in folders if x.name not in exclude]


def _parts(folder: Path) -> tuple[Path | None, Path | None]:
    questions = min(folder.glob("train.*"), default=None)
    return questions, min([*folder.glob("corpus.jsonl*"), *folder.glob("documents")], default=None)


def _read(folder: Path, evidence_only: bool) -> Dataset:
    questions, corpus = _parts(folder)
    assert questions is not None
    assert corpus is not None
    dataset = Dataset(folder.name, read_corpus(corpus), read_examples(questions), evidence_only)
    for example in dataset.examples:
        missing = [id_ for id_ in example.supporting_ids if id_ not in dataset.documents]
        if example.answerable and (missing or not example.supporting_ids):
            raise InvalidInput(
                f"Question {example.id} of {questions} names no document of {corpus}.",
                'List the ids of the documents that answer it in "supporting_ids".',
            )
    return dataset
