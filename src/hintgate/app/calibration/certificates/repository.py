"""Issues and withdraws certificates, and records each try, inside the caller's transaction."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import now
from hintgate.app.db.tables import AuditRow, CertificateRow, JournalRow
from hintgate.app.events.journal import record_entry
from hintgate.app.runs.gate import certificate_id
from hintgate.errors import Conflict

_ISSUED, _TRIED = "certify", "try_calibration"


def all_ids(session: Session) -> list[str]:
    return sorted(map(certificate_id, session.scalars(locks.unlocked(select(CertificateRow)))))


def lock(session: Session, key: str) -> CertificateRow | None:
    """Return the set-up's certificate, and have any other calibration of it wait."""
    locks.hold(session, f"certificate {key}")
    return session.get(CertificateRow, key)


def require_replaceable(earlier: CertificateRow | None, generated_by: str | None) -> None:
    if generated_by and earlier and not earlier.generated_by:
        raise Conflict(
            f"The collection {earlier.setup['collection']} has a certificate from real questions, "
            "which model-written ones cannot replace.",
            "Calibrate on real questions alone, or measure these with `hintgate eval`.",
        )


def issue(session: Session, row: CertificateRow, audits: Collection[str], **basis: int) -> None:
    """Store the certificate and mark its audits spent. The journal keeps its `basis`."""
    require_replaceable(lock(session, row.key), row.generated_by)
    sample = AuditRow.id.in_(audits)
    if audits and session.scalar(select(exists().where(sample, AuditRow.spent))):
        raise Conflict(
            "These audits have just been used for another certificate.",
            "Look at that one, or calibrate again when more audits are judged.",
        )
    row.issued_at = now()
    session.merge(row)
    session.execute(update(AuditRow).where(sample).values(spent=True))
    detail: dict[str, Any] = {"setup": row.key, "threshold": row.threshold, **basis}
    record_entry(session, row.issued_by, _ISSUED, row.setup["collection"], **detail)


def withdraw(session: Session, row: CertificateRow, by: str, why: str) -> None:
    session.delete(row)
    record_entry(
        session, by, "withdraw", row.setup["collection"], certificate=certificate_id(row), why=why
    )


def bases(session: Session) -> Mapping[str, Mapping[str, Any]]:
    """Return what the journal says of each set-up's newest certificate."""
    issued = select(JournalRow.detail).filter_by(action=_ISSUED).order_by(JournalRow.number)
    return {detail["setup"]: detail for detail in session.scalars(issued) if "setup" in detail}


def earlier_tries(session: Session, collection: str, setup: str) -> set[str]:
    """Return the tries that were made for this set-up since its last certificate."""
    entries = select(JournalRow).where(JournalRow.action.in_((_ISSUED, _TRIED)))
    tries: set[str] = set()
    entries = locks.unlocked(entries.filter_by(subject=collection).order_by("number"))
    for entry in session.scalars(entries):
        if entry.detail.get("setup") == setup:
            tries = tries | {entry.detail["attempt"]} if entry.action == _TRIED else set()
    return tries


def record_try(
    session: Session, by: str, collection: str, setup: str, attempt: str, **detail: Any
) -> None:
    record_entry(session, by, _TRIED, collection, setup=setup, attempt=attempt, **detail)
