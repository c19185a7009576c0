"""Trains, promotes and rolls back. SciPy and scikit-learn load slowly, so only on demand."""

import asyncio
from dataclasses import dataclass, field
from importlib import import_module

from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.calibration.certificates.sample import Sample
from hintgate.app.calibration.certificates.schemas import Calibrate, Calibrated
from hintgate.app.calibration.certificates.service import Certificates
from hintgate.app.calibration.learning import labels, promotions, set_aside
from hintgate.app.calibration.learning.schemas import (
    CheckpointList,
    Comparison,
    Learned,
    RolledBack,
)
from hintgate.app.calibration.previews.forecast import Change, forecast
from hintgate.app.calibration.previews.schemas import AT_ONCE, Intent, Preview
from hintgate.app.db.database import Database
from hintgate.app.documents.collection_repository import require_collection
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.errors import Conflict
from hintgate.reward.checkpoint import Checkpoint
from hintgate.reward.scorer import Scorer


@dataclass(frozen=True)
class Learning:
    database: Database
    promoted: PromotedCheckpoint
    gatekeeper: Gatekeeper
    certificates: Certificates
    scorer: Scorer
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def checkpoints(self, caller: Principal) -> CheckpointList:
        caller.require(Role.REVIEWER)
        certificates = await self.certificates.all(caller)

        def read(session: Session) -> CheckpointList:
            return CheckpointList(
                current=self.promoted.version(session),
                base=self.promoted.base.version,
                items=set_aside.promotions(session, self.promoted),
                certificates=certificates,
                warnings=set_aside.find(session, self.promoted, certificates).warnings,
            )

        return await self.database.read(read)

    async def unfit(self, caller: Principal) -> set_aside.SetAside:
        """What is set aside. With nothing stored, it needs no checkpoint or scorer."""
        certificates = await self.certificates.all(caller)
        return await self.database.read(lambda db: set_aside.find(db, self.promoted, certificates))

    async def warnings(self, caller: Principal) -> list[str]:
        return (await self.unfit(caller)).warnings

    async def train(self, caller: Principal, intent: Intent = AT_ONCE) -> Learned:
        caller.require_everywhere(Role.ADMIN)
        await asyncio.to_thread(import_module, "hintgate.training.prm.reviews.learning")
        from hintgate.training.prm.reviews.learning import conclusion, learn

        async with self._lock:
            base = self.promoted.base
            current = await self.promoted.refresh() or base
            cases = await self.database.read(lambda session: list(labels.cases(session)))
            new, compared = await asyncio.to_thread(learn, base, current, cases)
            if new:
                await self._require_scorer_has(current)
            comparisons = list(map(Comparison.model_validate, compared))

            def store(session: Session) -> Preview | None:
                promotions.hold(session)
                preview_id = promotions.preview_id(session, self.promoted, new or current)
                intent.require_shown(preview_id)
                if intent.dry_run:
                    return Preview(id=preview_id, changes=new is not None)
                if new and self.promoted.version(session) != current.version:
                    raise Conflict("The checkpoint changed during the training.", "Train again.")
                if new:
                    promotions.promote(session, new, base.version, comparisons, caller.name)
                set_aside.record_training(session, base.version)
                return None

            preview = await self.database.write(store)
            await self.promoted.refresh()
            if preview and new:
                preview.effect = await forecast(self.gatekeeper, Change(checkpoint=new))
        promoted = None if preview else new
        return Learned(
            promoted=promoted is not None,
            checkpoint=(promoted or current).version,
            comparisons=comparisons,
            preview=preview,
            conclusion=_WOULD_PROMOTE if preview and new else conclusion(compared),
        )

    async def _require_scorer_has(self, current: Checkpoint) -> None:
        if (scoring := (await self.scorer.describe()).checkpoint) != current.version:
            raise Conflict(
                f"The scorer has the checkpoint {scoring}, but this server has only "
                f"{current.version} to learn from.",
                "Set the same HINTGATE_CHECKPOINT on both.",
            )

    async def roll_back(self, caller: Principal, intent: Intent = AT_ONCE) -> RolledBack:
        caller.require_everywhere(Role.ADMIN)

        def store(session: Session) -> tuple[str, Checkpoint | None]:
            promotions.hold(session)
            intent.require_shown(preview_id := promotions.preview_id(session, self.promoted))
            if (row := self.promoted.in_use(session)) is None:
                raise Conflict("No promoted checkpoint is in use.", "There is nothing to undo.")
            if intent.dry_run:
                return preview_id, promotions.before(session, row, self.promoted.base)
            promotions.roll_back(session, row, caller.name)
            return preview_id, None

        async with self._lock:
            preview_id, earlier = await self.database.write(store)
            preview = Preview(id=preview_id, changes=True) if intent.dry_run else None
            if preview is None:
                await self.promoted.refresh()
            elif earlier:
                preview.effect = await forecast(self.gatekeeper, Change(checkpoint=earlier))
        return RolledBack(**dict(await self.checkpoints(caller)), preview=preview)

    async def calibrate(self, caller: Principal, collection: str, request: Calibrate) -> Calibrated:
        caller.require(Role.ADMIN, collection)
        read = self.database.read
        async with self._lock:
            await read(lambda session: require_collection(session, collection, caller))
            start = await self.gatekeeper.first_state("", collection, request.strategy)
            setup = start.gates.setup
            audits, left_out = await read(lambda session: labels.unspent_audits(session, setup))
            seen = (await self.scorer.trained_on([row.question for row in audits])).questions
            used = [row for row, known in zip(audits, seen, strict=True) if not known]
            stale = await read(lambda session: labels.stale_audits(session, collection, setup))
            left_out.update(trained_on=len(audits) - len(used), stale=stale)
            eligible = [row for row in used if row.releasable]
            sample = Sample(
                questions=len(used),
                scores=[row.confidence or 0 for row in eligible],
                right=[bool(row.right) for row in eligible],
                left_out=dict(+left_out),
                audits=[row.id for row in used],
            )
            result = await self.certificates.calibrate(
                caller, start, sample, request.max_error, request
            )
        if not used:
            result.conclusion = _NO_AUDITS
        if stale and not result.certified:
            result.conclusion += f" {_STALE}"
        return result


_WOULD_PROMOTE = "The new checkpoint is better, and would be promoted."
_NO_AUDITS = (
    "There is no unused, judged audit for this collection, checkpoint and settings. "
    "Judge the waiting ones, or add a list of questions, at /console/audits."
)
_STALE = (
    "The earlier audits cannot count, since their questions would now get other drafts and "
    "scores: add those questions as a list at /console/audits, and judge the new drafts."
)
