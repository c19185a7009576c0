"""The collections of one index on a Qdrant server, which many processes change with no lock.

Readers use an alias, which moves in one step. A copy that is being made has an alias that starts
with its original's. A collection also gets a mark with its first alias, and is deleted once that
is all it has. So no process deletes a collection that another has made and not yet named.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import UnexpectedResponse

from hintgate.corpus.index import Fence
from hintgate.infra.qdrant.payloads import DENSE, SPARSE, Dialect
from hintgate.text.digest import digest

SERVER = Dialect(
    models,
    models.Range,
    models.PointStruct,
    lambda ids: models.HasIdCondition(has_id=[*ids]),
    keyword=models.PayloadSchemaType.KEYWORD,
    integer=models.PayloadSchemaType.INTEGER,
)
BATCH_POINTS = 200  # a request may have 32 MB

_COPY, _MARK = "-copy-", "used-"


class Aliases:
    def __init__(self, client: QdrantClient, identity: str) -> None:
        self._client = client
        self._identity = identity

    def of(self, collection: str) -> str:
        return f"{self._identity}-{digest(collection)[:16]}"

    def target(self, alias: str) -> str | None:
        return self._all().get(alias)

    def to_write(self, alias: str) -> list[str]:
        """Return the collection that has this alias, followed by the copies being made of it."""
        targets = self._all()
        named = [alias, *_copies(targets, alias)] if alias in targets else []
        return [targets[name] for name in named]

    def create(self, alias: str, embedder: str, dimensions: int, fence: Fence) -> None:
        """Workers that do this at once choose the same name, and so make one collection."""
        used = set((targets := self._all()).values())
        names = (f"{alias}-{digest(embedder)[:8]}-{number}" for number in count())
        name = next(name for name in names if name not in used)
        if alias not in targets:
            self._create_collection(name, embedder, dimensions)
            fence()
            if self.target(alias) is None:
                self._name(name, alias)

    def create_copy(self, alias: str, unique: str, embedder: str, dimensions: int) -> str:
        """Return the alias of a new, empty collection, to which writers now write too."""
        self._create_collection(name := f"{alias}-{unique}", embedder, dimensions)
        self._name(name, copy := f"{alias}{_COPY}{unique}")
        return copy

    def move(self, source: str, alias: str) -> None:
        """Give the source's collection this alias, and cancel the other copies of both.

        It fails if the source is gone, so a cancelled copy never takes its original's place.
        """
        renaming = models.RenameAlias(old_alias_name=source, new_alias_name=alias)
        self._client.update_collection_aliases([models.RenameAliasOperation(rename_alias=renaming)])
        self._remove(_copies(self._all(), source, alias))

    def drop(self, alias: str) -> None:
        targets = self._all()
        self._remove([*_copies(targets, alias), *({alias} & targets.keys())])

    def cancel_copies(self, *aliases: str) -> None:
        self._remove(_copies(self._all(), *aliases))

    def _all(self) -> dict[str, str]:
        aliases = self._client.get_aliases().aliases
        return {alias.alias_name: alias.collection_name for alias in aliases}

    def _create_collection(self, name: str, embedder: str, dimensions: int) -> None:
        try:
            self._client.create_collection(
                name,
                {DENSE: models.VectorParams(size=dimensions, distance=models.Distance.COSINE)},
                {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                shard_number=1,  # each shard would have its own IDF
                metadata={"embedder": embedder},
            )
        except UnexpectedResponse as error:
            if b"already exists" not in error.content:
                raise
        for key, kind in SERVER.missing_indexes(()).items():
            self._client.create_payload_index(name, key, kind)

    def _name(self, name: str, alias: str) -> None:
        both = (alias, _MARK + name)
        creations = (models.CreateAlias(collection_name=name, alias_name=new) for new in both)
        self._client.update_collection_aliases(
            [models.CreateAliasOperation(create_alias=creation) for creation in creations]
        )

    def _remove(self, aliases: list[str]) -> None:
        """Remove these aliases, then every collection of this index that is no longer in use."""
        changes: list[Any] = [
            models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=alias))
            for alias in aliases
        ]
        if changes:
            self._client.update_collection_aliases(changes)
        names = [collection.name for collection in self._client.get_collections().collections]
        targets = self._all()
        in_use = {name for alias, name in targets.items() if alias != _MARK + name}
        for name in set(names) - in_use:
            unmarked = name.startswith(f"{self._identity}-data-")  # by an earlier release
            if name.startswith(f"{self._identity}-") and (unmarked or _MARK + name in targets):
                self._client.delete_collection(name)


def _copies(targets: dict[str, str], *aliases: str) -> list[str]:
    return [name for name in targets if name.startswith(tuple(alias + _COPY for alias in aliases))]


@contextmanager
def unless_missing() -> Iterator[None]:
    """End the block early if its collection or alias is gone."""
    try:
        yield
    except UnexpectedResponse as error:
        # Only Qdrant's own 404. A proxy's must not pass for an empty collection.
        if error.status_code != 404 or not re.search(rb"ollection|Alias", error.content):
            raise
    except ValueError as error:  # the client's local mode
        if not re.search("not found|does not exist", str(error)):
            raise
