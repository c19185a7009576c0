"""Certificates, and the runs under them, say whether a model wrote the questions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("certificates", sa.Column("generated_by", sa.Text))
    op.add_column(
        "runs",
        sa.Column("calibrated_on_generated", sa.Boolean, nullable=False, server_default=sa.false()),
    )
