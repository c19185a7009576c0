"""Replaces a collection on a Qdrant server by a copy, while other processes write to it.

The server keeps a deleted point's bytes until it vacuums, which it may never do. A copy has none.
A writer changes the original first, and then each copy. So if a point is still the same in the
original after it has been copied, any later change to it reaches the copy later too.
"""

import uuid
from typing import Any

from qdrant_client import QdrantClient, models

from hintgate.errors import Unavailable
from hintgate.infra.qdrant.aliases import BATCH_POINTS, Aliases, unless_missing
from hintgate.infra.qdrant.payloads import DENSE

_ATTEMPTS = 10


def replace_by_copy(client: QdrantClient, aliases: Aliases, alias: str) -> None:
    """Of several that do this at once, the first to finish makes the others start again."""
    for _ in range(_ATTEMPTS):
        if (original := aliases.target(alias)) is None:
            aliases.cancel_copies(alias)
            return
        with unless_missing():
            config: Any = client.get_collection(original).config
            layout = (config.metadata["embedder"], config.params.vectors[DENSE].size)
            copy = aliases.create_copy(alias, uuid.uuid4().hex[:12], *layout)
            _copy_points(client, original, copy)
            made = aliases.target(copy)
            if aliases.target(alias) == original:
                aliases.move(copy, alias)
                # Another copy may have been begun before the deletion, and hold what it deleted.
                if aliases.target(alias) == made:
                    return
    raise Unavailable("Other erasures kept replacing the index.", "Try again when they are done.")


def _copy_points(client: QdrantClient, original: str, copy: str) -> None:
    offset, more = None, True
    while more:
        page, offset = client.scroll(original, limit=BATCH_POINTS, offset=offset, with_vectors=True)
        more = offset is not None
        pending: dict[Any, Any] = {record.id: record for record in page}
        while pending:
            _write(client, copy, pending)
            now = {row.id: row for row in client.retrieve(original, [*pending], with_vectors=True)}
            pending = {id_: now.get(id_) for id_, was in pending.items() if now.get(id_) != was}


def _write(client: QdrantClient, name: str, records: dict[Any, Any]) -> None:
    """Write the records by id, and delete the ids that have None."""
    if gone := [id_ for id_, record in records.items() if record is None]:
        client.delete(name, models.PointIdsList(points=gone))
    points = [
        models.PointStruct(id=record.id, vector=record.vector, payload=record.payload)
        for record in filter(None, records.values())
    ]
    if points:
        client.upsert(name, points)
