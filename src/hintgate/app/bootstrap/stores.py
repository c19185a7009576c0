"""The stores that the settings name. A library is imported only if it is needed."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, AsyncExitStack, closing, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import delete

from hintgate.app.bootstrap.index_choice import choose_index, index_home
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.db.backends import Backends, Files
from hintgate.app.db.database import Database
from hintgate.app.db.tables import FactRow
from hintgate.app.documents.index_use import INDEX_FACT, using_index
from hintgate.corpus.index import Index
from hintgate.graph.policies.chat.hinting import HintCache
from hintgate.infra.sqlite_hints import SqliteHints

if TYPE_CHECKING:
    from hintgate.infra.aws.backends import DynamoHints, SqsRelay
    from hintgate.infra.aws.session import Aws
    from hintgate.infra.redis_backends import RedisConnection

_AWS_SECONDS = 10
_AWS_CONNECTIONS = 16


class Stores:
    """Nothing is contacted before its first use, but for the database, to choose the index."""

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self._settings = settings
        self._stack = stack

    def index(self, folder: Path) -> Index:
        kind = choose_index(self._settings).kind
        if kind == "pgvector":
            from hintgate.infra.pgvector.index import PgVectorIndex

            return self._stack.enter_context(closing(PgVectorIndex(str(self._settings.database))))
        if kind == "qdrant" and (url := secret_value(self._settings.qdrant_url)):
            from hintgate.infra.qdrant.server import ServerIndex, connect

            server = ServerIndex(connect(url, secret_value(self._settings.qdrant_api_key)))
            return self._stack.enter_context(closing(server))
        from hintgate.infra.qdrant.edge import EdgeIndex

        return self._stack.enter_context(closing(EdgeIndex(folder)))

    def backends(self) -> Backends:
        if self._redis is None:
            return Backends(self.hints, work=self._sqs, files=self.files)
        from hintgate.infra.redis_backends import RedisCounters, RedisRelay

        events, counters = RedisRelay(self._redis), RedisCounters(self._redis)
        return Backends(self.hints, events, self._sqs, counters, self.files)

    def checks(self) -> dict[str, Callable[[], Awaitable[object]]]:
        """Return a health check for each store that hides its failures in normal use."""
        checks: dict[str, Callable[[], Awaitable[object]]] = {}
        if redis := self._redis:
            checks["Redis"] = lambda: redis.run_or_raise(lambda client: client.ping())
        others = {"DynamoDB": self._dynamo, "SQS": self._sqs}
        return checks | {name: store.check for name, store in others.items() if store}

    @cached_property
    def hints(self) -> HintCache:
        if self._dynamo or not self._redis:
            return self._dynamo or SqliteHints(Home(self._settings.home).hint_cache)
        from hintgate.infra.redis_backends import RedisHints

        return RedisHints(self._redis)

    @cached_property
    def files(self) -> Files | None:
        if (address := self._settings.documents_s3_uri) is None:
            return None
        from hintgate.infra.aws.backends import S3Files

        return S3Files(self._aws, address)

    @cached_property
    def _dynamo(self) -> "DynamoHints | None":
        if (table := self._settings.hint_table) is None:
            return None
        from hintgate.infra.aws.backends import DynamoHints

        return DynamoHints(self._aws, table)

    @cached_property
    def _sqs(self) -> "SqsRelay | None":
        if (url := self._settings.sqs_url) is None:
            return None
        from hintgate.infra.aws.backends import SqsRelay

        return SqsRelay(self._aws, str(url))

    @cached_property
    def _redis(self) -> "RedisConnection | None":
        if (url := secret_value(self._settings.redis_url)) is None:
            return None
        from hintgate.infra.redis_backends import RedisConnection

        self._stack.push_async_callback((link := RedisConnection(url)).aclose)
        return link

    @cached_property
    def _aws(self) -> "Aws":
        from hintgate.infra.aws.session import Aws

        aws = Aws(self._settings.aws_region, _AWS_SECONDS, _AWS_CONNECTIONS)
        return self._stack.enter_context(closing(aws))


def settings_for(settings: Settings, index: Index) -> Settings:
    """The settings, naming the kind of the index that was opened."""
    from hintgate.infra.qdrant.edge import EdgeIndex

    if isinstance(index, EdgeIndex):
        return settings.with_index("embedded")
    return settings.with_index(settings.index or ("qdrant" if settings.qdrant_url else "pgvector"))


def index_lease(settings: Settings, database: Database) -> AbstractContextManager[None]:
    """Keep processes with another index than the one that the settings name off the database."""
    home = Home(settings.home)
    if not database.shared:
        if home.identity_file.exists():  # back from PostgreSQL, which has changed the index since
            forget = delete(FactRow).filter_by(name=INDEX_FACT)
            database.transaction(lambda session: session.execute(forget))
            home.identity_file.unlink()
        return nullcontext()
    users = str(settings.index) if settings.replicable else index_home(settings).identity()
    return using_index(database, users, settings.lease_seconds)
