"""Promotes checkpoints and rolls them back, inside the caller's transaction."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.calibration.certificates.repository import all_ids
from hintgate.app.calibration.learning.schemas import Comparison
from hintgate.app.db import locks
from hintgate.app.db.tables import CheckpointRow
from hintgate.app.events.journal import record_entry
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.reward.checkpoint import Checkpoint, unpack
from hintgate.text.digest import digest


def hold(session: Session) -> None:
    """Have any other promotion or rollback wait."""
    locks.hold(session, "promotions")


def preview_id(
    session: Session, promoted: PromotedCheckpoint, trained: Checkpoint | None = None
) -> str:
    """Return a name for adopting `trained`, or else for rolling back, as things stand now."""
    change = trained.version if trained else "rollback"
    return digest(change, promoted.version(session), *all_ids(session))


def promote(
    session: Session, new: Checkpoint, base: str, comparisons: Sequence[Comparison], by: str
) -> None:
    row = CheckpointRow(
        version=new.version,
        base=base,
        promoted_by=by,
        comparisons=[comparison.model_dump() for comparison in comparisons],
        manifest=new.manifest.model_dump_json(),
        arrays=new.arrays,
    )
    session.add(row)
    record_entry(session, by, "promote", new.version)


def roll_back(session: Session, row: CheckpointRow, by: str) -> None:
    row.rolled_back = True
    record_entry(session, by, "roll_back", row.version)


def before(session: Session, row: CheckpointRow, base: Checkpoint) -> Checkpoint | None:
    """Return the checkpoint that rolling this one back would bring. None if it is damaged."""
    others = select(CheckpointRow).filter_by(base=base.version, rolled_back=False)
    others = others.where(CheckpointRow.number < row.number)
    earlier = session.scalar(others.order_by(CheckpointRow.number.desc()).limit(1))
    try:
        return unpack(earlier.manifest, earlier.arrays) if earlier else base
    except ValueError:
        return None
