"""Documents keep what each source said of their access, and runs know of deleted documents."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_RESTRICTIONS = ("groups", "valid_from", "valid_until")


def upgrade() -> None:
    for name, kind, default in (
        ("own_restrictions", sa.JSON(), sa.text("'{}'")),
        ("uploaded_by", sa.Text(), sa.text("'local'")),
        ("reader", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), sa.text("0")),
        ("narrowed", sa.Boolean(), sa.false()),
    ):
        op.add_column("documents", sa.Column(name, kind, nullable=False, server_default=default))
    op.create_index("ix_documents_narrowed", "documents", ["narrowed"])
    op.add_column(
        "readings", sa.Column("deleted", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE readings SET deleted = true WHERE document_id != '' AND NOT EXISTS (SELECT 1 FROM"
        " documents WHERE collection = readings.collection AND id = readings.document_id)"
    )
    _separate_statements()


def _separate_statements() -> None:
    """A restriction that its uploader did not give is the document's own."""
    texts = (sa.column(name, sa.Text) for name in ("collection", "id", "upload_kind"))
    stated = ("attributes", "upload_attributes", "own_restrictions")
    documents = sa.table("documents", *texts, *(sa.column(name, sa.JSON) for name in stated))
    connection = op.get_bind()
    for row in connection.execute(sa.select(documents)).all():
        given = row.upload_attributes if row.upload_kind == "file" else {}
        known = (
            row.attributes if row.upload_kind == "file" else row.attributes | row.upload_attributes
        )
        own = {name: known[name] for name in _RESTRICTIONS if name in known and name not in given}
        if own or given != row.upload_attributes:
            named = documents.update().filter_by(collection=row.collection, id=row.id)
            connection.execute(named.values(upload_attributes=given, own_restrictions=own))
