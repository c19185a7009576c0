from typing import Annotated

from fastapi import APIRouter, Query

from hintgate.app.documents.collections import Collections
from hintgate.app.documents.schemas import Collection, CollectionList, EmbedderChoice
from hintgate.app.web.dependencies import Admin, Asker, Inject
from hintgate.app.web.problems import problems

router = APIRouter(prefix="/collections", tags=["collections"])


@router.get("")
async def list_collections(collections: Inject[Collections], caller: Asker) -> CollectionList:
    return CollectionList(items=await collections.all(caller))


@router.get("/{name}", responses=problems(404, 503))
async def get_collection(
    name: str,
    collections: Inject[Collections],
    caller: Asker,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for indexing")] = 0,
) -> Collection:
    return await collections.get(caller, name, wait)


@router.put("/{name}", responses=problems(409, 503))
async def create_collection(
    name: str, collections: Inject[Collections], caller: Admin, choice: EmbedderChoice | None = None
) -> Collection:
    """Needed only to choose the embedder: a first upload creates its collection."""
    return await collections.create(caller, name, choice.embedder if choice else None)


@router.post("/{name}/reindex", status_code=202, responses=problems(404, 503))
async def reindex_collection(
    name: str, collections: Inject[Collections], caller: Admin, choice: EmbedderChoice | None = None
) -> Collection:
    """Build a new index from the stored documents. The old one serves until that is done."""
    return await collections.reindex(caller, name, choice.embedder if choice else None)


@router.post("/{name}/reread", status_code=202, responses=problems(404))
async def reread_collection(
    name: str, collections: Inject[Collections], caller: Admin
) -> Collection:
    """Read again the stored files that an earlier version has read. They serve in the meantime."""
    return await collections.reread(caller, name)


@router.delete("/{name}", status_code=204, responses=problems(404))
async def delete_collection(name: str, collections: Inject[Collections], caller: Admin) -> None:
    """Remove it with all its documents."""
    await collections.delete(caller, name)
