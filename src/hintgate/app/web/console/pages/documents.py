"""A collection's documents, and one document's text."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter, File, Form, Query, Response, UploadFile

from hintgate.app.auth.principal import Role
from hintgate.app.documents.collections import Collections
from hintgate.app.documents.schemas import DocumentPage, PutOptions, Selection, Status
from hintgate.app.documents.service import Documents
from hintgate.app.reviews.flags import Flags
from hintgate.app.web.console.context import CurrentPage, PageContext
from hintgate.app.web.console.forms import Field
from hintgate.app.web.dependencies import Inject
from hintgate.corpus.documents import check_id
from hintgate.corpus.readers.files import format_of, is_readable
from hintgate.errors import InvalidInput

router = APIRouter()


@router.get("/documents")
async def documents_page(
    collections: Inject[Collections],
    documents: Inject[Documents],
    flags: Inject[Flags],
    context: CurrentPage,
    collection: str = "",
    prefix: str = "",
    status: Status | Literal[""] = "",
    cursor: str = "",
) -> Response:
    names = await collections.names(context.caller)
    collection = collection or next(iter(names), "default")
    search = Selection(collection=collection, prefix=prefix, status=status or None, cursor=cursor)
    page = DocumentPage(items=[], next_cursor=None)
    if names:
        page = await documents.page(context.caller, search)
    flagged = await _flagged(flags, context, collection)
    return context.render("documents", search=search, page=page, collections=names, flagged=flagged)


@router.post("/documents")
async def upload(
    collection: Field,
    files: Annotated[list[UploadFile], File(default_factory=list)],
    documents: Inject[Documents],
    context: CurrentPage,
    groups: Field = "",
) -> Response:
    by_name = {file.filename: file for file in files if file.filename}
    if not by_name or len(by_name) < len(files):
        raise InvalidInput("No file was chosen, or two have one name.", "Choose the files again.")
    for name in by_name:  # so that none is stored if one is refused
        format_of(check_id(name))
    options = PutOptions(
        collection=collection, groups=[*filter(str.strip, re.split("[,、，]", groups))]
    )
    for name, file in by_name.items():
        await documents.put_in_place(context.caller, name, await file.read(), options)
    return context.redirect("documents", collection=collection)


@router.post("/documents/delete")
async def delete(
    collection: Field, id: Field, documents: Inject[Documents], context: CurrentPage
) -> Response:
    await documents.delete(context.caller, collection, id)
    return context.redirect_back()


@router.post("/documents/flag")
async def flag(
    collection: Field,
    id: Field,
    on: Annotated[bool, Form()],
    flags: Inject[Flags],
    context: CurrentPage,
    version: Field = "",
) -> Response:
    await flags.set(context.caller, collection, id, on, version)
    return context.redirect_back()


@router.get("/source")
async def source(
    collection: str,
    id: str,
    documents: Inject[Documents],
    flags: Inject[Flags],
    context: CurrentPage,
    start: Annotated[int, Query(ge=0)] = 0,
    page: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Shows a document. The cited passage is in the link's fragment, out of any access log."""
    document = await documents.get(context.caller, collection, id)
    flagged = await _flagged(flags, context, collection)
    # A browser counts in UTF-16 units, and reads a line's end as one character.
    before = (document.text or "")[:start].replace("\r\n", "\n").encode("utf-16-le")
    is_pdf = is_readable(id) and format_of(id) == "pdf" and document.status == "ready"
    place = {"start": len(before) // 2, "page": page if is_pdf else 0}
    return context.render("source", document=document, flagged=flagged, **place)


@router.get("/source/page")
async def source_page(
    collection: str,
    id: str,
    page: Annotated[int, Query(ge=1)],
    documents: Inject[Documents],
    context: CurrentPage,
) -> Response:
    picture = await documents.picture(context.caller, collection, id, page)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


async def _flagged(flags: Flags, context: PageContext, collection: str) -> set[str]:
    if context.caller.role < Role.REVIEWER:
        return set()
    return {flag.document_id for flag in await flags.all(context.caller, collection)}
