"""Every table. A change here needs a migration, and a new sample in `tests/formats`."""

from hintgate.app.db.tables.access import KeyRow, RunLinkRow, SessionRow
from hintgate.app.db.tables.calibration import AuditRow, CertificateRow, CheckpointRow
from hintgate.app.db.tables.documents import (
    CollectionRow,
    DocumentRow,
    FactRow,
    FlagRow,
    IndexDropRow,
    IndexLeaseRow,
    LeasedDocumentRow,
    OrphanFileRow,
    ProvenanceRow,
    TextChangeRow,
)
from hintgate.app.db.tables.events import DeliveryRow, JournalRow, TallyRow, UntalliedRow
from hintgate.app.db.tables.reviews import (
    AnswerRow,
    GapRow,
    MarkRow,
    QuestionRow,
    ReviewRow,
    VerdictRow,
)
from hintgate.app.db.tables.runs import GraphCheckpointRow, HintBatchRow, RunRow, SpendingRow
from hintgate.app.db.tables.slack import SlackChannelRow, SlackQuestionRow
from hintgate.app.db.tables.sources import SourceRow
from hintgate.app.db.tables.widgets import WidgetRow

__all__ = [
    "AnswerRow",
    "AuditRow",
    "CertificateRow",
    "CheckpointRow",
    "CollectionRow",
    "DeliveryRow",
    "DocumentRow",
    "FactRow",
    "FlagRow",
    "GapRow",
    "GraphCheckpointRow",
    "HintBatchRow",
    "IndexDropRow",
    "IndexLeaseRow",
    "JournalRow",
    "KeyRow",
    "LeasedDocumentRow",
    "MarkRow",
    "OrphanFileRow",
    "ProvenanceRow",
    "QuestionRow",
    "ReviewRow",
    "RunLinkRow",
    "RunRow",
    "SessionRow",
    "SlackChannelRow",
    "SlackQuestionRow",
    "SourceRow",
    "SpendingRow",
    "TallyRow",
    "TextChangeRow",
    "UntalliedRow",
    "VerdictRow",
    "WidgetRow",
]
