"""Documents are leased to the worker that indexes them."""

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    pass
