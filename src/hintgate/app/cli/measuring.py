"""What `eval`, `calibrate` and `export` share: labelled questions through the served graph."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import Path

from hintgate.app.cli import terminal
from hintgate.app.database import Database
from hintgate.app.documents import records
from hintgate.app.gate.service import Gatekeeper
from hintgate.app.home import Home
from hintgate.app.learning.promoted import Promoted
from hintgate.app.service import open_service
from hintgate.app.settings import Settings
from hintgate.app.spending.ledger import DailyLedger
from hintgate.app.wiring.engine import open_engine
from hintgate.corpus.documents import digest
from hintgate.errors import InvalidInput
from hintgate.graph.agent import Agent
from hintgate.graph.state import State
from hintgate.reward.neural import Models
from hintgate.training.datasets import read_corpus
from hintgate.training.evaluation import Evaluation
from hintgate.training.examples import Example
from hintgate.training.results import Result, ResultFile
from hintgate.training.saved_rounds import code_fingerprint
from hintgate.training.workspace import Workspace


@dataclass(frozen=True)
class Bench:
    agent: Agent
    gatekeeper: Gatekeeper
    template: State
    setup: str
    """Stands for everything that affects a result."""
    folder: Path
    database: Database
    scoring: Models

    def rows_for(self, questions: Path) -> Path:
        return self.folder / f"{digest(str(questions.resolve()))[:8]}-{self.setup}.jsonl"

    async def run(
        self, examples: Sequence[Example], rows: Path, fresh: bool, jobs: int
    ) -> list[Result]:
        file = ResultFile(rows, self.setup, fresh)
        if file.results:
            terminal.note(f"Resuming: {rows} has {len(file.results)} results already.")
        with terminal.progress() as report:
            return await Evaluation(self.agent, self.template).run(examples, file, jobs, report)


@asynccontextmanager
async def open_bench(
    settings: Settings, source: str | Path, strategy: str | None, evidence_only: bool = False
) -> AsyncIterator[Bench]:
    """`source` is a collection's name, or the path of documents to index apart from those."""
    if settings.server_url and not isinstance(source, Path):
        raise InvalidInput(
            "This command reads the stores itself, and cannot go through HINTGATE_SERVER_URL.",
            "Unset that, and give it the server's own settings.",
        )
    documents = read_corpus(source, settings.encodings) if isinstance(source, Path) else None
    home = Home(settings.home).workspace() if documents else Home(settings.home)
    async with AsyncExitStack() as stack:
        if documents or not settings.replicable:
            stack.enter_context(home.hold())
        indexed = settings.model_copy(update={"qdrant_url": None}) if documents else settings
        engine = await stack.enter_async_context(open_engine(indexed, home.index, terminal.note))
        if documents:
            database = stack.enter_context(closing(Database(home.database)))
            own = stack.enter_context(closing(Database(settings.database)))
            with terminal.progress() as report:
                workspace = Workspace(engine.agent.corpus, home.index)
                collection = contents = workspace.collection("the corpus", documents, report)
            engine.load_models()
        else:
            service = await stack.enter_async_context(open_service(settings, engine))
            database = own = service.database
            collection = str(source)
            contents = await database.read(lambda x: records.fingerprint(x, collection))
            await service.warm_up()
        agent = replace(engine.agent, ledger=DailyLedger(own, settings.daily_cost_usd))
        promoted = Promoted(own, engine.checkpoints)
        gatekeeper = Gatekeeper(database, agent, engine.policy_name, promoted, settings)
        template = await gatekeeper.first_state("", collection, strategy and str(strategy))
        template = template.model_copy(update={"evidence_only": evidence_only})
        undated = template.model_dump_json(exclude={"scope"})  # so that it resumes past midnight
        setup = digest(code_fingerprint(), engine.policy_name, contents, undated)[:12]
        folder = Home(settings.home).evals
        yield Bench(agent, gatekeeper, template, setup, folder, own, engine.scoring)
