"""Builds the agent from the local models, the index and the chosen policy and scorer."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager
from functools import cache
from pathlib import Path

from opentelemetry.trace import Tracer

from hintgate.app.learning.promoted import Checkpoints
from hintgate.app.service import Engine
from hintgate.app.settings import Settings, revealed
from hintgate.app.wiring.backends import Stores
from hintgate.app.wiring.checkpoints import base_checkpoint
from hintgate.app.wiring.hosted import Hosted
from hintgate.corpus.search import Corpus
from hintgate.corpus.sources import Source
from hintgate.graph.critics.moves import Critic
from hintgate.graph.critics.rubric import Rubric
from hintgate.graph.local.policy import LocalPolicy
from hintgate.graph.scoring import Agent
from hintgate.infra.models.encoders import (
    MiniLMCrossEncoder,
    MiniLMEmbedder,
    MiniLMEntailer,
    MultilingualEmbedder,
    RobertaReader,
)
from hintgate.infra.models.generator import FlanT5Generator
from hintgate.infra.models.hub import ModelStore
from hintgate.infra.models.runtime import LocalModel, Runtime
from hintgate.infra.models.tuned import TunedModel
from hintgate.infra.qdrant_edge import EdgeIndex
from hintgate.infra.remote_scorer import RemoteScorer
from hintgate.reward.checkpoint import Checkpoint
from hintgate.reward.neural import Models
from hintgate.reward.prm import PRM
from hintgate.reward.switchable import SwitchablePRM
from hintgate.training.memo import (
    Memo,
    MemoCrossEncoder,
    MemoEmbedder,
    MemoEntailer,
    MemoGenerator,
    MemoReader,
)
from hintgate.training.rollouts import Parts
from hintgate.training.tuned_folder import Role

Announce = Callable[[str], None]


class _Models:
    def __init__(self, settings: Settings, announce: Announce) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        self._runtime = Runtime(ModelStore(settings.cache / "models", announce), settings.threads)
        self.embedder = MiniLMEmbedder(self._runtime)
        self.embedders = {
            "english": self.embedder,
            "multilingual": MultilingualEmbedder(self._runtime),
        }
        self.cross_encoder = MiniLMCrossEncoder(self._runtime)
        self.reader = RobertaReader(self._runtime)
        self.entailer = MiniLMEntailer(self._runtime)
        self.generator = FlanT5Generator(self._runtime)
        self.scoring = (self.cross_encoder, self.reader, self.generator)
        self.writer = self.tuned(settings.writer_model, "writer")
        self.rubric = self.tuned(settings.rubric_model, "rubric")

    def tuned(self, folder: Path | None, role: Role, sampling: bool = False) -> TunedModel | None:
        return TunedModel(self._runtime, folder, role, sampling) if folder else None

    def critics(self, settings: Settings, hosted: Hosted) -> list[Critic]:
        """The judge first, as only its calls can be refused by a run's budget."""
        judge = settings.step_judge_model
        critics: list[Critic] = [hosted.step_judge(judge)] if judge else []
        return [*critics, Rubric(self.rubric)] if self.rubric else critics

    @property
    def for_scoring(self) -> Models:
        return Models(self.cross_encoder, self.reader, self.entailer, self.generator)

    def needed(self, settings: Settings) -> tuple[list[LocalModel], list[LocalModel]]:
        """Those that a run needs, and those that only some do."""
        now: list[LocalModel] = [
            x for name, x in self.embedders.items() if name == settings.embedder
        ]
        now += filter(None, (self.writer, self.rubric))
        if settings.policy == "local":
            now.append(self.generator)
        if settings.scorer_url:
            return now, []
        if settings.policy == "local":  # a draft that only quotes has no use for the entailer
            return [*now, *self.scoring], [self.entailer]
        return [*now, *self.scoring, self.entailer], []

    def close(self) -> None:
        self._runtime.close()


@asynccontextmanager
async def open_engine(
    settings: Settings, index_folder: Path, announce: Announce
) -> AsyncIterator[Engine]:
    """The served agent. Models are loaded on first use."""
    base = cache(lambda: base_checkpoint(settings))
    async with AsyncExitStack() as stack:
        models = stack.enter_context(closing(_Models(settings, announce)))
        hosted, stores = Hosted(settings, stack), Stores(settings, stack)
        local = settings.policy == "local"
        policy = LocalPolicy(models.generator) if local else hosted.policy(stores.hints)
        scorer: RemoteScorer | SwitchablePRM
        if settings.scorer_url:
            scorer = await stack.enter_async_context(aclosing(remote_scorer(settings)))
        else:
            scorer = SwitchablePRM(_prm(base(), models))
        index = stores.index(index_folder)
        default = hosted.embedder(settings.embedder) or models.embedders[settings.embedder]
        corpus = Corpus(index, default, *models.embedders.values(), hosted=hosted.embedder)
        yield Engine(
            agent=Agent(
                corpus,
                policy,
                scorer,
                writer=models.writer,
                critics=models.critics(settings, hosted),
            ),
            writer=f"{policy.name} {models.writer.name}" if models.writer else policy.name,
            scoring=models.for_scoring,
            load_models=lambda: _load(*models.needed(settings)),
            embedders={choice: model.name for choice, model in models.embedders.items()},
            checkpoints=Checkpoints(base, scorer.adopt),
            batches=hosted.batches(),
            tracer=_tracer(settings, stack),
            backends=stores.backends(),
        )


def remote_scorer(settings: Settings) -> RemoteScorer:
    secret = revealed(settings.scorer_secret)
    return RemoteScorer(str(settings.scorer_url), secret, settings.scorer_timeout)


def missing_models(settings: Settings) -> list[str]:
    with closing(_Models(settings, lambda message: None)) as models:
        now, later = models.needed(settings)
        return list(dict.fromkeys(x.name for x in (*now, *later) if not x.fetched))


def fetch_models(settings: Settings, multilingual: bool, announce: Announce) -> list[str]:
    """Those of every policy. Each is loaded too, so that a damaged one shows now."""
    with closing(_Models(settings, announce)) as models:
        embedders = models.embedders.values() if multilingual else [models.embedder]
        _load(wanted := [*embedders, *models.scoring, models.entailer])
        return [model.name for model in wanted]


@contextmanager
def open_prm(settings: Settings, announce: Announce) -> Iterator[PRM]:
    """The scorer alone, with its models loaded."""
    with closing(_Models(settings, announce)) as models:
        prm = _prm(base_checkpoint(settings), models)
        _load((*models.scoring, models.entailer))
        yield prm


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
        _load((models.embedder, *models.scoring))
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
        models = stack.enter_context(closing(_Models(settings, announce)))
        trained = base_checkpoint(settings)
        yield Agent(
            parts.corpus,
            parts.policy,
            PRM(trained.heads, parts.models, trained.info),
            writer=models.tuned(sampled, "writer", sampling=True),
            critics=models.critics(settings, Hosted(settings, stack)),
        )


def s3_source(address: str) -> Source:
    from hintgate.infra.s3_source import S3Source  # boto3 is slow to import

    return S3Source(address)


def _tracer(settings: Settings, stack: AsyncExitStack) -> Tracer | None:
    collector = revealed(settings.otlp_endpoint) or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    if not collector:
        return None
    from hintgate.infra.otlp import exporting

    return stack.enter_context(exporting(collector))


def _prm(trained: Checkpoint, models: _Models) -> PRM:
    return PRM(trained.heads, models.for_scoring, trained.info, trained.seen)


def _load(now: Iterable[LocalModel], later: Iterable[LocalModel] = ()) -> None:
    """What is needed later is fetched all the same, so that no network is needed then."""
    for model in now:
        model.load()
    for model in later:
        model.fetch()
