"""Collections know whether their embedder was chosen, and how much text is in which script."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # Those that exist count as chosen and keep their embedder, so their text is not measured.
    for name, default in (("embedder_chosen", sa.true()), ("switch_failed", sa.false())):
        column = sa.Column(name, sa.Boolean, nullable=False, server_default=default)
        op.add_column("collections", column)
    op.add_column("collections", sa.Column("text_changed_at", sa.DateTime(timezone=True)))
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    for table in ("collections", "documents"):
        for name in ("latin_bytes", "other_bytes"):
            size = sa.Column(name, number, nullable=False, server_default=sa.text("0"))
            op.add_column(table, size)
