"""Opens the console of an installed Hintgate after its demo. `.ci/wheel` runs this."""

import asyncio
import re

from httpx import ASGITransport, AsyncClient

from hintgate.app.cli.client import local_services
from hintgate.app.config.settings import Settings
from hintgate.app.web.application import create_api


async def main() -> None:
    async with local_services(Settings()) as services:
        transport = ASGITransport(create_api(services))
        api = AsyncClient(transport=transport, base_url="http://127.0.0.1", follow_redirects=True)
        review = (await api.get("/reviews")).json()["items"][0]
        for page in (f"reviews/{review['id']}", "dashboard"):
            html = (await api.get(f"/console/{page}")).raise_for_status().text
            assets = re.findall(r'"(/console/static/[^"]+)"', html)
            assert assets, page
            for asset in assets:
                (await api.get(asset)).raise_for_status()


asyncio.run(main())
