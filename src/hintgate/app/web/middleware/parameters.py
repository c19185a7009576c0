"""Refuses a query parameter that its route does not take, where ignoring it could do harm."""

from fastapi import Request
from fastapi.routing import APIRoute

from hintgate.errors import InvalidInput


async def only_known_parameters(request: Request) -> None:
    """Checks writes: a misspelt `collection` would mean the default, and `groups` no limit."""
    if request.method == "GET":
        return
    route: APIRoute = request.scope["route"]
    known = [
        name
        for field in route.dependant.query_params
        for name in getattr(field.field_info.annotation, "model_fields", [field.alias])
    ]
    for name in (name for name in request.query_params if name not in known):
        raise InvalidInput(
            f"This route has no query parameter {name[:80]!r}.",
            f"It takes {', '.join(known)}." if known else "Its fields belong in the JSON body.",
        )
