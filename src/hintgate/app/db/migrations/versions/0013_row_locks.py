"""Metrics are appended before they are summed, and a run's graph state on PostgreSQL is one row."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "untallied",
        sa.Column("number", _NUMBER, primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
    )
    op.create_table(
        "graph_checkpoints",
        sa.Column("thread", sa.Text, primary_key=True),
        sa.Column("encoding", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        _drop_old_graph_state()


def _drop_old_graph_state() -> None:
    """Remove what LangGraph's own saver stored, where no erasure would reach it any more.

    A pending review has a copy of its state, and a run that was under way starts again.
    """
    present = sa.inspect(op.get_bind()).get_table_names()
    if "checkpoint_migrations" in present:
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            if table in present:
                op.execute(f"DELETE FROM {table} WHERE thread_id ~ '^[0-9a-f]{{32}}[.][0-9]+$'")
