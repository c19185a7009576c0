"""What a browser remembers about its user."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Response

from hintgate.app.auth.principal import named
from hintgate.app.web.console.context import LANGUAGE, NAME, CurrentPage
from hintgate.app.web.console.forms import Field
from hintgate.app.web.console.language import Language

router = APIRouter()


@router.post("/language")
async def set_language(language: Annotated[Language, Form()], context: CurrentPage) -> Response:
    context.set_cookie(response := context.redirect_back(), LANGUAGE, language)
    return response


@router.post("/name")
async def set_name(context: CurrentPage, name: Field = "") -> Response:
    context.set_cookie(response := context.redirect_back(), NAME, quote(named(name).name, safe=""))
    return response
