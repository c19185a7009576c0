"""What an earlier version stored opens whole: a home as a kill left it, and a backup."""

import json
import tarfile
from pathlib import Path

import httpx
import pytest

from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.signatures import Wording
from hintgate.app.maintenance import backups
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.web.application import create_api
from hintgate.corpus.attributes import Scope
from hintgate.graph.agent import Agent
from hintgate.graph.build import build_graph
from hintgate.graph.state import Gates, State
from hintgate.graph.thread import run_once
from hintgate.reward.checkpoint import SHIPPED, load
from hintgate.reward.prm import PRM
from hintgate.reward.scorer import GroundingRequest
from tests.app.reviewing import ask, decide
from tests.standins import DOCUMENTS, QUESTION, ScriptedGenerator, local_policy, overlap_models

SAMPLES = sorted(Path(__file__).parent.glob("[0-9]*"))
CHANGING = {"updated_at", "indexing", "overdue", "deadline", "tag"}


def within(old, new):
    """A later version may add fields."""
    if isinstance(old, dict):
        return {key: within(old[key], new[key]) if key not in CHANGING else old[key] for key in old}
    if isinstance(old, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


async def assert_goes_on(api, services, expected):
    """It says what the sample said, and its runs, reviews and saved answers still work."""
    for path, said in expected["said"].items():
        assert within(said, (await api.get(path)).json()) == said, path
    await services[BackgroundWork].get_ready()
    running, pending = [
        (await api.get(f"/ask/{expected['runs'][status]}?wait=60")).json()
        for status in ("running", "pending")
    ]
    assert running["status"] == "answered"
    assert (await decide(api, pending, action="approve")).json()["short_answer"] == "27 days"
    assert (await ask(api, "Who heads Kestrel? doubtful"))["answer"] == "Marisol Quennell."
    asked = [str(await ask(api, "Pay day is when?", groups=groups)) for groups in (["hr"], [])]
    assert ["25th" in reply for reply in asked] == [True, False]


def test_the_present_format_has_a_sample():
    assert str(backups.FORMAT) in [sample.name for sample in SAMPLES]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
@pytest.mark.parametrize("kind", ["home", "backup"])
async def test_it_opens_whole(sample, kind, home, engine):
    if kind == "home":
        with tarfile.open(sample / "home.tar.xz") as archive:
            archive.extractall(home.parent, filter="data")
    else:
        backups.restore(Home(home), sample / "backup.zip", force=False)
    expected = json.loads((sample / "expected.json").read_text())
    async with open_services(Settings(reuse_days=36_500), engine) as services:
        api = httpx.AsyncClient(
            transport=httpx.ASGITransport(create_api(services)),
            base_url="http://127.0.0.1",
            headers={"Authorization": f"Bearer {expected['key']}"},
        )
        await assert_goes_on(api, services, expected)


def test_the_keys_that_are_stored_do_not_change():
    """Reused answers and promotions are found by them, so a change needs a migration."""
    wording = Wording.of("default", "Who's heading the Kestrel teams?", Scope(current=True))
    assert wording.signature == "6b13aedb3543d26949340e9681c0feaf"
    assert load(SHIPPED).version == "e5bdfd5b2fdd"  # a new one needs a step in the changelog


async def test_a_certificates_key_does_not_change(engine):
    async with open_services(Settings(), engine) as services:
        start = await services[Gatekeeper].first_state("", "default")
    assert start.gates.setup == "3284fe48a1a4c1c3735f82e53592aba6"


async def test_a_checkpoint_of_format_1_keeps_its_version_and_searches(corpus):
    own, shipped = load(SAMPLES[0] / "checkpoint"), load(SHIPPED)
    assert own.version == "223ec3b84d16"
    assert len(own.heads["search"].nodes) != len(shipped.heads["search"].nodes)
    assert own.thresholds.release == shipped.thresholds.release
    corpus.add("c", DOCUMENTS)
    scorer = PRM(own.heads, overlap_models(), own.info)
    graph = build_graph(Agent(corpus, local_policy(ScriptedGenerator()), scorer))
    start = State(question=QUESTION, collection="c", gates=Gates(**dict(own.info)))
    assert (await run_once(graph, start)).state.best.draft.citations[0].document_id == "leave"
    asked = GroundingRequest(answer="27 days", context=DOCUMENTS[0].text, question=QUESTION)
    assert (await scorer.ground(asked)).sentences[0].text == "27 days"
