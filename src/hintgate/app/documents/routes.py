from fastapi import APIRouter, Request

from hintgate.app.documents.schemas import Batch, BatchReport, DocumentStatus, StoredDocument
from hintgate.app.http.dependencies import Caller, TheService
from hintgate.app.http.problems import problems
from hintgate.corpus.documents import Document

router = APIRouter(prefix="/documents", tags=["documents"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post("", responses=problems(413))
async def ingest_documents(
    batch: Batch, service: TheService, caller: Caller, collection: str = "default"
) -> BatchReport:
    """Add or replace documents given as text. Returns once each is indexed or has failed."""
    documents = [Document(x.id, x.title, x.text, x.markup) for x in batch.documents]
    return BatchReport(documents=await service.documents.ingest(caller, collection, documents))


@router.put(
    "/{id:path}",
    status_code=202,
    responses=problems(413, 415),
    openapi_extra={"requestBody": {"required": True, "content": _BYTES}},
)
async def put_document(
    id: str, request: Request, service: TheService, caller: Caller, collection: str = "default"
) -> DocumentStatus:
    """Add or replace a file, creating the collection. The id's extension names the format."""
    return await service.documents.put(caller, collection, id, await request.body())


@router.get("/{id:path}", responses=problems(404))
async def get_document(
    id: str, service: TheService, caller: Caller, collection: str = "default"
) -> StoredDocument:
    """The status of the newest upload, and the text that searches see."""
    return await service.documents.get(caller, collection, id)


@router.delete("/{id:path}", status_code=204, responses=problems(404))
async def delete_document(
    id: str, service: TheService, caller: Caller, collection: str = "default"
) -> None:
    """Remove a document. No search finds it once this has returned."""
    await service.documents.delete(caller, collection, id)
