"""SciPy and scikit-learn take seconds to import, so that waits until they are needed."""

import asyncio
from dataclasses import asdict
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
from hintgate.app.events.journal import note
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.errors import Conflict
from hintgate.reward.scorer import Scorer


class Learning:
    def __init__(
        self,
        database: Database,
        promoted: PromotedCheckpoint,
        gatekeeper: Gatekeeper,
        certificates: Certificates,
        scorer: Scorer,
    ) -> None:
        self._database = database
        self._promoted = promoted
        self._gatekeeper = gatekeeper
        self._certificates = certificates
        self._scorer = scorer
        self._lock = asyncio.Lock()

    async def checkpoints(self, caller: Principal) -> CheckpointList:
        caller.require(Role.REVIEWER)
        certificates = await self._certificates.all(caller)

        def read(session: Session) -> CheckpointList:
            warnings = set_aside.promotion_warnings(session, self._promoted)
            return CheckpointList(
                current=self._promoted.version(session),
                base=self._promoted.base.version,
                items=set_aside.promotions(session, self._promoted),
                certificates=certificates,
                warnings=warnings + set_aside.certificate_warnings(certificates),
            )

        return await self._database.read(read)

    async def warnings(self, caller: Principal) -> list[str]:
        """Of what is set aside. With nothing stored, it loads no checkpoint and asks no scorer."""
        certificates = await self._certificates.all(caller)
        promotions = await self._database.read(
            lambda session: set_aside.promotion_warnings(session, self._promoted)
        )
        return promotions + set_aside.certificate_warnings(certificates)

    async def train(self, caller: Principal) -> Learned:
        caller.require_everywhere(Role.ADMIN)
        await asyncio.to_thread(import_module, "hintgate.training.prm.reviews.learning")
        from hintgate.training.prm.reviews.learning import conclusion, learn

        async with self._lock:
            base = self._promoted.base
            current = await self._promoted.refresh() or base
            cases = await self._database.read(lambda session: list(labels.cases(session)))
            new, compared = await asyncio.to_thread(learn, base, current, cases)

            def promote(session: Session) -> None:
                assert new is not None
                session.add(
                    CheckpointRow(
                        version=new.version,
                        base=base.version,
                        promoted_by=caller.name,
                        comparisons=list(map(asdict, compared)),
                        manifest=new.manifest.model_dump_json(),
                        arrays=new.arrays,
                    )
                )
                note(session, caller.name, "promote", new.version)

            if new:
                if (scoring := (await self._scorer.describe()).checkpoint) != current.version:
                    raise Conflict(
                        f"The scorer has the checkpoint {scoring}, but this server has only "
                        f"{current.version} to learn from.",
                        "Set the same HINTGATE_CHECKPOINT on both.",
                    )
                await self._database.write(promote)
                await self._promoted.refresh()
            await self._database.write(
                lambda session: set_aside.note_training(session, base.version)
            )
        return Learned(
            promoted=new is not None,
            checkpoint=(new or current).version,
            comparisons=list(map(Comparison.model_validate, compared)),
            conclusion=conclusion(compared),
        )

    async def roll_back(self, caller: Principal) -> CheckpointList:
        caller.require_everywhere(Role.ADMIN)

        def withdraw(session: Session) -> None:
            if (row := self._promoted.in_use(session)) is None:
                raise Conflict("No promoted checkpoint is in use.", "There is nothing to undo.")
            row.rolled_back = True
            note(session, caller.name, "roll_back", row.version)

        async with self._lock:
            await self._database.write(withdraw)
            await self._promoted.refresh()
        return await self.checkpoints(caller)

    async def calibrate(self, caller: Principal, collection: str, request: Calibrate) -> Calibrated:
        caller.require(Role.ADMIN, collection)
        async with self._lock:
            await self._database.read(lambda x: require_collection(x, collection, caller))
            start = await self._gatekeeper.first_state("", collection, request.strategy)
            setup = start.gates.setup
            audits, left_out = await self._database.read(lambda x: labels.unspent_audits(x, setup))
            seen = (await self._scorer.trained_on([x.question for x in audits])).questions
            used = [row for row, known in zip(audits, seen, strict=True) if not known]
            left_out["trained_on"] = len(audits) - len(used)
            left_out["stale"] = await self._database.read(
                lambda session: labels.stale_audits(session, collection, setup)
            )
            eligible = [row for row in used if row.releasable]
            sample = Sample(
                questions=len(used),
                scores=[row.confidence or 0 for row in eligible],
                right=[bool(row.right) for row in eligible],
                left_out=dict(+left_out),
                audits=[row.id for row in used],
            )
            found = await self._certificates.calibrate(caller, start, sample, request.max_error)
        if not used:
            found.conclusion = _NO_AUDITS
        if left_out["stale"] and not found.certified:
            found.conclusion += f" {_STALE}"
        return found


_NO_AUDITS = (
    "There is no unused, judged audit for this collection, checkpoint and settings. "
    "Judge the waiting ones, or add a list of questions, at /console/audits."
)
_STALE = (
    "The earlier audits cannot count, since their questions would now get other drafts and "
    "scores: add those questions as a list at /console/audits, and judge the new drafts."
)
