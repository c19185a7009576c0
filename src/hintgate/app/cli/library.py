"""`hintgate documents`, `collections`, `reindex`, `reread` and `why`."""

from typing import Any

from hintgate.app.cli import terminal
from hintgate.app.cli.client import call_once, collection_path, connect, document_path
from hintgate.app.config.settings import Settings


async def list_documents(settings: Settings, query: dict[str, Any], as_json: bool) -> None:
    async with connect(settings) as client:
        items = [item async for item in client.items("/documents", **query)]
    if as_json:
        terminal.print_json({"items": items})
        return
    rows = [{**item, "note": item["error"] or " ".join(item["warnings"][:1])} for item in items]
    terminal.print_table(rows, "id", "status", "chunks", "title", "note")


async def show_document(settings: Settings, id_: str, collection: str, as_json: bool) -> None:
    async with connect(settings) as client:
        document = await client.call("GET", document_path(id_), collection=collection)
    if as_json:
        terminal.print_json(document)
        return
    for message in filter(None, [document["error"], *document["warnings"]]):
        terminal.warn(message)
    terminal.print_line(document["text"] or "")


async def delete_documents(settings: Settings, ids: list[str], collection: str) -> None:
    async with connect(settings) as client:
        for id_ in dict.fromkeys(ids):
            await client.call("DELETE", document_path(id_), collection=collection)
            terminal.print_line(f"Deleted {id_}.")


async def erase_documents(settings: Settings, ids: list[str], collection: str) -> bool:
    all_known = True
    async with connect(settings) as client:
        for id_ in dict.fromkeys(ids):
            body = {"document_id": id_, "collection": collection}
            reply = await client.call("POST", "/erasures", body)
            if reply["known"]:
                terminal.print_line(f"Erased {id_}, and its text from {reply['runs']} runs.")
            else:
                terminal.print_error(f"Nothing in {collection} is known as {id_}. Check the id.")
                all_known = False
    return all_known


async def list_collections(settings: Settings, as_json: bool) -> None:
    reply = await call_once(settings, "GET", "/collections")
    if as_json:
        terminal.print_json(reply)
    else:
        columns = ("name", "documents", "chunks", "indexing", "failed", "embedder")
        terminal.print_table(reply["items"], *columns)


async def delete_collection(settings: Settings, name: str) -> None:
    await call_once(settings, "DELETE", collection_path(name))
    terminal.out.print(terminal.text(f"Deleted the collection {name}."))


async def reindex(settings: Settings, name: str, embedder: str | None, as_json: bool) -> None:
    async with connect(settings) as client:
        path = collection_path(name)
        state = await client.call("POST", f"{path}/reindex", {"embedder": embedder})
        with terminal.progress() as progress:
            while state["rebuilding_with"]:
                state = await client.call("GET", path, wait=1)
                progress("Reindexing", state["documents"] - state["indexing"], state["documents"])
    if as_json:
        terminal.print_json(state)
    else:
        message = f"Collection {name}: {state['chunks']} chunks indexed with {state['embedder']}."
        terminal.print_line(message)


async def reread(settings: Settings, only: str | None, as_json: bool) -> None:
    done = []
    async with connect(settings) as client:
        listed = [{"name": only}] if only else (await client.call("GET", "/collections"))["items"]
        for path in (collection_path(collection["name"]) for collection in listed):
            state = await client.call("POST", f"{path}/reread")
            with terminal.progress() as progress:
                while state["indexing"]:
                    state = await client.call("GET", path, wait=1)
                    progress("Reading", state["documents"] - state["indexing"], state["documents"])
            done.append(state)
    if as_json:
        terminal.print_json({"items": done})
        return
    for state in done:
        name, current = state["name"], state["documents"] - state["failed"]
        terminal.print_line(f"Collection {name}: {current} of {state['documents']} up to date.")
        if state["failed"]:
            listing = f"hintgate documents list --collection {name} --status failed"
            terminal.warn(f"The others could not be read. To see why, run: {listing}")


async def why(settings: Settings, request: dict[str, Any], as_json: bool) -> None:
    reply = await call_once(settings, "POST", "/search/explain", request)
    if as_json:
        terminal.print_json(reply)
        return
    terminal.out.print(terminal.text(reply["reason"], "bold"))
    if passage := reply["passage"]:
        keyword, dense = (reply[key] or "none" for key in ("keyword_rank", "dense_rank"))
        terminal.out.print(f"Rank by words: {keyword}. Rank by meaning: {dense}.")
        terminal.out.print(terminal.text(f"\n{passage['location']}\n{passage['text']}", "dim"))
