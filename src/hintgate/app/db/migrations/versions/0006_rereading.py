"""Documents can be read again by a newer reader, and remember the versions that they had."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    reread = sa.Column("reread", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("documents", reread)
    op.create_index("ix_documents_reread", "documents", ["reread"])
    earlier = sa.Column("earlier_versions", sa.JSON, nullable=False, server_default="[]")
    op.add_column("documents", earlier)
    op.add_column("documents", sa.Column("read_from", sa.Text))
    op.execute("UPDATE documents SET read_from = upload_digest WHERE status = 'ready'")
