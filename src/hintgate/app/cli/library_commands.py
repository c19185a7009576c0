"""The commands that manage documents and collections, and their options."""

from typing import Annotated

import typer
from typer import Argument, Option

from hintgate.app.cli.options import (
    AsOf,
    ChosenStrategy,
    Collection,
    Embedder,
    Filter,
    Groups,
    Json,
    Multilingual,
    Question,
    Yes,
    embedder_choice,
    question_request,
)

app = typer.Typer()
documents = typer.Typer(help="List, show, delete and erase documents.", no_args_is_help=True)
collections = typer.Typer(help="List and delete collections.", no_args_is_help=True)
app.add_typer(documents, name="documents")
app.add_typer(collections, name="collections")

DocumentId = Annotated[str, Argument(help="The document's id.")]
DocumentIds = Annotated[list[str], Argument(help="The documents' ids.")]


@documents.command("list")
def list_documents(
    collection: Collection = "default",
    status: Annotated[str | None, Option(help="Only indexing, ready or failed ones.")] = None,
    prefix: Annotated[str, Option(help="Only ids that start like this.")] = "",
    json: Json = False,
) -> None:
    """Each document's status, with any error or warning."""
    from hintgate.app.cli import library, terminal

    query = {"collection": collection, "status": status, "prefix": prefix}
    terminal.run(lambda settings: library.list_documents(settings, query, json))


@documents.command("show")
def show_document(id: DocumentId, collection: Collection = "default", json: Json = False) -> None:
    """The text that was extracted from it."""
    from hintgate.app.cli import library, terminal

    terminal.run(lambda settings: library.show_document(settings, id, collection, json))


@documents.command("delete")
def delete_documents(ids: DocumentIds, collection: Collection = "default") -> None:
    """Remove documents from the collection."""
    from hintgate.app.cli import library, terminal

    terminal.run(lambda settings: library.delete_documents(settings, ids, collection))


@documents.command("erase")
def erase_documents(ids: DocumentIds, collection: Collection = "default", yes: Yes = False) -> None:
    """Remove documents, and their text from every run, review and cache. It cannot be undone."""
    from hintgate.app.cli import library, terminal

    if not yes:
        typer.confirm(f"Erase {', '.join(map(repr, ids))} from every run, for good?", abort=True)
    terminal.run(lambda settings: library.erase_documents(settings, ids, collection))


@collections.command("list")
def list_collections(json: Json = False) -> None:
    """Each collection's size and embedding model."""
    from hintgate.app.cli import library, terminal

    terminal.run(lambda settings: library.list_collections(settings, json))


@collections.command("delete")
def delete_collection(
    name: Annotated[str, Argument(help="The collection.")], yes: Yes = False
) -> None:
    """Remove a collection with its documents, certificates and reused answers."""
    from hintgate.app.cli import library, terminal

    if not yes:
        typer.confirm(f"Delete {name!r} and all its documents?", abort=True)
    terminal.run(lambda settings: library.delete_collection(settings, name))


@app.command()
def reindex(
    collection: Collection = "default",
    embedder: Embedder = None,
    multilingual: Multilingual = False,
    json: Json = False,
) -> None:
    """Rebuild a collection's index from its stored documents."""
    from hintgate.app.cli import library, terminal

    chosen = embedder_choice(embedder, multilingual)
    terminal.run(lambda settings: library.reindex(settings, collection, chosen, json))


@app.command()
def reread(
    collection: Annotated[str | None, Option(help="Only this collection.")] = None,
    json: Json = False,
) -> None:
    """Read stored files again, if an earlier version of Hintgate has read them."""
    from hintgate.app.cli import library, terminal

    terminal.run(lambda settings: library.reread(settings, collection, json))


@app.command()
def why(
    question: Question,
    id: DocumentId,
    collection: Collection = "default",
    strategy: ChosenStrategy = None,
    filter: Filter = None,
    as_of: AsOf = None,
    group: Groups = None,
    json: Json = False,
) -> None:
    """Say why a question does or does not find a document."""
    from hintgate.app.cli import library, terminal

    request = question_request(question, collection, strategy, filter, as_of, group)
    terminal.run(lambda settings: library.why(settings, request | {"document_id": id}, json))
