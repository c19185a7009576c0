"""Trains, promotes and rolls back. SciPy and scikit-learn load slowly, so only on demand."""

import asyncio
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib import import_module

from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.calibration.certificates.schemas import Calibrate, Calibrated
from hintgate.app.calibration.certificates.service import Certificates, Sample
from hintgate.app.calibration.learning import labels, set_aside
from hintgate.app.calibration.learning.schemas import CheckpointList, Comparison, Learned
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CheckpointRow
from hintgate.app.documents.collection_repository import require_collection
from hintgate.app.events.journal import record_entry
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.errors import Conflict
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
            warnings = set_aside.promotion_warnings(session, self.promoted)
            return CheckpointList(
                current=self.promoted.version(session),
                base=self.promoted.base.version,
                items=set_aside.promotions(session, self.promoted),
                certificates=certificates,
                warnings=warnings + set_aside.certificate_warnings(certificates),
            )

        return await self.database.read(read)

    async def warnings(self, caller: Principal) -> list[str]:
        """Warnings of what is set aside. With nothing stored, it needs no checkpoint or scorer."""
        certificates = await self.certificates.all(caller)
        read = partial(set_aside.promotion_warnings, promoted=self.promoted)
        return await self.database.read(read) + set_aside.certificate_warnings(certificates)

    async def train(self, caller: Principal) -> Learned:
        caller.require_everywhere(Role.ADMIN)
        await asyncio.to_thread(import_module, "hintgate.training.prm.reviews.learning")
        from hintgate.training.prm.reviews.learning import conclusion, learn

        async with self._lock:
            base = self.promoted.base
            current = await self.promoted.refresh() or base
            cases = await self.database.read(lambda session: list(labels.cases(session)))
            new, compared = await asyncio.to_thread(learn, base, current, cases)

            def promote(session: Session) -> None:
                assert new is not None
                row = CheckpointRow(
                    version=new.version,
                    base=base.version,
                    promoted_by=caller.name,
                    comparisons=list(map(asdict, compared)),
                    manifest=new.manifest.model_dump_json(),
                    arrays=new.arrays,
                )
                session.add(row)
                record_entry(session, caller.name, "promote", new.version)

            if new:
                if (scoring := (await self.scorer.describe()).checkpoint) != current.version:
                    raise Conflict(
                        f"The scorer has the checkpoint {scoring}, but this server has only "
                        f"{current.version} to learn from.",
                        "Set the same HINTGATE_CHECKPOINT on both.",
                    )
                await self.database.write(promote)
                await self.promoted.refresh()
            await self.database.write(partial(set_aside.record_training, base=base.version))
        return Learned(
            promoted=new is not None,
            checkpoint=(new or current).version,
            comparisons=list(map(Comparison.model_validate, compared)),
            conclusion=conclusion(compared),
        )

    async def roll_back(self, caller: Principal) -> CheckpointList:
        caller.require_everywhere(Role.ADMIN)

        def withdraw(session: Session) -> None:
            if (row := self.promoted.in_use(session)) is None:
                raise Conflict("No promoted checkpoint is in use.", "There is nothing to undo.")
            row.rolled_back = True
            record_entry(session, caller.name, "roll_back", row.version)

        async with self._lock:
            await self.database.write(withdraw)
            await self.promoted.refresh()
        return await self.checkpoints(caller)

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
            result = await self.certificates.calibrate(caller, start, sample, request.max_error)
        if not used:
            result.conclusion = _NO_AUDITS
        if stale and not result.certified:
            result.conclusion += f" {_STALE}"
        return result


_NO_AUDITS = (
    "There is no unused, judged audit for this collection, checkpoint and settings. "
    "Judge the waiting ones, or add a list of questions, at /console/audits."
)
_STALE = (
    "The earlier audits cannot count, since their questions would now get other drafts and "
    "scores: add those questions as a list at /console/audits, and judge the new drafts."
)
