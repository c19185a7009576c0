"""Brings a collection into line with some sources through the API, one file at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from hintgate.app.cli import terminal
from hintgate.app.cli.client import collection_path, document_path
from hintgate.app.cli.ingest_report import FileReport, Report
from hintgate.app.cli.sync_plan import StoredDoc, SyncPlan
from hintgate.app.documents.schemas import UploadOptions
from hintgate.app.web.client import ApiError, Client
from hintgate.corpus import access
from hintgate.corpus.decoding import ENCODINGS
from hintgate.corpus.documents import Document, check_id
from hintgate.corpus.readers.files import format_of, is_picture, is_readable, read
from hintgate.corpus.sources.folders import Folder, Stamp
from hintgate.errors import Conflict, HintgateError, InvalidInput
from hintgate.text.digest import digest
from hintgate.training.progress import Progress

_BATCH_DOCUMENTS = 128
_BATCH_CHARS = 200_000
_FILE_ERROR_STATUSES = (409, 413, 415, 422)


@dataclass(frozen=True)
class TransferOptions:
    sync: bool = False
    replace: bool = False
    """Whether a file may take the place of another source's document."""
    confirm: Callable[[str], bool] = lambda question: False
    encodings: Sequence[str] = ENCODINGS


class Transfer:
    def __init__(self, client: Client, report: Report, options: TransferOptions) -> None:
        self._client = client
        self._report = report
        self._options = options
        self._known: dict[str, StoredDoc] = {}
        self._taken: dict[str, tuple[str, str]] = {}
        """For each id of this run, where it came from and its stamp."""
        self._sent: dict[str, dict[str, str]] = {}
        """For each source, the files that are being indexed, and what they change."""
        self._pictures: set[str] = set()
        """The pictures sent from a folder. Most hold no text, so only one that did can fail."""

    async def run(self, folders: Sequence[Folder]) -> None:
        report = self._report
        await self._list_documents()
        plans = [SyncPlan(folder, self._known, self._options.encodings) for folder in folders]
        missing = self._missing(plans) if self._options.sync else []
        # A file of rows that was renamed must give up their ids first. Any other goes last, so
        # that its text is never absent.
        owners = {known.part_of for known in self._known.values()}
        rows_first = [name for name in missing if name in owners or self._known[name].part_of]
        await self._remove(rows_first)
        with terminal.progress() as progress:
            for plan in plans:
                folder = plan.folder
                report.errors += map(str, folder.problems)
                for rule in folder.unmatched if folder.whole else []:
                    report.warnings.append(f"No file matches {rule.pattern!r} of the manifest.")
                for number, name in enumerate(folder.names, 1):
                    await self._ingest_file(plan, name, progress)
                    progress("Reading", number, len(folder.names))
            for source, changes in self._sent.items():
                await self._wait_indexed(source, changes, progress)
        stored = {file.id for file in report.files if file.outcome not in ("failed", "skipped")}
        copies = {known.id for plan in plans for known in plan.wider_copies(stored)}
        await self._remove(sorted({*missing, *copies} - {*rows_first}))
        report.files.sort(key=lambda file: file.id)
        report.skipped.sort()

    async def _list_documents(self) -> None:
        try:
            async for item in self._client.items("/documents", collection=self._report.collection):
                self._known[item["id"]] = StoredDoc.of(item)
        except ApiError as refusal:
            if refusal.status != 404:
                raise

    async def _ingest_file(self, plan: SyncPlan, name: str, progress: Progress) -> None:
        folder, report = plan.folder, self._report
        if folder.whole and not is_readable(name):
            report.skip(name)
            return
        try:
            if check_id(name) in plan.refused:
                raise plan.refused[name]
            if format_of(name) == "jsonl" and not self._options.sync:
                await self._send_rows(plan, name, progress)
            elif self._claim(name, folder.source.address, str(stamp := folder.stamp(name))):
                await self._send_file(plan, name, stamp)
        except HintgateError as error:
            if isinstance(error, ApiError) and error.status not in _FILE_ERROR_STATUSES:
                raise
            answers = name in self._known and self._known[name].chunks
            if folder.whole and is_picture(name) and name not in plan.refused and not answers:
                report.skip(name, [str(error)])
            else:
                report.add(name, "failed", str(error))

    def _claim(self, document_id: str, origin: str, stamp: str) -> bool:
        """Reserve the id; False for a repeat. Two different documents under one id are an error."""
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

    async def _send_file(self, plan: SyncPlan, name: str, stamp: Stamp) -> None:
        source, report = plan.folder.source, self._report
        known = self._known.get(name)
        same_source = known is None or known.source == source.address
        replace = self._options.replace or bool(known and known.source in plan.moved_from)
        same = known and self._options.sync and (known.stamp, known.status) == (stamp, "ready")
        if plan.folder.whole and known and known.is_wordless_picture and known.stamp == stamp:
            report.skip(name)
        elif known and same and (same_source or report.dry_run):
            report.add(name, "unchanged", warnings=known.warnings)
        elif report.dry_run and known and not (same_source or replace):
            report.add(name, "failed", f"{name} is taken by {known.source or 'an upload'}.")
        elif report.dry_run:
            report.add(name, "replaced" if known else "added")
        else:
            reply = await self._client.call(
                "PUT",
                document_path(name),
                source.read(name),
                collection=report.collection,
                source=source.address,
                stamp=str(stamp),
                replace=replace or None,
                **UploadOptions.query_for(plan.folder.attributes(name)),
            )
            if known and known.source and not (same_source or replace):
                note = f"{name} is in {known.source} too, and follows that. To move it, --replace."
                report.add(name, reply["change"], warnings=[note])
            else:
                self._sent.setdefault(source.address, {})[name] = reply["change"]
                if plan.folder.whole and is_picture(name):
                    self._pictures.add(name)

    async def _send_rows(self, plan: SyncPlan, name: str, progress: Progress) -> None:
        """Send rows as separate documents, so that another file of this name cannot remove them."""
        source, given, report = plan.folder.source, plan.folder.attributes(name), self._report
        parsed = read(name, source.read(name), self._options.encodings)
        origin = {"source": source.address, "stamp": str(plan.folder.stamp(name)), "part_of": name}
        query = UploadOptions.query_for(given) | {"replace": self._options.replace or None}
        errors, changes, done = [str(problem) for problem in parsed.problems], set[str](), 0

        def unclaimed() -> Iterator[Document]:
            for document in parsed.documents:
                try:
                    both = access.combined(document.attributes, given, document.id)
                    stamp = digest(document.version, repr(both.stated()))
                    if self._claim(document.id, f"{source.address}: {name}", stamp):
                        yield document
                except InvalidInput as error:
                    errors.append(str(error))

        for batch in _batches(unclaimed()):
            rows = [
                {"id": doc.id, "title": doc.title, "text": doc.text, **doc.attributes.stated()}
                for doc in batch
            ]
            body = {"documents": rows, **origin}
            reply = await self._client.call(
                "POST", "/documents", body, collection=report.collection, **query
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
            progress(f"Indexing {name}", done := done + len(batch), len(parsed.documents))
        report.errors += errors
        outcome = "failed" if errors else changes.pop() if len(changes) == 1 else "replaced"
        report.files.append(FileReport(name, outcome, next(iter(errors), None), parsed.warnings))

    async def _wait_indexed(self, source: str, changes: dict[str, str], progress: Progress) -> None:
        client, query = self._client, {"collection": self._report.collection, "source": source}
        indexing = query | {"status": "indexing"}
        while (await client.call("GET", "/documents", **indexing, limit=1))["items"]:
            state = await client.call("GET", collection_path(self._report.collection), wait=1)
            total = max(len(changes), state["indexing"])
            progress("Indexing", total - state["indexing"], total)
        outdated = []
        async for item in client.items("/documents", **query):
            if change := changes.pop(item["id"], None):
                if item["error"] and item["id"] in self._pictures:
                    wordless = StoredDoc.of(item).is_wordless_picture
                    if wordless and item["chunks"]:  # the words of its last version are gone
                        outdated.append(item["id"])
                    elif item["chunks"]:  # its last version still answers
                        self._report.add(item["id"], change, item["error"])
                    else:
                        self._report.skip(item["id"], [] if wordless else [item["error"]])
                elif item["stamp"] is None:  # some of its rows were skipped
                    self._report.add(item["id"], change, " ".join(item["warnings"][:3]))
                else:
                    self._report.add(item["id"], change, item["error"], item["warnings"])
        await self._remove(outdated)
        for name in changes:
            self._report.add(name, "failed", f"{name} was replaced or deleted by someone else.")

    def _missing(self, plans: Sequence[SyncPlan]) -> list[str]:
        """The documents to remove. A row goes with its file, if that was ever synced."""
        present, missing = {name for plan in plans for name in plan.folder.names}, list[str]()
        for plan in (plan for plan in plans if plan.folder.whole):
            gone = [known for known in plan.gone if known.file not in present]
            if plan.may_remove:
                self._confirm_losses(plan)
                missing += [known.id for known in gone if known.part_of not in self._known]
            elif gone:
                why = "was not listed whole" if plan.folder.problems else "has refused files"
                address = plan.folder.source.address
                self._report.warnings.append(f"Nothing was removed, as {address} {why}.")
        return missing

    def _confirm_losses(self, plan: SyncPlan) -> None:
        lost, stored = plan.losses()
        if 2 * lost <= stored:
            return
        address = plan.folder.source.address
        message = f"This would remove {lost} of the {stored} documents of {address}."
        if self._report.dry_run:
            self._report.warnings.append(f"{message} The sync will ask first.")
        elif not self._options.confirm(f"{message} Go on?"):
            raise Conflict(
                f"{message} Nothing was changed.",
                "Check that the source is mounted and complete. If they should go, add --yes.",
            )

    async def _remove(self, names: Sequence[str]) -> None:
        for name in names:
            try:
                if not self._report.dry_run:
                    path = document_path(name)
                    await self._client.call("DELETE", path, collection=self._report.collection)
            except ApiError as refusal:
                if refusal.status != 404:
                    raise
            self._report.add(name, "removed")


def _batches(documents: Iterator[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    for document in documents:
        batch.append(document)
        if len(batch) == _BATCH_DOCUMENTS or sum(len(doc.text) for doc in batch) > _BATCH_CHARS:
            yield batch
            batch = []
    if batch:
        yield batch
