"""Uploaded files, where they are kept outside the database. All of it blocks.

Each has a key of its own, which is listed as an orphan whenever no document has it. So a crash at
any point leaves nothing behind for good.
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

_ORPHAN_AFTER = timedelta(hours=1)


class Originals:
    def __init__(self, database: Database, files: Files | None) -> None:
        self._database = database
        self._files = files

    def keep(self, upload: Upload) -> Upload:
        if self._files is None:
            return upload
        key, due_at = uuid.uuid4().hex, now() + _ORPHAN_AFTER
        self._database.transaction(lambda db: db.add(OrphanFileRow(key=key, due_at=due_at)))
        self._files.put(key, upload.content)
        return replace(upload, key=key)

    def with_content(self, upload: Upload) -> Upload | None:
        """Return the upload with its content, or None if its file is gone."""
        if upload.key is None:
            return upload
        content = self._require_files().get(upload.key)
        return None if content is None else replace(upload, content=content)

    def sweep(self) -> None:
        due = select(OrphanFileRow.key).where(OrphanFileRow.due_at <= now()).limit(100)
        while keys := self._database.transaction(lambda session: [*session.scalars(due)], "read"):
            self._delete(keys)

    def _delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._require_files().delete(key)
        done = delete(OrphanFileRow).where(OrphanFileRow.key.in_(keys))
        self._database.transaction(lambda session: session.execute(done), "update")

    def _require_files(self) -> Files:
        if self._files is None:
            raise Unavailable("Uploads were stored in S3.", "Set HINTGATE_DOCUMENTS_S3_URI again.")
        return self._files
