"""Writes the journal, inside the caller's transaction."""

from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, aliased

from hintgate.app.db.tables import JournalRow

RENAME = "rename_caller"


def record_entry(
    session: Session,
    actor: str,
    action: str,
    subject: str,
    run_id: str | None = None,
    **detail: Any,
) -> None:
    session.add(
        JournalRow(actor=actor, action=action, subject=subject, run_id=run_id, detail=detail)
    )


def aliases_of(name: str) -> Select[str]:
    """The other names under which a caller has made entries."""
    entry = aliased(JournalRow)
    return select(entry.subject).filter_by(actor=name, action=RENAME)
