"""Training sets: folders of questions with their documents, or of judged answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.decoding import ENCODINGS
from hintgate.corpus.documents import Document
from hintgate.corpus.readers.files import KNOWN, is_picture, is_readable, read
from hintgate.corpus.sources.local import LocalSource
from hintgate.errors import InvalidInput, NotFound, Unavailable
from hintgate.text.digest import digest
from hintgate.training.data.examples import Example, read_examples
from hintgate.training.data.judged_answers import Case, holds_cases, read_cases


@dataclass(frozen=True)
class Dataset:
    name: str
    documents: dict[str, Document]
    examples: list[Example]
    evidence_only: bool = False
    """Whether only its gold documents are to be trusted, and not its answers."""

    @cached_property
    def fingerprint(self) -> str:
        versions = (f"{document.id} {document.version}" for document in self.documents.values())
        return digest(*versions, *(example.model_dump_json() for example in self.examples))


@dataclass(frozen=True)
class JudgedSet:
    name: str
    cases: list[Case]

    @property
    def fingerprint(self) -> str:
        return digest(*(case.model_dump_json() for case in self.cases))


@dataclass(frozen=True)
class TrainingSets:
    questions: list[Dataset]
    judged: list[JudgedSet]


def read_corpus(path: Path, encodings: Sequence[str] = ENCODINGS) -> dict[str, Document]:
    documents: dict[str, Document] = {}
    source = LocalSource(path)
    listing = source.list()
    for problem in listing.problems:
        raise problem
    for name in (name for name in listing.names if is_readable(name) or name == path.name):
        try:
            result = read(name, source.read(name), encodings)
        except (InvalidInput, Unavailable):
            if is_picture(name) and name != path.name:  # skipped, as an ingest would skip it
                continue
            raise
        for problem in result.problems:
            raise problem
        for document in result.documents:
            attributes = access.effective_attributes(document.attributes, Attributes(), document.id)
            documents[document.id] = replace(document, attributes=attributes)
    if not documents:
        raise InvalidInput(f"{path} holds no documents.", f"Add {KNOWN} files.")
    return documents


def find_training_sets(
    paths: Sequence[Path],
    exclude: Sequence[str] = (),
    evidence_only: Sequence[str] = (),
    encodings: Sequence[str] = ENCODINGS,
) -> TrainingSets:
    """Reads the sets at `paths`, each a set or a folder of sets. Only `train` is opened."""
    folders = [folder for path in paths for folder in _sets_in(path)]
    names = [folder.name for folder in folders]
    if unknown := {*exclude, *evidence_only} - set(names):
        raise InvalidInput(
            f"There is no set called {min(unknown)}.", f"Choose from {', '.join(names)}."
        )
    if len(set(names)) < len(names):
        raise InvalidInput("Two training sets have the same folder name.", "Rename one.")
    material = TrainingSets([], [])
    for folder in (folder for folder in folders if folder.name not in exclude):
        if corpus := _corpus(folder):
            dataset = _read(folder, corpus, folder.name in evidence_only, encodings)
            material.questions.append(dataset)
        else:
            material.judged.append(JudgedSet(folder.name, read_cases(min(folder.glob("train.*")))))
    if all(dataset.evidence_only for dataset in material.questions):
        raise InvalidInput("No set is left to learn answers from.", "Give a set of questions.")
    return material


def _sets_in(path: Path) -> list[Path]:
    if not path.is_dir():
        raise NotFound(f"{path} is not a folder.", "Give the folder of a training set.")
    folders = [
        folder.resolve()
        for folder in (path, *sorted(path.iterdir()))
        if (split := min(folder.glob("train.*"), default=None))
        and (_corpus(folder) or holds_cases(split))
    ]
    if not folders:
        raise InvalidInput(
            f"{path} holds no training set.",
            "A set is a folder with train.jsonl (or train.csv), "
            "and with corpus.jsonl or a documents folder.",
        )
    return folders


def _corpus(folder: Path) -> Path | None:
    return min([*folder.glob("corpus.jsonl*"), *folder.glob("documents")], default=None)


def _read(folder: Path, corpus: Path, evidence_only: bool, encodings: Sequence[str]) -> Dataset:
    questions = min(folder.glob("train.*"))
    documents, examples = read_corpus(corpus, encodings), read_examples(questions, encodings)
    for example in examples:
        if missing := [id_ for id_ in example.supporting_ids if id_ not in documents]:
            raise InvalidInput(
                f"Question {example.id} of {questions} names {missing[0]!r}, not in {corpus}.",
                'Correct its "supporting_ids", or leave them out to learn from the answer alone.',
            )
    return Dataset(folder.name, documents, examples, evidence_only)
