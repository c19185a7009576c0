"""Brings a collection into line with some sources through the API, one file at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from hintgate.app.cli import terminal
from hintgate.app.cli.client import collection_path, document_path
from hintgate.app.cli.ingest_report import FileReport, Report
from hintgate.app.http.client import Client, Refused
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.documents import Document, check_id, digest
from hintgate.corpus.manifest import Manifest, matches
from hintgate.corpus.readers import format_of, is_readable, read
from hintgate.corpus.sources import MANIFESTS, Source
from hintgate.errors import HintgateError, InvalidInput
from hintgate.training.progress import Progress

_BATCH_DOCUMENTS = 128
_BATCH_CHARS = 200_000


@dataclass(frozen=True)
class Folder:
    source: Source
    whole: bool
    """False for a file that was named on its own."""
    names: list[str]
    problems: list[InvalidInput]
    manifest: Manifest
    applied: list[str]
    """The patterns that excluded something."""

    @classmethod
    def of(cls, source: Source, whole: bool, exclude: Sequence[str] = ()) -> Self:
        listing = source.list()
        excluded = {x: [name for name in listing.names if matches(name, x)] for x in exclude}
        absent = set[str]().union(*excluded.values()) - set(MANIFESTS)
        listing.names = [name for name in listing.names if name not in absent]
        found = [name for name in listing.names if name.rpartition("/")[2] in MANIFESTS]
        if len(found) > 1 or "/" in "".join(found):  # passing over it could open documents to all
            raise InvalidInput(
                f"{source.address} has {' and '.join(found)}.",
                "Only one manifest is read, at the top: merge the rules into that.",
            )
        manifest = Manifest.parse(source.read(found[0]), found[0]) if found else Manifest()
        names = [name for name in listing.names if name not in found]
        return cls(
            source, whole, names, listing.problems, manifest, [x for x in exclude if excluded[x]]
        )


@dataclass(frozen=True, slots=True)
class _Known:
    source: str | None
    stamp: str | None
    status: str
    warnings: Sequence[str]


class Transfer:
    def __init__(
        self, client: Client, report: Report, sync: bool, encodings: Sequence[str]
    ) -> None:
        self._client = client
        self._report = report
        self._sync = sync
        self._encodings = encodings
        self._known: dict[str, _Known] = {}
        self._rows: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._taken: dict[str, tuple[str, str]] = {}
        """For each id of this run, where it came from and its stamp."""
        self._sent: dict[str, dict[str, str]] = {}
        """For each source, the files that are being indexed, and what they change."""

    async def run(self, folders: Sequence[Folder]) -> None:
        report = self._report
        if self._sync:
            await self._learn_collection()
        missing = self._missing(folders) if self._sync else []
        # A file of rows that was renamed must give up their ids first. Any other goes last, so
        # that its text is never absent.
        owners = {file for _, file in self._rows}
        rows_first = [name for name in missing if name in owners or name not in self._known]
        await self._remove(rows_first)
        with terminal.progress() as progress:
            for folder in folders:
                report.errors += map(str, folder.problems)
                unmatched = folder.manifest.unmatched(folder.names) if folder.whole else []
                report.warnings += [f"No file matches {x!r} of the manifest." for x in unmatched]
                for number, name in enumerate(folder.names, 1):
                    await self._take(folder, name, progress)
                    progress("Reading", number, len(folder.names))
            for source, changes in self._sent.items():
                await self._await_indexing(source, changes, progress)
        await self._remove(sorted({*missing} - {*rows_first}))
        report.files.sort(key=lambda file: file.id)

    async def _learn_collection(self) -> None:
        try:
            async for x in self._client.items("/documents", collection=self._report.collection):
                if x["part_of"]:
                    self._rows[x["source"], x["part_of"]].append(x["id"])
                else:
                    self._known[x["id"]] = _Known(
                        x["source"], x["stamp"], x["status"], x["warnings"]
                    )
        except Refused as refusal:
            if refusal.status != 404:
                raise

    async def _take(self, folder: Folder, name: str, progress: Progress) -> None:
        source, report = folder.source, self._report
        if folder.whole and not is_readable(name):
            report.skipped.append(name)
            report.files.append(FileReport(name, "skipped"))
            return
        try:
            attributes = folder.manifest.attributes(check_id(name))
            if format_of(name) == "jsonl" and not self._sync:
                await self._send_rows(source, name, attributes, progress)
                return
            stamp = digest(source.stamp(name), repr(attributes.stated()))
            if not self._claim(name, source.address, stamp):
                return
            known = self._known.get(name)
            same = known and (known.stamp, known.status) == (stamp, "ready")
            if known and same and (known.source == source.address or report.dry_run):
                report.add(name, "unchanged", warnings=known.warnings)
            elif report.dry_run:
                report.add(name, "replaced" if known else "added")
            else:
                await self._upload(source, name, attributes, stamp)
        except HintgateError as error:
            if isinstance(error, Refused) and error.status not in (413, 415, 422):
                raise  # the service's fault, not this file's
            report.add(name, "failed", str(error))

    def _claim(self, document_id: str, origin: str, stamp: str) -> bool:
        """False for a repeat. Two different documents under one id are an error."""
        if document_id not in self._taken:
            self._taken[document_id] = origin, stamp
            return True
        first, first_stamp = self._taken[document_id]
        if first_stamp != stamp:
            raise InvalidInput(
                f"{document_id!r} of {origin} was skipped: {first} has that id too.",
                "Ingest their common parent folder, or rename one.",
            )
        return False

    async def _upload(self, source: Source, name: str, attributes: Attributes, stamp: str) -> None:
        query: dict[str, Any] = attributes.stated() | {"source": source.address, "stamp": stamp}
        query["metadata"] = [
            f"{key}={x}" for key, some in attributes.metadata.items() for x in some
        ]
        reply = await self._client.call(
            "PUT",
            document_path(name),
            source.read(name),
            collection=self._report.collection,
            **query,
        )
        self._sent.setdefault(source.address, {})[name] = reply["change"]
        known = self._known.get(name)
        if known and known.source not in (None, source.address) and reply["change"] == "replaced":
            self._report.warnings.append(f"{name} replaces the one from {known.source}.")

    async def _send_rows(
        self, source: Source, name: str, attributes: Attributes, progress: Progress
    ) -> None:
        """As documents of their own, so that another file of this name will not remove them."""
        report, reading = self._report, read(name, source.read(name), attributes, self._encodings)
        errors, changes, done = [str(problem) for problem in reading.problems], set[str](), 0

        def unclaimed() -> Iterator[Document]:
            for document in reading.documents:
                try:
                    if self._claim(document.id, f"{source.address}: {name}", document.version):
                        yield document
                except InvalidInput as error:
                    errors.append(str(error))

        for batch in _batches(unclaimed()):
            rows = [
                {"id": x.id, "title": x.title, "text": x.text, **x.attributes.stated()}
                for x in batch
            ]
            body = {"documents": rows, "source": source.address, "part_of": name}
            reply = await self._client.call(
                "POST", "/documents", body, collection=report.collection
            )
            for row in reply["documents"]:
                while row["status"] == "indexing":  # the server could wait no longer
                    await self._client.call("GET", collection_path(report.collection), wait=5)
                    path = document_path(row["id"])
                    row |= await self._client.call("GET", path, collection=report.collection)
            errors += [row["error"] for row in reply["documents"] if row["error"]]
            for row in (row for row in reply["documents"] if not row["error"]):
                report.count(row["change"])
                changes.add(row["change"])
            progress(f"Indexing {name}", done := done + len(batch), len(reading.documents))
        report.errors += errors
        outcome = "failed" if errors else changes.pop() if len(changes) == 1 else "replaced"
        report.files.append(FileReport(name, outcome, next(iter(errors), None), reading.warnings))

    async def _await_indexing(
        self, source: str, changes: dict[str, str], progress: Progress
    ) -> None:
        client, ours = self._client, {"collection": self._report.collection, "source": source}
        while (await client.call("GET", "/documents", **ours, status="indexing", limit=1))["items"]:
            state = await client.call("GET", collection_path(self._report.collection), wait=1)
            total = max(len(changes), state["indexing"])
            progress("Indexing", total - state["indexing"], total)
        async for item in client.items("/documents", **ours):
            if change := changes.pop(item["id"], None):
                if item["stamp"] is None:  # some of its rows were skipped
                    self._report.add(item["id"], change, " ".join(item["warnings"][:3]))
                else:
                    self._report.add(item["id"], change, item["error"], item["warnings"])
        for name in changes:
            self._report.add(name, "failed", f"{name} was replaced or deleted by someone else.")

    def _missing(self, folders: Sequence[Folder]) -> list[str]:
        present, missing = {name for folder in folders for name in folder.names}, list[str]()
        for folder in (folder for folder in folders if folder.whole):
            address = folder.source.address
            gone = [
                x
                for x, known in self._known.items()
                if known.source == address and x not in present
            ]
            for (source, file), rows in self._rows.items():  # of files that were never synced
                if source == address and file not in present and file not in self._known:
                    gone += rows
            if gone and folder.problems:
                self._report.warnings.append(
                    f"Nothing was removed, as {address} was not listed whole."
                )
            else:
                missing += gone
        return missing

    async def _remove(self, names: Sequence[str]) -> None:
        for name in names:
            try:
                if not self._report.dry_run:
                    await self._client.call(
                        "DELETE", document_path(name), collection=self._report.collection
                    )
            except Refused as refusal:
                if refusal.status != 404:
                    raise
            self._report.add(name, "removed")


def _batches(documents: Iterator[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    for document in documents:
        batch.append(document)
        if len(batch) == _BATCH_DOCUMENTS or sum(len(x.text) for x in batch) > _BATCH_CHARS:
            yield batch
            batch = []
    if batch:
        yield batch
