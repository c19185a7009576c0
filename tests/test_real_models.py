"""The shipped checkpoint on the real models. The first run downloads them."""

import json
import re
from importlib.metadata import distributions
from pathlib import Path

import pytest

from hintgate.app.settings import Settings
from hintgate.app.wiring import open_engine
from hintgate.errors import ModelUnavailable
from tests.processes import REAL, cli, server

DOCUMENTS = {
    "garden.md": "# Garden\n\nThe greenhouse is watered at 6 am. Tomatoes are picked in August.",
    "boats.txt": "The ferry Marigold was built by Hollis Yard. It carries 140 passengers.",
    "yards.jsonl": (
        '{"id": "hollis", "title": "Hollis Yard", "text": "Hollis Yard is a shipbuilder that was '
        'founded in Falmouth in 1921."}\n{"id": "crane", "title": "Crane Works", "text": "Crane '
        'Works is a shipbuilder that was founded in Hull in 1890."}'
    ),
}


@pytest.fixture(autouse=True)
def models(home):
    with open_engine(Settings(), home / "index", print) as engine:
        try:
            engine.load_models()
        except ModelUnavailable as error:
            pytest.skip(f"needs the model hub: {error.cause}")


def test_from_ingest_to_answer():
    for name, text in DOCUMENTS.items():
        Path(name).write_text(text)
    cli("ingest", *DOCUMENTS, program=REAL)
    run = json.loads(cli("ask", "When are tomatoes picked?", "--json", program=REAL).stdout)
    assert (run["status"], run["short_answer"]) == ("answered", "August")
    assert run["citations"][0]["quote"] in DOCUMENTS["garden.md"]

    with server(REAL) as api:

        def ask(question):
            return api.post("/ask", json={"question": question, "wait": 100}).json()

        assert ask("Who painted the Mona Lisa?")["status"] == "abstained"
        assert ask("How many cars does the ferry Marigold carry?")["status"] != "answered"
        run = ask("In which town was the builder of the ferry Marigold founded?")
        if run["status"] == "pending_review":
            decision = f"/reviews/{run['review_id']}/decision"
            run = api.post(decision, json={"action": "approve"}).json()
    assert run["short_answer"] == "Falmouth"
    assert {citation["document_id"] for citation in run["citations"]} == {"hollis", "boats.txt"}


def test_the_demo_shows_each_kind_of_outcome():
    shown = cli("demo", "--no-serve", program=REAL).stdout
    outcomes = re.findall(r"─ (answered|abstained|pending review)", shown)
    assert outcomes == ["answered", "answered", "abstained", "pending review"]
    direct, hinted = shown.split("─ answered")[:2]
    assert "hint_search" not in direct
    assert "hint_search" in hinted


def test_torch_is_not_installed():
    assert "torch" not in {package.name for package in distributions()}
