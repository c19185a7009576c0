import os
import shutil
from contextlib import AsyncExitStack
from dataclasses import replace

import httpx
import pytest

from hintgate.app.bootstrap.services import open_services
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.web.application import create_api
from hintgate.corpus.search import Corpus
from tests import standins
from tests.loopback import api_of
from tests.standins import DOCUMENTS, DOUBTFUL, QUESTION, Script


@pytest.fixture
def settings():
    """What differs from the defaults. A test or its module overrides this."""
    return {}


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    Database(file := tmp_path_factory.mktemp("database") / "migrated.sqlite").close()
    return file


@pytest.fixture
async def services(engine, settings, migrated_file):
    chosen = Settings(**settings)
    if not (chosen.database_url or chosen.database.exists()):
        shutil.copy(migrated_file, chosen.database)
    async with AsyncExitStack() as stack:
        engine = replace(engine, backends=Stores(chosen, stack).backends())
        yield await stack.enter_async_context(open_services(chosen, engine))


@pytest.fixture
async def api(services):
    transport = httpx.ASGITransport(api_of(services), raise_app_exceptions=False)
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as api:
        await api.post(
            "/documents",
            json={
                "documents": [
                    {"id": document.id, "title": document.title, "text": document.text}
                    for document in DOCUMENTS
                ]
            },
        )
        yield api


@pytest.fixture
async def pending(api, scorer):
    """A run that waits for a reviewer."""
    scorer.verdicts = Script(DOUBTFUL)
    response = await api.post("/ask", json={"question": QUESTION})
    assert (response.status_code, response.json()["status"]) == (202, "pending_review")
    return response.json()


@pytest.fixture
async def replica(in_postgresql, tmp_path, request):
    """Starts one, with a home and a scorer of its own. It uses pgvector, or else `qdrant`."""
    request.getfixturevalue("qdrant" if "qdrant" in request.fixturenames else "pgvector")
    async with AsyncExitStack() as stack:

        async def start(works=True, **changed):
            settings = Settings(**{"home": tmp_path / os.urandom(4).hex(), **changed})
            stores, scorer = Stores(settings, stack), standins.ScriptedScorer()
            corpus = Corpus(stores.index(settings.home / "index"), standins.WordEmbedder())
            engine = standins.engine_of(corpus, standins.ScriptedGenerator(), scorer)
            checkpoints = replace(engine.checkpoints, adopt=(adopted := []).append)
            engine = replace(engine, backends=stores.backends(), checkpoints=checkpoints)
            services = await stack.enter_async_context(open_services(settings, engine, works))
            transport = httpx.ASGITransport(create_api(services))
            api = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
            api.services, api.scorer, api.adopted = services, scorer, adopted
            return api

        yield start
