"""Chooses the adapters. Nothing else imports `infra`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hintgate.app.service import Engine
from hintgate.app.settings import Settings
from hintgate.corpus.search import Corpus
from hintgate.graph.local.policy import LocalPolicy
from hintgate.graph.nodes import Agent
from hintgate.graph.routing import Gates
from hintgate.infra.models.encoders import MiniLMCrossEncoder, MiniLMEmbedder, RobertaReader
from hintgate.infra.models.generator import FlanT5Generator
from hintgate.infra.models.hub import ModelStore
from hintgate.infra.models.runtime import Runtime
from hintgate.infra.qdrant_edge import EdgeIndex
from hintgate.reward import checkpoint
from hintgate.reward.prm import PRM
from hintgate.training.memo import Memo, MemoCrossEncoder, MemoEmbedder, MemoGenerator, MemoReader
from hintgate.training.rollouts import Parts

Announce = Callable[[str], None]


class _Models:
    def __init__(self, settings: Settings, announce: Announce) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        self._runtime = Runtime(ModelStore(settings.cache / "models", announce), settings.threads)
        self.embedder = MiniLMEmbedder(self._runtime)
        self.cross_encoder = MiniLMCrossEncoder(self._runtime)
        self.reader = RobertaReader(self._runtime)
        self.generator = FlanT5Generator(self._runtime)

    def load(self) -> None:
        for model in (self.embedder, self.cross_encoder, self.reader, self.generator):
            model.load()

    def close(self) -> None:
        self._runtime.close()


@contextmanager
def open_engine(settings: Settings, index_folder: Path, announce: Announce) -> Iterator[Engine]:
    """The served agent. Models are loaded on first use."""
    trained = checkpoint.load(settings.checkpoint or checkpoint.SHIPPED)
    thresholds = trained.manifest.thresholds
    if (release := settings.release_threshold) is not None:
        junk = min(thresholds.junk, release)
        thresholds = thresholds.model_copy(update={"release": release, "junk": junk})
    with closing(EdgeIndex(index_folder)) as index, closing(_Models(settings, announce)) as models:
        agent = Agent(
            corpus=Corpus(index, models.embedder),
            policy=LocalPolicy(models.generator),
            scorer=PRM(trained.heads, models.cross_encoder, models.reader),
            gates=Gates(thresholds, settings.sufficiency_threshold),
        )
        yield Engine(agent, trained.version, models.load)


@contextmanager
def open_training_parts(
    settings: Settings, index_folder: Path, memo_file: Path, announce: Announce
) -> Iterator[Parts]:
    """The same models, remembering what they compute."""
    with (
        closing(Memo(memo_file)) as memo,
        closing(EdgeIndex(index_folder)) as index,
        closing(_Models(settings, announce)) as models,
    ):
        models.load()
        yield Parts(
            corpus=Corpus(index, MemoEmbedder(models.embedder.name, models.embedder, memo)),
            policy=LocalPolicy(MemoGenerator(models.generator.name, models.generator, memo)),
            cross_encoder=MemoCrossEncoder(models.cross_encoder.name, models.cross_encoder, memo),
            reader=MemoReader(models.reader.name, models.reader, memo),
        )
