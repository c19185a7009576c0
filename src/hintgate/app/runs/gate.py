"""Builds each run's first state, with the thresholds that it is held to."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, as_utc
from hintgate.app.db.tables import CertificateRow, FlagRow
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
_CERTIFICATES = select(CertificateRow).where(
    CertificateRow.setup["collection"].as_string() == bindparam("collection")
)


@dataclass(frozen=True)
class Gatekeeper:
    database: Database
    agent: Agent
    policy_name: str
    promoted: PromotedCheckpoint
    settings: Settings

    async def first_state(
        self,
        question: str,
        collection: str,
        strategy: str | None = None,
        budget: Budget | None = None,
        scope: Scope | None = None,
        history: Sequence[Turn] = (),
    ) -> State:
        """Return a first state. Its release threshold is as set, else certified, else default."""

        def read(session: Session) -> tuple[bool, Sequence[FlagRow], dict[str, CertificateRow]]:
            adopted = self.promoted.database is self.database and self.promoted.is_adopted(session)
            issued = session.scalars(_CERTIFICATES, {"collection": collection})
            certificates = {row.key: row for row in issued}
            return adopted, current_flags(session, collection), certificates

        adopted, flags, certificates = await self.database.read(read)
        if not adopted:
            await self.promoted.refresh()
        info = await self.agent.scorer.describe()
        if self.agent.policy.fluent:
            info = info.model_copy(update={"thresholds": info.thresholds.for_prose()})
        settings = self.settings
        sufficiency, entropy = settings.sufficiency_threshold, settings.entropy_threshold
        start = State.model_validate(
            {
                "question": question,
                "collection": collection,
                "strategy": strategy or settings.strategy,
                "budget": budget or settings.budget,
                "scope": (scope or Scope(current=True)).now(),
                "history": history,
                "gates": Gates(**dict(info), sufficiency=sufficiency, entropy=entropy),
            }
        )
        key = setup_key(await self.setup_of(start))
        certificate = certificates.get(key)
        gates: dict[str, object] = {"setup": key, "outdated": [flag.version for flag in flags]}
        release = settings.release_threshold
        if release is None and certificate:
            release, generated = certificate.threshold, certificate.generated_by is not None
            gates |= {"calibrated": True, "calibrated_on_generated": generated}
        if release is not None:
            limits = {"release": release, "junk": min(info.thresholds.junk, release)}
            gates["thresholds"] = info.thresholds.model_copy(update=limits)
        return start.model_copy(update={"gates": start.gates.model_copy(update=gates)})

    async def scorer_checkpoint(self) -> str:
        """Return the scorer's checkpoint. Raises if the database or the scorer is unavailable."""
        await self.promoted.refresh()
        return (await self.agent.scorer.describe()).checkpoint

    async def current_checkpoint(self) -> str:
        """Return the scorer's checkpoint or, while it is unavailable, the one in the database."""
        try:
            await self.promoted.refresh()
            async with asyncio.timeout(_SCORER_SECONDS):
                return (await self.agent.scorer.describe()).checkpoint
        except (Unavailable, TimeoutError):
            return await self.database.read(self.promoted.version)

    async def setup_of(self, start: State) -> Setup:
        embedder = await asyncio.to_thread(self.agent.corpus.embedder_of, start.collection)
        checkpoint = start.gates.checkpoint
        return self.setup(checkpoint, embedder, start.collection, start.strategy, start.budget)

    def setup(
        self, checkpoint: str, embedder: str, collection: str, strategy: str, budget: Budget
    ) -> Setup:
        return {
            "checkpoint": checkpoint,
            "policy": self.policy_name,
            "embedder": embedder,
            "collection": collection,
            "strategy": strategy,
            "sufficiency": self.settings.sufficiency_threshold,
            "entropy": self.settings.entropy_threshold,
            "budget": budget.model_dump(include=_BUDGETED),
        }


def setup_key(setup: Setup) -> str:
    return digest(json.dumps(setup, sort_keys=True))


def certificate_id(row: CertificateRow) -> str:
    """Return an id that a later certificate for the same set-up does not share."""
    return digest(row.key, as_utc(row.issued_at).isoformat())[:12]
