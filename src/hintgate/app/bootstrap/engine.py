"""Builds the served agent: the index, and the chosen policy and scorer."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from opentelemetry.trace import Tracer

from hintgate.app.bootstrap.checkpoints import base_checkpoint
from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.models import Announce, LocalModels, load
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.db.backends import Backends
from hintgate.app.runs.checkpoints import Checkpoints
from hintgate.corpus.search import Corpus
from hintgate.graph.agent import Agent
from hintgate.graph.matching import LocalMatcher, Matcher
from hintgate.graph.policies.chat.caller import Caller
from hintgate.graph.policies.chat.model import Batches
from hintgate.infra.remote_scorer import RemoteScorer
from hintgate.reward.matching.model import QuestionModel
from hintgate.reward.neural import Models
from hintgate.reward.prm import PRM
from hintgate.reward.switchable import SwitchablePRM


@dataclass(frozen=True)
class Engine:
    """An agent, and what the service needs to know about it."""

    agent: Agent
    policy_name: str
    """Names its models, prompts and any tuned writer. A certificate is valid for one name."""
    load_models: Callable[[], None]
    embedders: Mapping[str, str]
    """For each name by which a collection may choose one, the model."""
    checkpoints: Checkpoints
    scoring: Models
    """The PRM's models, for the rewards that are built on them."""
    matcher: Matcher
    batches: Batches | None = None
    hosted: Callable[[str], Caller] | None = None
    """Returns a caller for any hosted model, by name."""
    tracer: Tracer | None = None
    backends: Backends = field(default_factory=Backends)


@asynccontextmanager
async def open_engine(
    settings: Settings, index_folder: Path, announce: Announce
) -> AsyncIterator[Engine]:
    """Yield the served agent. Models are loaded on first use."""
    # These threads mostly wait for a store, so their number does not follow the cores.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32, "waiting"))
    base = cache(lambda: base_checkpoint(settings))
    async with AsyncExitStack() as stack:
        models = stack.enter_context(closing(LocalModels(settings, announce)))
        hosted, stores = Hosted(settings, stack), Stores(settings, stack)
        policy = models.policy if settings.policy == "local" else hosted.policy(stores.hints)
        scorer: RemoteScorer | SwitchablePRM
        if settings.scorer_url:
            scorer = await stack.enter_async_context(aclosing(remote_scorer(settings)))
        else:
            scorer = SwitchablePRM(models.prm(base()))
        index = stores.index(index_folder)
        default = hosted.embedder(settings.embedder) or models.embedders[settings.embedder]
        corpus = Corpus(index, default, *models.embedders.values(), hosted=hosted.embedder)
        writer, asked = models.writer, QuestionModel(models.for_matching)
        yield Engine(
            agent=Agent(corpus, policy, scorer, writer=writer, critics=models.critics(hosted)),
            policy_name=f"{policy.name} {writer.name}" if writer else policy.name,
            scoring=models.for_scoring,
            matcher=LocalMatcher(asked) if settings.policy == "local" else hosted.matcher(asked),
            load_models=lambda: load(*models.needed()),
            embedders={choice: model.name for choice, model in models.embedders.items()},
            checkpoints=Checkpoints(base, scorer.adopt),
            batches=hosted.batches(),
            hosted=hosted.caller,
            tracer=_tracer(settings, stack),
            backends=stores.backends(),
        )


def remote_scorer(settings: Settings) -> RemoteScorer:
    secret = secret_value(settings.scorer_secret)
    return RemoteScorer(str(settings.scorer_url), secret, settings.scorer_seconds)


@contextmanager
def open_prm(settings: Settings, announce: Announce) -> Iterator[PRM]:
    """Yield the scorer alone, with its models loaded."""
    with closing(LocalModels(settings, announce)) as models:
        prm = models.prm(base_checkpoint(settings))
        unused = None if settings.policy == "local" else models.verifier  # only quotes need it
        load(model for model in (*models.scoring, models.entailer) if model is not unused)
        yield prm


def _tracer(settings: Settings, stack: AsyncExitStack) -> Tracer | None:
    collector = secret_value(settings.otlp_endpoint) or os.environ.get(
        "OTEL_EXPORTER_OTLP_ENDPOINT"
    )
    if not collector:
        return None
    from hintgate.infra.otlp import exporting

    return stack.enter_context(exporting(collector))
