"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "answers",
        sa.Column("number", number, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("draft", sa.JSON, nullable=False),
        sa.Column("sources", sa.JSON, nullable=False),
        sa.Column("written", sa.Boolean, nullable=False),
        sa.Column("scope", sa.JSON, nullable=False),
        sa.Column("run_id", sa.Text, index=True),
        sa.Column("saved_by", sa.Text, nullable=False),
        sa.Column("saved_at", moment, nullable=False),
        sa.Column("retired", sa.Text),
    )
    op.create_index("ix_answers_question", "answers", ["collection", "signature"])
    op.create_table(
        "certificates",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("setup", sa.JSON, nullable=False),
        sa.Column("threshold", sa.Double, nullable=False),
        sa.Column("max_error", sa.Double, nullable=False),
        sa.Column("released", number, nullable=False),
        sa.Column("wrong", number, nullable=False),
        sa.Column("issued_by", sa.Text, nullable=False),
        sa.Column("issued_at", moment, nullable=False),
    )
    op.create_table(
        "promotions",
        sa.Column("number", number, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("base", sa.Text, nullable=False),
        sa.Column("rolled_back", sa.Boolean, nullable=False),
        sa.Column("promoted_by", sa.Text, nullable=False),
        sa.Column("promoted_at", moment, nullable=False),
        sa.Column("comparisons", sa.JSON, nullable=False),
        sa.Column("manifest", sa.Text, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "collections",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("embedder", sa.Text, nullable=False),
        sa.Column("rebuilding_with", sa.Text),
        sa.Column("created_at", moment, nullable=False),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("attempts", number, nullable=False),
        sa.Column("due_at", moment, nullable=False, index=True),
        sa.Column("created_at", moment, nullable=False),
    )
    op.create_table(
        "flags",
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("document_id", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("flagged_by", sa.Text, nullable=False),
        sa.Column("flagged_at", moment, nullable=False),
    )
    op.create_table(
        "gaps",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("times", number, nullable=False),
        sa.Column("last_asked_at", moment, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("scope", sa.JSON, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False, index=True),
    )
    op.create_index("ix_gaps_commonest", "gaps", ["times", "last_asked_at"])
    op.create_table(
        "facts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("groups", sa.JSON, nullable=False),
        sa.Column("collections", sa.JSON),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("expires_at", moment),
        sa.Column("revoked_at", moment),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("key_digest", sa.Text),
        sa.Column("grant", sa.JSON),
        sa.Column("expires_at", moment, nullable=False),
    )
    op.create_table(
        "litter",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("due_at", moment, nullable=False),
    )
    op.create_table(
        "readings",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("document_id", sa.Text, primary_key=True, index=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("part_of", sa.Text, index=True),
        sa.Column("readers_then", sa.Text, nullable=False),
        sa.Column("readers_now", sa.Text, nullable=False),
    )
    op.create_table(
        "hint_batches",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("keys", sa.JSON, nullable=False),
        sa.Column("day", sa.Text, nullable=False),
        sa.Column("reserved_usd", sa.Double, nullable=False),
        sa.Column("outcome", sa.JSON),
        sa.Column("created_at", moment, nullable=False),
    )
    op.create_table(
        "journal",
        sa.Column("number", number, primary_key=True),
        sa.Column("at", moment, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, index=True),
        sa.Column("detail", sa.JSON, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("strategy", sa.Text, nullable=False),
        sa.Column("budget", sa.JSON, nullable=False),
        sa.Column("asker", sa.Text, nullable=False),
        sa.Column("scope", sa.JSON, nullable=False),
        sa.Column("conversation_id", sa.Text, index=True),
        sa.Column("history", sa.JSON, nullable=False),
        sa.Column("follow_up", sa.Boolean, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("request_digest", sa.Text),
        sa.Column("audit", sa.Text),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("lease", number, nullable=False),
        sa.Column("leased_until", moment),
        sa.Column("thread", number, index=True),
        sa.Column("starts", number, nullable=False),
        sa.Column("resolved_question", sa.Text),
        sa.Column("released", sa.JSON),
        sa.Column("confidence", sa.Double),
        sa.Column("checkpoint", sa.Text),
        sa.Column("calibrated", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("review_id", sa.Text),
        sa.Column("reviewed", sa.Boolean, nullable=False),
        sa.Column("reused_from", sa.Text),
        sa.Column("helpful", sa.Boolean),
        sa.Column("trace", sa.Text),
        sa.Column("closest", sa.JSON, nullable=False),
        sa.Column("steps", sa.JSON, nullable=False),
        sa.Column("usage", sa.JSON, nullable=False),
        sa.Column("observed", sa.JSON, nullable=False),
        sa.Column("created_at", moment, nullable=False, index=True),
        sa.Column("updated_at", moment, nullable=False),
        sa.UniqueConstraint("asker", "idempotency_key"),
    )
    op.create_index("ix_runs_asker", "runs", ["asker", "created_at"])
    op.create_table(
        "spending",
        sa.Column("day", sa.Text, primary_key=True),
        sa.Column("usd", sa.Double, nullable=False),
    )
    op.create_table(
        "tallies",
        sa.Column("span", number, primary_key=True),
        sa.Column("period", number, primary_key=True),
        sa.Column("metric", sa.Text, primary_key=True),
        sa.Column("bucket", number, primary_key=True),
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("observations", number, nullable=False),
        sa.Column("total", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "audits",
        sa.Column("number", number, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("setup", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double),
        sa.Column("releasable", sa.Boolean, nullable=False),
        sa.Column("released", sa.Boolean, nullable=False),
        sa.Column("right", sa.Boolean),
        sa.Column("judged_by", sa.Text),
        sa.Column("judged_at", moment),
        sa.Column("spent", sa.Boolean, nullable=False),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("scope", sa.JSON, nullable=False),
        sa.Column("comment", sa.Text),
        sa.Column("draft", sa.JSON),
        sa.UniqueConstraint("run_id", "origin"),
    )
    op.create_index("ix_audits_setup", "audits", ["setup", "spent"])
    op.create_table(
        "documents",
        sa.Column("collection", sa.Text, sa.ForeignKey("collections.name"), primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("error", sa.Text),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("part_of", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("stamp", sa.Text),
        sa.Column("updated_at", moment, nullable=False),
        sa.Column("upload_kind", sa.Text, nullable=False),
        sa.Column("upload_digest", sa.Text, nullable=False),
        sa.Column("upload_attributes", sa.JSON, nullable=False),
        sa.Column("upload_key", sa.Text),
        sa.Column("version", sa.Text),
        sa.Column("title", sa.Text),
        sa.Column("markup", sa.Text),
        sa.Column("attributes", sa.JSON, nullable=False),
        sa.Column("chunks", number, nullable=False),
        sa.Column("indexed", sa.Boolean, nullable=False, index=True),
        sa.Column("rebuilt", sa.Boolean, nullable=False, index=True),
        sa.Column("layout", sa.JSON, nullable=False),
        sa.Column("text", sa.Text),
        sa.Column("upload", sa.LargeBinary, nullable=False),
    )
    op.create_index("ix_documents_parts", "documents", ["collection", "part_of"])
    op.create_table(
        "marks",
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("step", number, primary_key=True),
        sa.Column("good", sa.Boolean, nullable=False),
        sa.Column("kind", sa.Text),
        sa.Column("marked_by", sa.Text, nullable=False),
    )
    op.create_table(
        "reviews",
        sa.Column("number", number, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("escalation", number, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("twins", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double, nullable=False),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("found_overdue", sa.Boolean, nullable=False),
        sa.Column("claimed_by", sa.Text),
        sa.Column("claimed_until", moment),
        sa.Column("decided_by", sa.Text),
        sa.Column("decided_at", moment),
        sa.Column("judges_draft", sa.Boolean, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("decision", sa.JSON),
        sa.Column("state", sa.JSON, nullable=False),
        sa.UniqueConstraint("run_id", "escalation"),
    )
    op.create_index(
        "ix_reviews_queue", "reviews", ["status", "number", "collection", "cause", "created_at"]
    )
    op.create_index("ix_reviews_twins", "reviews", ["status", "twins", "number"])
    _make_journal_append_only()


def _make_journal_append_only() -> None:
    refusal = "'the journal is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER journal_no_{change.lower()} BEFORE {change} ON journal "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION journal_refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER journal_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON journal "
            "EXECUTE FUNCTION journal_refuse()"
        )
