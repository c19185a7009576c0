"""`hintgate backup` and `hintgate restore`."""

from pathlib import Path

from hintgate.app.cli import terminal
from hintgate.app.cli.client import local_services
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.tables import DocumentRow
from hintgate.app.documents.indexer import Indexer
from hintgate.app.maintenance import backups
from hintgate.errors import Conflict, InvalidInput


async def backup(settings: Settings, file: Path, force: bool) -> None:
    home = _embedded_home(settings)
    if file.is_file() and not force:  # noqa: ASYNC240
        raise Conflict(f"{file} exists.", "Choose another name, or add --force.")
    backups.write(home, file)
    terminal.print_line(f"Wrote {file}.")


async def restore(settings: Settings, file: Path, force: bool) -> None:
    home = _embedded_home(settings)
    with home.hold():
        restored = backups.restore(home, file, force)
        if restored.aside:
            terminal.note(f"The earlier data is in {restored.aside}.")
        if restored.unchecked_keys:
            terminal.warn(
                "This home had no readable record of what was revoked or restricted after the "
                f"backup. These keys work: {', '.join(restored.unchecked_keys)}."
            )
        terminal.note("Rebuilding the index. If this is stopped, the next start goes on with it.")
        async with local_services(settings) as services:
            await services[Indexer].wait_for_none(~DocumentRow.indexed)
    terminal.print_line(f"Restored {file} to {home.path}.")


def _embedded_home(settings: Settings) -> Home:
    if settings.database_url or settings.qdrant_url or settings.server_url:
        raise InvalidInput(
            "This is for the embedded stores, and the settings name a server.",
            "Use PostgreSQL's own backups, such as pg_dump. Hintgate rebuilds a lost index.",
        )
    if settings.documents_s3_uri:
        terminal.note("The uploaded files in S3 are not part of a backup, but their text is.")
    return Home(settings.home)
