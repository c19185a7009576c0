"""`hintgate ingest`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hintgate.app.cli import terminal
from hintgate.app.cli.client import Client, connect
from hintgate.app.settings import Settings
from hintgate.corpus.documents import Document
from hintgate.corpus.files import File, files_in
from hintgate.errors import HintgateError, InvalidInput

_BATCH_DOCUMENTS = 128
_BATCH_CHARS = 200_000
_SHOWN = 20


@dataclass
class Report:
    collection: str
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    errors: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


async def ingest(settings: Settings, paths: Sequence[Path], collection: str, as_json: bool) -> bool:
    report = Report(collection)
    files = find(paths, report)
    async with connect(settings) as client:
        await send(client, files, report)
    if as_json:
        terminal.print_json(report)
    else:
        show(report)
    return not report.errors


def find(paths: Sequence[Path], report: Report) -> list[File]:
    """A file of an unknown kind is passed over in a folder, but is an error when named."""
    files = []
    for path in dict.fromkeys(paths):
        for file in files_in(path):
            if file.readable or not path.is_dir():
                files.append(file)
            else:
                report.skipped.append(str(file.path))
    if not files:
        raise InvalidInput(
            f"There is nothing to ingest in {', '.join(map(str, paths))}.",
            "Hintgate reads .txt, .md and .jsonl files.",
        )
    return files


async def send(client: Client, files: Sequence[File], report: Report) -> None:
    done, total = 0, len(files)

    def documents() -> Iterator[Document]:
        nonlocal total
        sources: dict[str, tuple[Path, str]] = {}
        for file in files:
            found = _read(file, report)
            total += len(found) - 1
            for document in found:
                if document.id not in sources:
                    sources[document.id] = file.path, document.version
                    yield document
                    continue
                total -= 1
                if sources[document.id][1] != document.version:
                    report.errors.append(
                        f"{document.id!r} of {file.path} was skipped: {sources[document.id][0]} "
                        "has that id too. Ingest their common parent folder, or rename one."
                    )

    with terminal.progress() as progress:
        for batch in _batches(documents()):
            body = {"documents": [asdict(document) for document in batch]}
            reply = await client.call("POST", "/documents", body, collection=report.collection)
            for outcome in reply["documents"]:
                if outcome["error"]:
                    report.errors.append(outcome["error"])
                else:
                    setattr(report, outcome["change"], getattr(report, outcome["change"]) + 1)
            done += len(batch)
            progress("Indexing", done, total)


def show(report: Report) -> None:
    for error in report.errors[:_SHOWN]:
        terminal.complain(error)
    if len(report.errors) > _SHOWN:
        terminal.note(f"{len(report.errors) - _SHOWN} more errors; --json lists them all.")
    if report.skipped:
        names = ", ".join(report.skipped[:3]) + (", ..." if len(report.skipped) > 3 else "")
        terminal.note(f"Skipped {len(report.skipped)} not .txt, .md or .jsonl: {names}")
    counts = f"{report.added} added, {report.replaced} replaced, {report.unchanged} unchanged"
    failed = f", {len(report.errors)} failed" if report.errors else ""
    terminal.out.print(terminal.text(f"Collection {report.collection}: {counts}{failed}."))


def _read(file: File, report: Report) -> list[Document]:
    try:
        reading = file.read()
    except HintgateError as error:
        report.errors.append(str(error))
        return []
    report.errors += map(str, reading.problems)
    return reading.documents


def _batches(documents: Iterator[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    for document in documents:
        batch.append(document)
        if len(batch) == _BATCH_DOCUMENTS or sum(len(x.text) for x in batch) > _BATCH_CHARS:
            yield batch
            batch = []
    if batch:
        yield batch
