"""The local models that the settings call for."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.config.settings import Settings
from hintgate.graph.critics.moves import Critic
from hintgate.graph.critics.rubric import Rubric
from hintgate.graph.policies.local.policy import LocalPolicy
from hintgate.infra.models.encoders import (
    MiniLMCrossEncoder,
    MiniLMEmbedder,
    MiniLMEntailer,
    MultilingualCrossEncoder,
    MultilingualEmbedder,
    RobertaReader,
)
from hintgate.infra.models.generator import FlanT5Generator
from hintgate.infra.models.hub import ModelStore
from hintgate.infra.models.runtime import LocalModel, Runtime
from hintgate.infra.models.tuned import TunedModel
from hintgate.infra.models.verifier import FlanT5Verifier
from hintgate.reward.checkpoint import Checkpoint
from hintgate.reward.neural import ByScript, Models
from hintgate.reward.prm import PRM
from hintgate.training.tuning.tuned_folder import Role

Announce = Callable[[str], None]


class LocalModels:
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
        self.verifier = FlanT5Verifier(self._runtime)
        self.multilingual_cross_encoder = MultilingualCrossEncoder(self._runtime)
        self.reranker = ByScript(self.cross_encoder, self.multilingual_cross_encoder)
        self.scoring = (self.cross_encoder, self.reader, self.generator, self.verifier)
        self._settings = settings

    @cached_property
    def writer(self) -> TunedModel | None:
        return self.tuned(self._settings.writer_model, "writer")

    @cached_property
    def rubric(self) -> TunedModel | None:
        return self.tuned(self._settings.rubric_model, "rubric")

    def tuned(self, folder: Path | None, role: Role, sampling: bool = False) -> TunedModel | None:
        return TunedModel(self._runtime, folder, role, sampling) if folder else None

    def critics(self, hosted: Hosted) -> list[Critic]:
        """The judge first, as only its calls can be refused by a run's budget."""
        judge = self._settings.step_judge_model
        critics: list[Critic] = [hosted.step_judge(judge)] if judge else []
        return [*critics, Rubric(self.rubric)] if self.rubric else critics

    @property
    def for_scoring(self) -> Models:
        return Models(self.reranker, self.reader, self.entailer, self.generator, self.verifier)

    @property
    def policy(self) -> LocalPolicy:
        return LocalPolicy(self.generator, self.reranker, self.verifier)

    def prm(self, trained: Checkpoint) -> PRM:
        trained.require_models(self.for_scoring.names)
        return PRM(trained.heads, self.for_scoring, trained.info, trained.seen)

    def needed(self) -> tuple[list[LocalModel], list[LocalModel]]:
        """Those that a run needs, and those that only some do."""
        settings = self._settings
        now: list[LocalModel] = [
            x for name, x in self.embedders.items() if name == settings.embedder
        ]
        now += filter(None, (self.writer, self.rubric))
        if settings.policy == "local" and settings.scorer_url:
            return [*now, self.generator, self.cross_encoder], [self.verifier]  # for follow-ups
        if settings.scorer_url:
            return now, []
        if settings.policy == "local":  # a draft that only quotes has no use for the entailer
            return [*now, *self.scoring], [self.entailer]
        return [*now, self.cross_encoder, self.entailer], [self.reader, self.generator]

    def close(self) -> None:
        self._runtime.close()


def missing_models(settings: Settings) -> list[str]:
    with closing(LocalModels(settings, lambda message: None)) as models:
        now, later = models.needed()
        return list(dict.fromkeys(x.name for x in (*now, *later) if not x.fetched))


def fetch_models(settings: Settings, multilingual: bool, announce: Announce) -> list[str]:
    """Those of every policy. Each is loaded too, so that a damaged one shows now."""
    with closing(LocalModels(settings, announce)) as models:
        embedders = (
            models.embedders.values()
            if multilingual or settings.embedder == "multilingual"
            else [models.embedder]
        )
        wanted = [*embedders, *models.scoring, models.entailer, models.multilingual_cross_encoder]
        load(wanted)
        return [model.name for model in wanted]


def load(now: Iterable[LocalModel], later: Iterable[LocalModel] = ()) -> None:
    """What is needed later is fetched all the same, so that no network is needed then."""
    for model in now:
        model.load()
    for model in later:
        model.fetch()
