"""SciPy and scikit-learn take seconds to import, so that waits until they are needed."""

import asyncio
from dataclasses import asdict
from importlib import import_module

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hintgate.app.collections.records import require_collection
from hintgate.app.database import Database
from hintgate.app.gate.service import Gatekeeper
from hintgate.app.gate.tables import CertificateRow
from hintgate.app.journal.records import note
from hintgate.app.learning import material
from hintgate.app.learning.promoted import Promoted
from hintgate.app.learning.schemas import (
    Calibrate,
    Calibrated,
    CheckpointList,
    Comparison,
    Learned,
    Promotion,
)
from hintgate.app.learning.tables import CheckpointRow
from hintgate.app.principal import Principal, Role
from hintgate.errors import Conflict
from hintgate.reward.scorer import Scorer


class Learning:
    def __init__(
        self, database: Database, promoted: Promoted, gatekeeper: Gatekeeper, scorer: Scorer
    ) -> None:
        self._database = database
        self._promoted = promoted
        self._gatekeeper = gatekeeper
        self._scorer = scorer
        self._lock = asyncio.Lock()

    async def checkpoints(self, caller: Principal) -> CheckpointList:
        caller.require(Role.REVIEWER)

        def read(session: Session) -> CheckpointList:
            base, row = self._promoted.base.version, self._promoted.in_use(session)
            made = select(CheckpointRow).filter_by(base=base).order_by(CheckpointRow.number.desc())
            items = list(map(Promotion.model_validate, session.scalars(made)))
            return CheckpointList(current=row.version if row else base, base=base, items=items)

        return await self._database.read(read)

    async def train(self, caller: Principal) -> Learned:
        caller.require_everywhere(Role.ADMIN)
        await asyncio.to_thread(import_module, "hintgate.training.reviews.learning")
        from hintgate.training.reviews.learning import conclusion, learn

        async with self._lock:
            base = self._promoted.base
            current = await self._promoted.refresh() or base
            cases = await self._database.read(lambda session: list(material.cases(session)))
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
                _changed(session, caller, "promote", new.version)

            if new:
                if (scoring := (await self._scorer.describe()).checkpoint) != current.version:
                    raise Conflict(
                        f"The scorer has the checkpoint {scoring}, but this server has only "
                        f"{current.version} to learn from.",
                        "Set the same HINTGATE_CHECKPOINT on both.",
                    )
                await self._database.write(promote)
                await self._promoted.refresh()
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
            _changed(session, caller, "roll_back", row.version)

        async with self._lock:
            await self._database.write(withdraw)
            await self._promoted.refresh()
        return await self.checkpoints(caller)

    async def calibrate(self, caller: Principal, collection: str, request: Calibrate) -> Calibrated:
        caller.require(Role.ADMIN, collection)
        await asyncio.to_thread(import_module, "hintgate.training.certification")
        from hintgate.training.certification import certify, conclusion

        async with self._lock:
            await self._database.read(lambda x: require_collection(x, collection, caller))
            start = await self._gatekeeper.first_state("", collection, request.strategy)
            setup = start.gates.setup
            audits, left_out = await self._database.read(
                lambda x: material.unspent_audits(x, setup)
            )
            seen = (await self._scorer.trained_on([x.question for x in audits])).questions
            used = [row for row, known in zip(audits, seen, strict=True) if not known]
            left_out["trained_on"] = len(audits) - len(used)
            eligible = [row for row in used if row.releasable]
            scores, right = [x.confidence or 0 for x in eligible], [bool(x.right) for x in eligible]
            found, withdrawn = certify(scores, right, len(used), request.max_error), False
            if found.certified:
                spent = [row.id for row in used]
                await self._gatekeeper.certify(
                    caller, start, found.certified, request.max_error, spent
                )
            else:
                withdrawn = await self._gatekeeper.reconsider(caller, start, found.curve)
        said = conclusion(found, len(used), request.max_error) if used else _NO_AUDITS
        counts = {"questions": len(used), "left_out": +left_out, "max_error": request.max_error}
        return Calibrated.model_validate(
            {**counts, **asdict(found), "withdrawn": withdrawn, "conclusion": said}
        )


_NO_AUDITS = (
    "There is no unused, judged audit for this collection, checkpoint and settings. "
    "Judge the waiting ones, or add a list of questions, at /console/audits."
)


def _changed(session: Session, caller: Principal, action: str, version: str) -> None:
    """A certificate vouches for scores that are no longer given."""
    session.execute(delete(CertificateRow))
    note(session, caller.name, action, version)
