from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class CollectionRow(Base):
    __tablename__ = "collections"

    name: Mapped[str] = mapped_column(primary_key=True)
    embedder: Mapped[str]
    rebuilding_with: Mapped[str | None]  # the embedder of the index that is being built beside it
    embedder_chosen: Mapped[bool] = mapped_column(default=True)  # or else its documents decide
    switch_failed: Mapped[bool] = mapped_column(default=False)  # since its text last changed
    # The sums of its documents', and when one of those last changed.
    latin_bytes: Mapped[int] = mapped_column(default=0)
    other_bytes: Mapped[int] = mapped_column(default=0)
    text_changed_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
