"""The agent as training uses it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path

from hintgate.app.settings import Settings
from hintgate.app.wiring.checkpoints import base_checkpoint
from hintgate.app.wiring.hosted import Hosted
from hintgate.app.wiring.models import Announce, LocalModels, load
from hintgate.corpus.search import Corpus
from hintgate.graph.agent import Agent
from hintgate.graph.local.policy import LocalPolicy
from hintgate.infra.qdrant_edge import EdgeIndex
from hintgate.reward.neural import Models
from hintgate.reward.prm import PRM
from hintgate.training.memo import (
    Memo,
    MemoCrossEncoder,
    MemoEmbedder,
    MemoEntailer,
    MemoGenerator,
    MemoReader,
)
from hintgate.training.rollouts import Parts


@contextmanager
def open_training_parts(
    settings: Settings, index_folder: Path, memo_file: Path, announce: Announce
) -> Iterator[Parts]:
    """The same models, remembering what they compute."""
    with (
        closing(Memo(memo_file)) as memo,
        closing(EdgeIndex(index_folder)) as index,
        closing(LocalModels(settings, announce)) as models,
    ):
        load((models.embedder, *models.scoring))
        generator = MemoGenerator(models.generator.name, models.generator, memo)
        yield Parts(
            corpus=Corpus(index, MemoEmbedder(models.embedder.name, models.embedder, memo)),
            policy=LocalPolicy(generator),
            models=Models(
                MemoCrossEncoder(models.cross_encoder.name, models.cross_encoder, memo),
                MemoReader(models.reader.name, models.reader, memo),
                MemoEntailer(models.entailer.name, models.entailer, memo),
                generator,
            ),
        )


@asynccontextmanager
async def open_trainee(
    settings: Settings, parts: Parts, sampled: Path | None, announce: Announce
) -> AsyncIterator[Agent]:
    """The local agent with the configured critics, and with a tuned writer that samples."""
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
