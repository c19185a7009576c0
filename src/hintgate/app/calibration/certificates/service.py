"""Turns marked drafts into a certificate, whether reviewers or a file of labels marked them."""

import asyncio
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.calibration.certificates import repository
from hintgate.app.calibration.certificates.listing import describe_certificates
from hintgate.app.calibration.certificates.sample import Sample
from hintgate.app.calibration.certificates.schemas import Calibrated, Certificate, Withdrawal
from hintgate.app.calibration.previews.forecast import Change, forecast
from hintgate.app.calibration.previews.schemas import AT_ONCE, Intent, Preview
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CertificateRow, CollectionRow
from hintgate.app.runs.gate import Gatekeeper, Setup, certificate_id
from hintgate.errors import NotFound
from hintgate.graph.state import State

if TYPE_CHECKING:  # SciPy takes a second to import, which every `hintgate ask` would pay
    from hintgate.training.evaluation.certification import Point


class Certificates:
    def __init__(self, database: Database, gatekeeper: Gatekeeper, settings: Settings) -> None:
        self._database = database
        self._gatekeeper = gatekeeper
        self._settings = settings

    async def calibrate(
        self,
        caller: Principal,
        start: State,
        sample: Sample,
        max_error: float,
        intent: Intent = AT_ONCE,
    ) -> Calibrated:
        """Store what the sample certifies. If nothing, it may refute an earlier certificate."""
        caller.require(Role.ADMIN, start.collection)
        await asyncio.to_thread(import_module, f"{__package__}.calibration")
        from hintgate.app.calibration.certificates.calibration import Calibration

        setup = await self._gatekeeper.setup_of(start)
        tested = await asyncio.to_thread(Calibration.of, setup, sample, max_error)
        outcome = await self._database.write(
            lambda session: tested.apply(session, caller.name, intent), start.collection
        )
        if outcome.preview and outcome.preview.changes:
            threshold = outcome.certified.threshold if outcome.certified else None
            change = Change(setup=setup, threshold=threshold)
            outcome.preview.effect = await forecast(self._gatekeeper, change)
        return outcome

    async def certify(
        self, caller: Principal, start: State, point: "Point", max_error: float
    ) -> None:
        """Store a threshold that is already tested, for later runs that begin like `start`."""
        caller.require(Role.ADMIN, start.collection)
        from hintgate.app.calibration.certificates.calibration import certificate_of

        setup = await self._gatekeeper.setup_of(start)
        row = certificate_of(setup, point, max_error, caller.name, None)
        await self._database.write(
            lambda session: repository.issue(session, row, ()), start.collection
        )

    async def withdraw(self, caller: Principal, wanted: str, dry_run: bool) -> Withdrawal:
        """Delete the certificate. Its audits stay spent, so they cannot earn it again."""
        caller.require(Role.ADMIN)

        def shown(rows: Sequence[CertificateRow | None]) -> CertificateRow:
            for row in rows:
                if row and certificate_id(row) == wanted:
                    return row
            raise NotFound(
                "There is no such certificate.", "It may have been withdrawn or replaced."
            )

        found = shown(await self._database.read(lambda session: _visible_to(session, caller)))

        def withdraw(session: Session) -> None:
            row = shown([repository.lock(session, found.key)])
            repository.withdraw(session, row, caller.name, "by_hand")

        setup = found.setup
        preview = None
        if dry_run:
            effect = await forecast(self._gatekeeper, Change(setup=setup))
            preview = Preview(id=wanted, changes=True, effect=effect)
        else:
            await self._database.write(withdraw)
        return Withdrawal(collection=setup["collection"], withdrawn=not dry_run, preview=preview)

    async def all(self, caller: Principal) -> list[Certificate]:
        """Those of the caller's collections, newest first, whether or not runs use them."""
        caller.require(Role.REVIEWER)

        def read(
            session: Session,
        ) -> tuple[list[CertificateRow], dict[str, str], Mapping[str, Mapping[str, Any]]]:
            rows = _visible_to(session, caller)
            embedders = {row.name: row.embedder for row in session.scalars(select(CollectionRow))}
            return rows, embedders, repository.bases(session) if rows else {}

        rows, embedders, bases = await self._database.read(read)
        if not rows:
            return []
        checkpoint, budget = await self._gatekeeper.current_checkpoint(), self._settings.budget

        def present(then: Setup) -> Setup:
            collection, strategy = then["collection"], then["strategy"]
            embedder = embedders.get(collection) or then["embedder"]
            return self._gatekeeper.setup(checkpoint, embedder, collection, strategy, budget)

        return describe_certificates(rows, bases, present, self._settings)


def _visible_to(session: Session, caller: Principal) -> list[CertificateRow]:
    rows = session.scalars(select(CertificateRow).order_by(CertificateRow.issued_at.desc()))
    allowed = caller.collections
    return [row for row in rows if allowed is None or row.setup["collection"] in allowed]
