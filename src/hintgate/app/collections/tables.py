from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class CollectionRow(Base):
    __tablename__ = "collections"

    name: Mapped[str] = mapped_column(primary_key=True)
    embedder: Mapped[str]
    rebuilding_with: Mapped[str | None]  # the embedder of the index that is being built beside it
    created_at: Mapped[datetime] = mapped_column(default=now)
