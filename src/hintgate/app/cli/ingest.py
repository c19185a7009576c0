from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

from hintgate.app.cli import terminal
from hintgate.app.cli.client import collection_path, connect
from hintgate.app.cli.ingest_report import Report, show
from hintgate.app.cli.transfer import Transfer, TransferOptions
from hintgate.app.config.settings import Settings
from hintgate.app.web.client import ApiError, Client
from hintgate.corpus.documents import check_name
from hintgate.corpus.readers.files import KNOWN, is_readable
from hintgate.corpus.sources.folders import Folder
from hintgate.corpus.sources.local import LocalSource, Source
from hintgate.errors import InvalidInput


@dataclass(frozen=True)
class Options:
    paths: Sequence[str]
    collection: str
    sync: bool = False
    dry_run: bool = False
    embedder: str | None = None
    exclude: Sequence[str] = ()
    replace: bool = False
    yes: bool = False


async def ingest(settings: Settings, options: Options, as_json: bool) -> bool:
    if options.dry_run and not options.sync:
        raise InvalidInput("--dry-run shows the plan of a sync.", "Add --sync.")
    check_name(options.collection)
    listed = [find(path, settings.aws_region, options.exclude) for path in options.paths]
    for pattern in options.exclude:
        if not any(pattern in folder.applied for folder in listed):
            _refuse_near_miss(pattern, listed)
            terminal.warn(f"No file matches --exclude {pattern}.")
    distinct = {(item.source.address, item.whole, *item.names[:1]): item for item in listed}
    folders = list(distinct.values())
    empty = all(folder.whole and not any(map(is_readable, folder.names)) for folder in folders)
    if empty and not options.sync:
        problems = (problem for folder in folders for problem in folder.problems)
        raise next(problems, None) or InvalidInput(
            f"There is nothing to ingest in {', '.join(options.paths)}.", f"Hintgate reads {KNOWN}."
        )
    async with connect(settings) as client:
        if options.embedder and not options.dry_run:
            body = {"embedder": options.embedder}
            await client.call("PUT", collection_path(options.collection), body)
        report = Report(options.collection, options.dry_run)
        confirm = (lambda question: True) if options.yes else terminal.confirm
        transfer = TransferOptions(options.sync, options.replace, confirm, settings.encodings)
        await Transfer(client, report, transfer).run(folders)
        if not options.dry_run:
            await _await_embedder(client, report)
    if as_json:
        terminal.print_json(report)
    else:
        show(report, each_file=options.sync)
    return not report.errors


async def _await_embedder(client: Client, report: Report) -> None:
    """Wait for any switch of embedder that the documents call for, and report the outcome."""
    path = collection_path(report.collection)
    try:
        state = await client.call("GET", path)
    except ApiError as refusal:
        if refusal.status != 404:
            raise
        return  # no file was stored
    if state["embedder_status"] == "switching":
        terminal.note("These documents need the multilingual embedder. Reindexing.")
    with terminal.progress() as progress:
        while state["embedder_status"] == "switching":
            if state["rebuilding_with"]:
                progress("Reindexing", state["documents"] - state["indexing"], state["documents"])
            state = await client.call("GET", path, wait=1)
    report.embedder, report.embedder_status = state["embedder"], state["embedder_status"]
    if report.embedder_status == "unavailable":
        report.warnings.append(
            "The multilingual embedder could not be loaded, so text that is not in Latin script "
            "is found only by its words. To try again, run "
            f"`hintgate reindex --collection {report.collection} --multilingual`."
        )


def _refuse_near_miss(pattern: str, folders: Sequence[Folder]) -> None:
    """Refuse a likely typo, which would ingest the very files that it was meant to keep out."""
    paths = [PurePosixPath(name) for folder in folders for name in folder.names]
    places = {str(place) for path in paths for place in (path, *path.parents[:-1])}
    tidy = pattern.rstrip("/*")
    meant = [place for place in places if tidy.endswith(f"/{place}") or place.endswith(f"/{tidy}")]
    if meant := sorted(meant) or get_close_matches(tidy, places, 1, cutoff=0.85):
        raise InvalidInput(
            f"No file matches --exclude {pattern}, but {meant[0]} is close to it.",
            "Write it as the path below the folder that is ingested, or leave it out.",
        )


def find(address: str, region: str | None = None, exclude: Sequence[str] = ()) -> Folder:
    if address.startswith("s3://"):
        from hintgate.app.bootstrap.stores import s3_source

        source: Source = s3_source(address, region)
        return Folder.of(source, True, exclude)
    local = LocalSource(Path(address))
    return Folder.of(local, local.is_folder, exclude)
