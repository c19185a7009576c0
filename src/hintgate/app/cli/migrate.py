"""`hintgate migrate`."""

import shlex
from collections.abc import Iterator

from hintgate.app.bootstrap.index_choice import index_home
from hintgate.app.bootstrap.moving import Moved, move
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.maintenance.moving.rows import Copied
from hintgate.app.maintenance.moving.vectors import Filled
from hintgate.errors import InvalidInput

_NAMES = {"embedded": "the home", "pgvector": "pgvector", "qdrant": "the Qdrant server"}
_TABLES = {  # those whose names would not tell
    "answers": "saved answers",
    "journal": "journal entries",
    "promotions": "promoted checkpoints",
    "questions": "wordings of questions",
    "readings": "records of what a run read",
}


async def migrate(settings: Settings, index_only: bool, skip_refused: bool, as_json: bool) -> None:
    if settings.database_url is None:
        raise InvalidInput(
            "No PostgreSQL database is named to move to.",
            "Set HINTGATE_DATABASE_URL to an empty one, or give it with --to.",
        )
    with terminal.progress() as report:
        moved = await move(settings, index_only, skip_refused, report)
    copied, steps = moved.copied or Copied(), list(_next_steps(settings, moved))
    for column, count in copied.repaired.items():
        terminal.warn(
            f"{column} had a NUL, half a character or a NaN in {count} of its rows. PostgreSQL "
            "forbids those, so it has U+FFFD or null in their place."
        )
    for row in copied.refused:
        terminal.warn(f"This row stays behind: {row}.")
    if as_json:
        index = {"kind": moved.index, "moved": bool(moved.filled), **vars(moved.filled or Filled())}
        tables = {"rows_moved": bool(moved.copied), **vars(copied)}
        terminal.print_json({**tables, "index": index, "next_steps": steps})
        return
    for line in (*_summary(settings, moved), "", "Next:", *(f"- {step}" for step in steps)):
        terminal.print_line(line)


def _summary(settings: Settings, moved: Moved) -> Iterator[str]:
    if moved.copied:
        yield f"Moved {settings.home} to PostgreSQL, and counted the rows there:"
        for table, count in sorted(moved.copied.rows.items()):
            if count and table != "facts":
                yield f"{count:>10,}  {_TABLES.get(table, table.replace('_', ' '))}"
    else:
        yield "The data is in PostgreSQL already."
    if moved.filled is None:
        yield f"The index stays in {_NAMES[moved.index]}. {moved.index_reason}"
        return
    yield f"Copied the vectors of {moved.filled.chunks:,} chunks to {_NAMES[moved.index]}."
    if count := moved.filled.documents_to_embed:
        yield f"The old index lacked {count:,} of the documents. The next start embeds them."


def _next_steps(settings: Settings, moved: Moved) -> Iterator[str]:
    home = Home(settings.home)
    yield "Set HINTGATE_DATABASE_URL for every command and server, and run `hintgate serve`."
    if moved.index == "embedded":
        yield f"Keep HINTGATE_HOME at {home.path}, which has the index."
    if moved.filled and moved.old_index == "qdrant":
        yield "Unset HINTGATE_QDRANT_URL, and delete Hintgate's collections on that server."
    if moved.needs_source_key:
        yield (
            "Give a server with another home the key to the sources' credentials, as a secret: "
            f'export HINTGATE_SOURCE_KEY="$(cat {shlex.quote(str(home.source_key))})"'
        )
    if settings.checkpoint or home.checkpoint.is_dir():
        yield (
            f"If you serve the checkpoint in {settings.checkpoint or home.checkpoint}, give every "
            "server a copy in HINTGATE_CHECKPOINT, or run `hintgate checkpoints publish`. "
            "Certificates and promotions hold only with it."
        )
    old = [f"{file}*" for file in (home.database, home.graph_state) if file.exists()]
    kept = index_home(settings).index if moved.index == "embedded" else None
    indexes = (home.index, home.for_postgresql().index)
    old += [str(index) for index in indexes if index != kept and index.exists()]
    if old:
        yield f"Once all is well, delete the old data, which no erasure reaches: {' '.join(old)}"
