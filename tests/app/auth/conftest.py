import httpx
import pytest


@pytest.fixture
def as_key(api):
    """Returns a client with a new key. The first turns access control on; `api` stays an admin."""

    async def client(name, role="asker", **more):
        if "Authorization" not in api.headers:
            root = await api.post("/keys", json={"name": "root", "role": "admin"})
            api.headers["Authorization"] = f"Bearer {root.json()['key']}"
        made = (await api.post("/keys", json={"name": name, "role": role, **more})).json()
        headers = {"Authorization": f"Bearer {made['key']}"}
        client = httpx.AsyncClient(transport=api._transport, base_url=api.base_url, headers=headers)
        client.made = made
        return client

    return client


@pytest.fixture
def stranger(api):
    return httpx.AsyncClient(transport=api._transport, base_url=api.base_url)
