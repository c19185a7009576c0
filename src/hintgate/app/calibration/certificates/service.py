"""Turns marked drafts into a certificate, whether reviewers or a file of labels marked them."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.calibration.certificates.listing import describe_certificates
from hintgate.app.calibration.certificates.schemas import Calibrated, Certificate
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import AuditRow, CertificateRow, CollectionRow
from hintgate.app.events.journal import record_entry
from hintgate.app.runs.gate import Gatekeeper, Setup, setup_key
from hintgate.errors import Conflict
from hintgate.graph.state import State

if TYPE_CHECKING:  # SciPy takes a second to import, which every `hintgate ask` would pay
    from hintgate.training.evaluation.certification import Point


@dataclass(frozen=True)
class Sample:
    questions: int
    scores: Sequence[float]
    """Of the drafts that could be released."""
    right: Sequence[bool]
    left_out: Mapping[str, int] = field(default_factory=dict)
    audits: Collection[str] = ()
    generated_by: str | None = None
    can_refute: bool = True
    """False if some drafts count as wrong only because they could not be marked."""


class Certificates:
    def __init__(self, database: Database, gatekeeper: Gatekeeper, settings: Settings) -> None:
        self._database = database
        self._gatekeeper = gatekeeper
        self._settings = settings

    async def calibrate(
        self, caller: Principal, start: State, sample: Sample, max_error: float
    ) -> Calibrated:
        """Store what the sample certifies. If nothing, it may refute an earlier certificate."""
        await asyncio.to_thread(import_module, "hintgate.training.evaluation.certification")
        from hintgate.training.evaluation.certification import certify, conclusion

        result = await asyncio.to_thread(
            certify, sample.scores, sample.right, sample.questions, max_error
        )
        message, withdrawn = conclusion(result, sample.questions, max_error), False
        if point := result.certified:
            await self.certify(caller, start, point, max_error, sample.audits, sample.generated_by)
            if sample.generated_by:
                message += (
                    f" The certificate rests on questions written by {sample.generated_by}, and "
                    "says so: it holds only as far as people ask alike."
                )
        elif sample.can_refute:
            generated = sample.generated_by is not None
            withdrawn = await self._withdraw_if_exceeded(caller, start, result.curve, generated)
        extra = {"max_error": max_error, "withdrawn": withdrawn, "conclusion": message}
        return Calibrated.model_validate(asdict(sample) | asdict(result) | extra)

    async def certify(
        self,
        caller: Principal,
        start: State,
        point: "Point",
        max_error: float,
        audits: Collection[str] = (),
        generated_by: str | None = None,
    ) -> None:
        """Store the threshold for later runs that begin like `start`, and mark the audits spent."""
        caller.require(Role.ADMIN)
        setup = await self._gatekeeper.setup_of(start)
        row = CertificateRow(
            key=setup_key(setup),
            setup=setup,
            threshold=point.threshold,
            max_error=max_error,
            released=point.released,
            wrong=point.wrong,
            generated_by=generated_by,
            issued_by=caller.name,
        )

        def store(session: Session) -> None:
            earlier = session.get(CertificateRow, row.key)
            if generated_by and earlier and not earlier.generated_by:
                raise Conflict(
                    f"The collection {start.collection} has a certificate from real questions, "
                    "which model-written ones cannot replace.",
                    "Calibrate on real questions alone, or measure these with `hintgate eval`.",
                )
            session.merge(row)
            session.execute(update(AuditRow).where(AuditRow.id.in_(audits)).values(spent=True))
            record_entry(
                session, caller.name, "certify", start.collection, threshold=point.threshold
            )

        await self._database.write(store)

    async def _withdraw_if_exceeded(
        self, caller: Principal, start: State, curve: Sequence["Point"], generated: bool
    ) -> bool:
        """Withdraw the certificate if new labels show more error than it allows. True if so.

        Model-written questions count only against a certificate that rests on such questions.
        """
        caller.require(Role.ADMIN)

        def withdraw(session: Session) -> bool:
            row = session.get(CertificateRow, start.gates.setup)
            if row is None or (generated and not row.generated_by):
                return False
            errors = (point.error for point in curve if point.threshold == row.threshold)
            if exceeded := any(error > row.max_error for error in errors):
                session.delete(row)
                record_entry(session, caller.name, "withdraw", start.collection)
            return exceeded

        return await self._database.write(withdraw)

    async def all(self, caller: Principal) -> list[Certificate]:
        """Those of the caller's collections, newest first, whether or not runs use them."""
        caller.require(Role.REVIEWER)

        def read(session: Session) -> tuple[list[CertificateRow], dict[str, str]]:
            rows = session.scalars(select(CertificateRow).order_by(CertificateRow.issued_at.desc()))
            allowed = caller.collections
            shown = [row for row in rows if allowed is None or row.setup["collection"] in allowed]
            return shown, {row.name: row.embedder for row in session.scalars(select(CollectionRow))}

        rows, embedders = await self._database.read(read)
        if not rows:
            return []
        checkpoint, budget = await self._gatekeeper.current_checkpoint(), self._settings.budget

        def present(then: Setup) -> Setup:
            collection, strategy = then["collection"], then["strategy"]
            embedder = embedders.get(collection) or then["embedder"]
            return self._gatekeeper.setup(checkpoint, embedder, collection, strategy, budget)

        return describe_certificates(rows, present, self._settings)
