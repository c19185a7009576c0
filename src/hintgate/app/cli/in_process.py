"""The served graph in this process, for work that the HTTP API does not offer."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hintgate.app.auth.principal import LOCAL
from hintgate.app.bootstrap import engine as wiring
from hintgate.app.bootstrap.index_choice import choose_index, index_home
from hintgate.app.bootstrap.services import open_services
from hintgate.app.calibration.evaluation.evaluator import Evaluator
from hintgate.app.calibration.evaluation.schemas import Conditions, Setup
from hintgate.app.calibration.evaluation.service import Evaluations
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.spending import DailyLedger
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.errors import InvalidInput
from hintgate.graph.agent import Agent
from hintgate.graph.state import State, Strategy
from hintgate.reward.neural import Models
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import Example
from hintgate.training.data.generation.questions import QuestionBatch, Written
from hintgate.training.data.generation.writer import QuestionWriter
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation.results import Result
from hintgate.training.evaluation.runner import Evaluation


@dataclass(frozen=True)
class LocalCollection:
    agent: Agent
    template: State
    database: Database
    scoring: Models


@asynccontextmanager
async def open_local_collection(
    settings: Settings, collection: str, strategy: Strategy | None
) -> AsyncIterator[LocalCollection]:
    """One of the home's collections. No server may be holding the home."""
    if settings.server_url:
        raise InvalidInput(
            "This command reads the stores itself, and cannot go through HINTGATE_SERVER_URL.",
            "Unset that, and give it the server's own settings.",
        )
    home, settings = Home(settings.home), settings.with_index(choose_index(settings).kind)
    async with AsyncExitStack() as stack:
        if not settings.replicable:
            stack.enter_context(home.hold())
        enter = stack.enter_async_context
        engine = await enter(
            wiring.open_engine(settings, index_home(settings).index, terminal.note)
        )
        services = await enter(open_services(settings, engine, briefly=True))
        conditions = Conditions(strategy=strategy)
        evaluation, _ = await services[Evaluations].prepare(LOCAL, collection, conditions)
        database = services[Database]
        yield LocalCollection(evaluation.agent, evaluation.template, database, engine.scoring)


@dataclass(frozen=True)
class IndexedCorpus:
    evaluator: Evaluator
    evaluation: Evaluation
    setup: Setup
    documents: Mapping[str, Document]

    async def result(self, example: Example) -> Result:
        return await self.evaluation.result(example, self.setup.id)

    async def generate(self, batch: QuestionBatch) -> Written:
        return await self._writer.write(batch)

    @cached_property
    def _writer(self) -> QuestionWriter:
        sized = {doc.id: (len(chunk(doc)), doc.attributes) for doc in self.documents.values()}
        return self.evaluator.writer(self.evaluation.template.collection, sized)


@asynccontextmanager
async def open_corpus(
    settings: Settings, path: Path, conditions: Conditions
) -> AsyncIterator[IndexedCorpus]:
    """Index the documents apart from the collections, so that it works beside any server."""
    documents = read_corpus(path, settings.encodings)
    home = Home(settings.home).workspace()
    async with AsyncExitStack() as stack:
        stack.enter_context(home.hold())
        opening = wiring.open_engine(settings.with_index("embedded"), home.index, terminal.note)
        engine = await stack.enter_async_context(opening)
        corpus_db = stack.enter_context(closing(Database(home.database)))
        service_db = stack.enter_context(closing(Database(settings.database)))
        with terminal.progress() as report:
            workspace = Workspace(engine.agent.corpus, home.index)
            collection = workspace.collection("the corpus", documents, report)
        engine.load_models()
        agent = replace(engine.agent, ledger=DailyLedger(service_db, settings.daily_cost_usd))
        promoted = PromotedCheckpoint(service_db, engine.checkpoints)
        gatekeeper = Gatekeeper(corpus_db, agent, engine.policy_name, promoted, settings)
        evaluator = Evaluator(agent, gatekeeper, engine.policy_name, engine.hosted, settings)
        evaluation, setup = await evaluator.prepare(collection, collection, conditions)
        yield IndexedCorpus(evaluator, evaluation, setup, documents)
