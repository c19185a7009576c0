"""Uploaded files, where they are kept outside the database. All of it blocks.

Each has a key of its own, which is listed as litter whenever no document has it. So a crash at any
point leaves nothing behind for good.
"""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import delete, select

from hintgate.app.db.backends import Files
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import OrphanFileRow
from hintgate.app.documents.uploads import Upload
from hintgate.errors import Unavailable

_TO_CLAIM = timedelta(hours=1)


class Originals:
    def __init__(self, database: Database, files: Files | None) -> None:
        self._database = database
        self._files = files

    def keep(self, upload: Upload) -> Upload:
        if self._files is None:
            return upload
        orphan = OrphanFileRow(key=uuid.uuid4().hex, due_at=now() + _TO_CLAIM)
        self._database.transaction(lambda session: session.add(orphan))
        self._files.put(orphan.key, upload.content)
        return replace(upload, key=orphan.key)

    def whole(self, upload: Upload) -> Upload | None:
        """None if its file is gone."""
        if upload.key is None:
            return upload
        content = self._required().get(upload.key)
        return None if content is None else replace(upload, content=content)

    def sweep(self) -> None:
        due = select(OrphanFileRow.key).where(OrphanFileRow.due_at <= now()).limit(100)
        while keys := self._database.transaction(lambda x: x.scalars(due).all(), "read"):
            self._delete(keys)

    def _delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._required().delete(key)
        done = delete(OrphanFileRow).where(OrphanFileRow.key.in_(keys))
        self._database.transaction(lambda session: session.execute(done))

    def _required(self) -> Files:
        if self._files is None:
            raise Unavailable("Uploads were stored in S3.", "Set HINTGATE_DOCUMENTS_S3_URI again.")
        return self._files
