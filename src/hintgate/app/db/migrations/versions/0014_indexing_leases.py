"""Documents are leased to the worker that indexes them, and no writer updates their collection."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "index_leases",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("until", _TIME, nullable=False, index=True),
        sa.Column("writing", sa.JSON, nullable=False),
        sa.Column("checks_left", _NUMBER, nullable=False),
    )
    op.create_table(
        "leased_documents",
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("document_id", sa.Text, primary_key=True),
        sa.Column("lease", sa.Text, index=True),
        sa.Column("lapses", _NUMBER, nullable=False),
    )
    op.create_table(
        "index_drops",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("flag", sa.Text, nullable=False),
    )
    op.create_table(
        "text_changes",
        sa.Column("number", _NUMBER, primary_key=True),
        sa.Column("collection", sa.Text, nullable=False, index=True),
        sa.Column("at", _TIME, nullable=False),
    )
    op.execute(
        "INSERT INTO text_changes (collection, at) SELECT name, text_changed_at FROM collections"
        " WHERE other_bytes > 0 AND NOT embedder_chosen AND NOT switch_failed"
    )
    for name in ("latin_bytes", "other_bytes", "text_changed_at"):
        op.drop_column("collections", name)
    op.create_index("ix_documents_sizes", "documents", ["collection", "other_bytes", "latin_bytes"])
    for name in ("status", "indexed", "rebuilt", "narrowed", "reread"):
        op.drop_index(f"ix_documents_{name}", "documents")
        op.create_index(f"ix_documents_{name}", "documents", [name, "collection"])
    for name in ("due_at", "leased_until"):
        op.create_index(f"ix_sources_{name}", "sources", [name])
