"""The commands that run the service and manage its access and data, and their options."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hintgate.app.cli.options import Force, Json, Port

app = typer.Typer()
keys = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")

Host = Annotated[str, Option(help="Beyond loopback it needs access control.")]


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[bool, Option(help="Take on the work of `hintgate worker`.")] = True,
    json: Json = False,
) -> None:
    """Serve the HTTP API and the console."""
    from hintgate.app.cli import serve, terminal

    start = partial(serve.serve, host=host, port=port, as_json=json, api=True, works=worker)
    terminal.run(start, log="json")


@app.command()
def worker(
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=0, max=65535, help="For /healthz, /readyz and /metrics.")
    ] = None,
    json: Json = False,
) -> None:
    """Drive runs, index documents and send webhooks, beside servers that share its database."""
    from hintgate.app.cli import serve, terminal

    start = partial(serve.serve, host=host, port=port, as_json=json, api=False, works=True)
    terminal.run(start, log="json")


@app.command()
def scorer(
    host: Annotated[
        str, Option(help="Beyond loopback it needs HINTGATE_SCORER_SECRET.")
    ] = "127.0.0.1",
    port: Port = 8001,
    json: Json = False,
) -> None:
    """Serve the process reward model, for agents that set HINTGATE_SCORER_URL."""
    from hintgate.app.cli import scorer, terminal

    terminal.run(lambda settings: scorer.scorer(settings, host, port, json))


@app.command("fetch-models")
def fetch_models(
    multilingual: Annotated[bool, Option("--multilingual", help="That embedder too.")] = False,
    json: Json = False,
) -> None:
    """Put the local models into HINTGATE_CACHE now, for an image or a machine with no network."""
    from hintgate.app.cli import shipping, terminal

    terminal.run(lambda settings: shipping.fetch(settings, multilingual, json))


@keys.command("create")
def create_key(
    name: Annotated[str, Argument(help="Whose it is. Keys of one name are one caller.")],
    role: Annotated[str, Option(help="asker, reviewer or admin.")] = "asker",
    group: Annotated[list[str] | None, Option(help="Also reads this group's. Repeatable.")] = None,
    collection: Annotated[
        list[str] | None, Option(help="Only this one, and not all. Repeatable.")
    ] = None,
    days: Annotated[float | None, Option(help="Until it expires.")] = None,
    trusted: Annotated[
        bool, Option("--trusted", help="For a front end: it may name each user, and their groups.")
    ] = False,
    json: Json = False,
) -> None:
    """Print a new key, once. The first one turns access control on."""
    from hintgate.app.cli import keys, terminal

    fields = {"name": name, "role": role, "groups": group or [], "collections": collection or None}
    more = {"days": days, "trusted": trusted}
    terminal.run(lambda settings: keys.create(settings, fields | more, json))


@keys.command("list")
def list_keys(json: Json = False) -> None:
    """Each key's id and what it allows."""
    from hintgate.app.cli import keys, terminal

    terminal.run(lambda settings: keys.show(settings, json))


@keys.command("revoke")
def revoke_key(id: Annotated[str, Argument(help="As `keys list` shows it.")]) -> None:
    """Refuse a key from now on."""
    from hintgate.app.cli import keys, terminal

    terminal.run(lambda settings: keys.revoke(settings, id))


@app.command()
def backup(
    file: Annotated[Path, Argument(help="The .zip file to write.")], force: Force = False
) -> None:
    """Write the home's data to one file. A server may be running."""
    from hintgate.app.cli import backups, terminal

    terminal.run(lambda settings: backups.backup(settings, file, force))


@app.command()
def restore(
    file: Annotated[Path, Argument(help="A file that `hintgate backup` wrote.")],
    force: Annotated[bool, Option("--force", help="Set the home's present data aside.")] = False,
) -> None:
    """Make a backup the home's data, and rebuild the index."""
    from hintgate.app.cli import backups, terminal

    terminal.run(lambda settings: backups.restore(settings, file, force))


@app.command()
def migrate(
    to: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Left out: HINTGATE_DATABASE_URL. Others can see a command line, so give the "
            "password in PGPASSWORD.",
        ),
    ] = None,
    index_only: Annotated[
        bool, Option("--index-only", help="Ignore the home's SQLite file, and move only the index.")
    ] = False,
    skip_refused: Annotated[
        bool, Option("--skip-refused", help="List any rows that PostgreSQL refuses, and go on.")
    ] = False,
    json: Json = False,
) -> None:
    """Move the home's data from SQLite to an empty PostgreSQL database, and its index to pgvector.

    Stop the server first. Nothing is embedded again, the home's data is left as it is, and a move
    that was stopped can be run again. If the data is in PostgreSQL already, only the index moves.
    """
    from hintgate.app.cli import migrate, terminal

    if to is not None:  # so that it is checked, and kept out of the log, as the setting is
        os.environ["HINTGATE_DATABASE_URL"] = to
    terminal.run(lambda settings: migrate.migrate(settings, index_only, skip_refused, json))
