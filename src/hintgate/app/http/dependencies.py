"""What every route is handed."""

from typing import Annotated

from fastapi import Depends, Request

from hintgate.app.principal import LOCAL, Principal
from hintgate.app.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller() -> Principal:
    return LOCAL  # the server listens on loopback only


TheService = Annotated[Service, Depends(_service)]
Caller = Annotated[Principal, Depends(_caller)]
