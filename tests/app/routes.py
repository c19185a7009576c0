"""Every route of the API, read off its OpenAPI document."""

from dataclasses import dataclass

from hintgate.app.web.console.site import router as console


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    described: dict


async def operations(api):
    paths = (await api.get("/openapi.json")).json()["paths"]
    return [
        Operation(described["operationId"], method.upper(), path, described)
        for path, methods in paths.items()
        for method, described in methods.items()
    ]


def console_routes():
    """They are left out of that document, so they get one of their own."""
    from fastapi import FastAPI

    (app := FastAPI()).include_router(console())
    return [
        (method.upper(), path)
        for path, methods in app.openapi()["paths"].items()
        for method in methods
    ]
