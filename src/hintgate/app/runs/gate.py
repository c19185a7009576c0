"""Gives each run its first state, with the thresholds that it is held to."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CertificateRow
from hintgate.app.documents.flags import current_flags
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.corpus.attributes import Scope
from hintgate.errors import Unavailable
from hintgate.graph.agent import Agent
from hintgate.graph.budget import Budget
from hintgate.graph.policy import Turn
from hintgate.graph.state import Gates, State
from hintgate.text.digest import digest

Setup = dict[str, Any]
"""Whatever changes which drafts are written, or how they score."""

# Named, so that a limit added later does not end every certificate.
_BUDGETED = {"searches", "paths", "drafts", "model_calls", "tokens", "cost_usd", "seconds"}
_SCORER_SECONDS = 3


class Gatekeeper:
    def __init__(
        self,
        database: Database,
        agent: Agent,
        policy: str,
        promoted: PromotedCheckpoint,
        settings: Settings,
    ) -> None:
        self._promoted = promoted
        self._database = database
        self._agent = agent
        self._policy = policy
        self._settings = settings

    async def first_state(
        self,
        question: str,
        collection: str,
        strategy: str | None = None,
        budget: Budget | None = None,
        scope: Scope | None = None,
        history: Sequence[Turn] = (),
    ) -> State:
        """With the release threshold that was set, or else certified, or else the default."""
        await self._promoted.refresh()
        info = await self._agent.scorer.describe()
        if self._agent.policy.fluent:
            info = info.model_copy(update={"thresholds": info.thresholds.for_prose()})
        settings = self._settings
        limits = {
            "sufficiency": settings.sufficiency_threshold,
            "entropy": settings.entropy_threshold,
        }
        start = State.model_validate(
            {
                "question": question,
                "collection": collection,
                "strategy": strategy or settings.strategy,
                "budget": budget or settings.budget,
                "scope": (scope or Scope(current=True)).now(),
                "history": history,
                "gates": Gates(**dict(info), **limits),
            }
        )
        key = setup_key(await self.setup_of(start))
        flags, certificate = await self._database.read(
            lambda session: (current_flags(session, collection), session.get(CertificateRow, key))
        )
        known: dict[str, object] = {"setup": key, "outdated": [flag.version for flag in flags]}
        if certificate and settings.release_threshold is None:
            known["calibrated_on_generated"] = certificate.generated_by is not None
        start = start.model_copy(update={"gates": start.gates.model_copy(update=known)})
        if (threshold := settings.release_threshold) is not None:
            return _releasing_from(start, threshold, calibrated=False)
        if certificate:
            return _releasing_from(start, certificate.threshold, calibrated=True)
        return start

    async def scorer_checkpoint(self) -> str:
        """Raises if the database or the scorer does not answer."""
        await self._promoted.refresh()
        return (await self._agent.scorer.describe()).checkpoint

    async def current_checkpoint(self) -> str:
        """The scorer's, or while that cannot be asked, the one that the records name."""
        try:
            async with asyncio.timeout(_SCORER_SECONDS):
                return await self.scorer_checkpoint()
        except (Unavailable, TimeoutError):
            return await self._database.read(self._promoted.version)

    async def setup_of(self, start: State) -> Setup:
        embedder = await asyncio.to_thread(self._agent.corpus.embedder_of, start.collection)
        return self.setup(
            start.gates.checkpoint, embedder, start.collection, start.strategy, start.budget
        )

    def setup(
        self, checkpoint: str, embedder: str, collection: str, strategy: str, budget: Budget
    ) -> Setup:
        return {
            "checkpoint": checkpoint,
            "policy": self._policy,
            "embedder": embedder,
            "collection": collection,
            "strategy": strategy,
            "sufficiency": self._settings.sufficiency_threshold,
            "entropy": self._settings.entropy_threshold,
            "budget": budget.model_dump(include=_BUDGETED),
        }


def setup_key(setup: Setup) -> str:
    return digest(json.dumps(setup, sort_keys=True))


def _releasing_from(start: State, release: float, calibrated: bool) -> State:
    shipped = start.gates.thresholds
    thresholds = shipped.model_copy(update={"release": release, "junk": min(shipped.junk, release)})
    gates = start.gates.model_copy(update={"thresholds": thresholds, "calibrated": calibrated})
    return start.model_copy(update={"gates": gates})
