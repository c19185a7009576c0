"""`hintgate documents`, `collections`, `reindex` and `why`."""

from typing import Any

from hintgate.app.cli import terminal
from hintgate.app.cli.client import collection_path, connect, document_path
from hintgate.app.config.settings import Settings


async def list_documents(settings: Settings, query: dict[str, Any], as_json: bool) -> bool:
    async with connect(settings) as client:
        items = [item async for item in client.items("/documents", **query)]
    if as_json:
        terminal.print_json({"items": items})
        return True
    notes = ({**x, "note": x["error"] or " ".join(x["warnings"][:1])} for x in items)
    terminal.print_table(list(notes), "id", "status", "chunks", "title", "note")
    return True


async def show_document(settings: Settings, id_: str, collection: str, as_json: bool) -> bool:
    async with connect(settings) as client:
        document = await client.call("GET", document_path(id_), collection=collection)
    if as_json:
        terminal.print_json(document)
        return True
    for message in filter(None, [document["error"], *document["warnings"]]):
        terminal.warn(message)
    terminal.out.print(terminal.text(document["text"] or ""), soft_wrap=True)
    return True


async def delete_documents(settings: Settings, ids: list[str], collection: str) -> bool:
    async with connect(settings) as client:
        for id_ in dict.fromkeys(ids):
            await client.call("DELETE", document_path(id_), collection=collection)
            terminal.out.print(terminal.text(f"Deleted {id_}."), soft_wrap=True)
    return True


async def erase_documents(settings: Settings, ids: list[str], collection: str) -> bool:
    all_known = True
    async with connect(settings) as client:
        for id_ in dict.fromkeys(ids):
            wanted = {"document_id": id_, "collection": collection}
            done = await client.call("POST", "/erasures", wanted)
            if done["known"]:
                said = f"Erased {id_}, and its text from {done['runs']} runs."
                terminal.out.print(terminal.text(said), soft_wrap=True)
            else:
                terminal.complain(f"Nothing in {collection} is known as {id_}. Check the id.")
                all_known = False
    return all_known


async def list_collections(settings: Settings, as_json: bool) -> bool:
    async with connect(settings) as client:
        listed = await client.call("GET", "/collections")
    if as_json:
        terminal.print_json(listed)
    else:
        terminal.print_table(
            listed["items"], "name", "documents", "chunks", "indexing", "failed", "embedder"
        )
    return True


async def delete_collection(settings: Settings, name: str) -> bool:
    async with connect(settings) as client:
        await client.call("DELETE", collection_path(name))
    terminal.out.print(terminal.text(f"Deleted the collection {name}."))
    return True


async def reindex(settings: Settings, name: str, embedder: str | None, as_json: bool) -> bool:
    async with connect(settings) as client:
        state = await client.call(
            "POST", f"{collection_path(name)}/reindex", {"embedder": embedder}
        )
        with terminal.progress() as progress:
            while state["rebuilding_with"]:
                state = await client.call("GET", collection_path(name), wait=1)
                progress("Reindexing", state["documents"] - state["indexing"], state["documents"])
    if as_json:
        terminal.print_json(state)
    else:
        done = f"Collection {name}: {state['chunks']} chunks indexed with {state['embedder']}."
        terminal.out.print(terminal.text(done), soft_wrap=True)
    return True


async def why(settings: Settings, request: dict[str, Any], as_json: bool) -> bool:
    async with connect(settings) as client:
        found = await client.call("POST", "/search/explain", request)
    if as_json:
        terminal.print_json(found)
        return True
    terminal.out.print(terminal.text(found["reason"], "bold"))
    if passage := found["passage"]:
        keyword, dense = (found[x] or "none" for x in ("keyword_rank", "dense_rank"))
        terminal.out.print(f"Rank by words: {keyword}. Rank by meaning: {dense}.")
        terminal.out.print(terminal.text(f"\n{passage['location']}\n{passage['text']}", "dim"))
    return True
