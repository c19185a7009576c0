"""The agent as training uses it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path

from hintgate.app.bootstrap.checkpoints import base_checkpoint
from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.models import Announce, LocalModels, load
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.runs.spending import DailyLedger
from hintgate.corpus.search import Corpus
from hintgate.graph.agent import Agent
from hintgate.graph.policies.local.policy import LocalPolicy
from hintgate.infra.models.verifier import PROMPT
from hintgate.infra.qdrant.edge import EdgeIndex
from hintgate.reward.checkpoint import Checkpoint
from hintgate.reward.neural import ByScript, Models
from hintgate.reward.prm import PRM
from hintgate.training.data.memo import (
    Memo,
    MemoCrossEncoder,
    MemoEmbedder,
    MemoEntailer,
    MemoGenerator,
    MemoReader,
)
from hintgate.training.evaluation.marker import Marker
from hintgate.training.prm.prose.drafts import DraftCollector
from hintgate.training.prm.rollouts import Parts


@contextmanager
def open_training_parts(
    settings: Settings, index_folder: Path, memo_file: Path, announce: Announce
) -> Iterator[Parts]:
    """Yield the service's local models, with their results cached on disk."""
    with (
        closing(Memo(memo_file)) as memo,
        closing(EdgeIndex(index_folder)) as index,
        closing(LocalModels(settings, announce)) as models,
    ):
        load((models.embedder, models.cross_encoder), models.scoring)
        generator = MemoGenerator(models.generator.name, models.generator, memo)
        english, multilingual = (
            MemoCrossEncoder(model.name, model, memo)
            for model in (models.cross_encoder, models.multilingual_cross_encoder)
        )
        reranker, verifier = ByScript(english, multilingual), models.verifier
        embedders = (MemoEmbedder(model.name, model, memo) for model in models.embedders.values())
        yield Parts(
            corpus=Corpus(index, *embedders),
            policy=LocalPolicy(generator, reranker, MemoGenerator(verifier.name, verifier, memo)),
            models=Models(
                reranker,
                MemoReader(models.reader.name, models.reader, memo),
                MemoEntailer(models.entailer.name, models.entailer, memo),
                generator,
                MemoCrossEncoder(verifier.name, verifier, memo, PROMPT.version),
            ),
        )


@asynccontextmanager
async def open_trainee(
    settings: Settings, parts: Parts, sampled: Path | None, announce: Announce
) -> AsyncIterator[Agent]:
    """Yield the local agent with the configured critics, and a tuned writer that samples."""
    async with AsyncExitStack() as stack:
        models = stack.enter_context(closing(LocalModels(settings, announce)))
        trained = base_checkpoint(settings)
        yield Agent(
            parts.corpus,
            parts.policy,
            PRM(trained.heads, parts.models, trained.info),
            writer=models.tuned(sampled, "writer", sampling=True),
            critics=models.critics(Hosted(settings, stack)),
        )


@asynccontextmanager
async def open_draft_collector(
    settings: Settings, parts: Parts, base: Checkpoint, memo_file: Path, marker: str
) -> AsyncIterator[DraftCollector]:
    """Yield a gatherer around the hosted agent, with a scorer that never skips the judge."""
    async with AsyncExitStack() as stack:
        hosted = Hosted(settings, stack)
        policy = hosted.policy(Stores(settings, stack).hints)
        database = stack.enter_context(closing(Database(settings.database)))
        thresholds = base.thresholds.model_copy(update={"prose_sure": 1.0})
        info = base.info.model_copy(update={"thresholds": thresholds})
        scorer = PRM(base.heads, parts.models, info)
        agent = Agent(parts.corpus, policy, scorer, DailyLedger(database, settings.daily_cost_usd))
        memo = stack.enter_context(closing(Memo(memo_file)))
        yield DraftCollector(agent, policy, Marker(hosted.caller(marker)), memo)
