"""HINTGATE_HOME: one installation's data. One process holds it at a time."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from hintgate.errors import Conflict, Unavailable


class HomeLocked(Conflict):
    pass


@dataclass(frozen=True)
class Remote:
    url: str
    key: str | None = field(repr=False)


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "hintgate.sqlite"
        self.graph_state = path / "graph-state.sqlite"
        self.hint_cache = path / "hint-cache.sqlite"
        self.index = path / "index"
        self.checkpoint = path / "checkpoint"
        self.evals = path / "evals"
        self.memo = path / "memo.sqlite"
        self.source_cache = path / "source-cache"
        self.source_key = path / "source.key"  # no backup has it
        self.identity_file = path / "identity"  # there once PostgreSQL has used the home's index
        self._address = path / "server.url"

    def create(self) -> None:
        """Make the folder, readable only by its owner."""
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from None

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Lock the home. The system drops the lock when its process dies, however that happens."""
        lock = FileLock(self.path / "lock", thread_local=False)
        self.create()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            holder = f"The server at {other.url}" if (other := self.server()) else "Another command"
            raise HomeLocked(
                f"{holder} is using {self.path}.",
                "Stop it or let it finish, or set HINTGATE_HOME to another folder.",
            ) from None
        except OSError as error:
            raise self._unusable(error) from None
        try:
            self._address.unlink(missing_ok=True)  # a killed server's
            yield
        finally:
            self._address.unlink(missing_ok=True)
            lock.release()

    def for_postgresql(self) -> "Home":
        """Where PostgreSQL's embedded index is, if this home's own belongs to SQLite."""
        return Home(self.path / "postgresql")

    def identity(self) -> str:
        """A name that lasts across restarts, and that a copy of the home does not share."""
        self.create()
        if not (file := self.identity_file).exists():
            file.write_text(uuid.uuid4().hex)
        return f"{file.read_text()}-{file.stat().st_ino}"

    def announce(self, server: Remote) -> None:
        """Tell this user's other commands where to send their work while the home is held."""
        (new := self._address.with_suffix(".new")).unlink(missing_ok=True)
        new.touch(0o600)
        new.write_text(f"{server.url} {server.key}")
        new.replace(self._address)

    def server(self) -> Remote | None:
        try:
            return Remote(*self._address.read_text().split())
        except FileNotFoundError:
            return None

    def workspace(self) -> "Home":
        """A separate home for training sets' corpora, which can be used beside a server."""
        self.create()
        return Home(self.path / "training")

    def _unusable(self, error: OSError) -> Unavailable:
        return Unavailable(
            f"{self.path} cannot be used: {error.strerror}.",
            "Set HINTGATE_HOME to a folder that you may write to.",
        )
