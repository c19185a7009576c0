"""Counts statements, transactions and round trips in PostgreSQL's protocol, as they pass."""

import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tests.proxy import Proxy

_STATEMENT = re.compile(r"(?:'[^']*'|[^;'])+")
_LIMIT = r"set_config\([^()]*\)"
_COLLECTION_LOCK = r"pg_advisory_xact_lock\w*\([^()]*\)"
_SET_UP = re.compile(
    r"(BEGIN|COMMIT|ROLLBACK|SET|DEALLOCATE)\b.*"
    rf"|SELECT {_LIMIT}(, ({_LIMIT}|{_COLLECTION_LOCK}))*( WHERE current_setting.*)?",
    re.IGNORECASE,
)
_KINDS = {
    "checkpoints": re.compile(r"(FROM|INTO|UPDATE) (graph_)?checkpoint(s|_\w+)\b", re.IGNORECASE),
    "index": re.compile(r"\bhintgate_index_"),
}


def kind_of(statement):
    if _SET_UP.fullmatch(statement):
        return "set-up"
    return next((kind for kind, table in _KINDS.items() if table.search(statement)), "service")


@dataclass
class Count:
    """A statement outside BEGIN and COMMIT is a transaction, and so is a batch that is sent as one.

    A statement that is sent with several rows of values counts once for each.
    """

    log: list = field(default_factory=list)
    """Each transaction's statements, with their kinds."""
    round_trips: int = 0

    def statements(self, kind="service"):
        return sum(its == kind for transaction in self.log for its, _ in transaction)

    def transactions(self, kind="service"):
        """One that has statements of several kinds is the service's, as is an empty one."""
        kinds = [{its for its, _ in transaction} - {"set-up"} for transaction in self.log]
        return sum((its.pop() if len(its) == 1 else "service") == kind for its in kinds)

    def __str__(self):
        return "\n".join(
            f"{number if place == 0 else '':>3} {kind:11} {_without_columns(statement)[:300]}"
            for number, transaction in enumerate(self.log, 1)
            for place, (kind, statement) in enumerate(transaction)
        )


def _without_columns(statement):
    return re.sub(r"(\w+\.\w+(?: AS \w+)?, )(?:\w+\.\w+(?: AS \w+)?, ){2,}", r"\1..., ", statement)


class Wire:
    def __init__(self):
        self.count, self.waiting = Count(), set()
        self.ignored = b"facts.name = 'index use by "  # a lease, which a thread renews by the clock

    def take(self):
        """Return what has passed since the last call."""
        count, self.count = self.count, Count()
        return count

    @contextmanager
    def before(self, url):
        """Yield the address at which that database is counted."""
        port = urlsplit(url).port
        proxy = Proxy(port, watcher=lambda: _Connection(self).watchers())
        (thread := threading.Thread(target=proxy.run)).start()
        try:
            yield (
                url.replace(f":{port}/", f":{proxy.port}/") + "?sslmode=disable&gssencmode=disable"
            )
        finally:
            proxy.stopping = True
            thread.join()


class _Connection:
    def __init__(self, wire):
        self._wire, self._prepared, self._portals, self._transaction = wire, {}, {}, None
        self._asked = bytearray(b"\0")  # the first message alone has no type
        self._answered, self._unanswered = bytearray(), 0

    def watchers(self):
        return self._from_client, self._from_server

    def _from_client(self, data):
        for kind, body in _messages(self._asked, data):
            counted = not (self._wire.ignored and self._wire.ignored in body)
            self._wire.count.round_trips += kind == b"c"  # the end of a COPY's rows
            if kind in b"\0QS":  # the server ends its reply to each by saying that it is ready
                self._wire.count.round_trips += counted and not self._unanswered
                self._unanswered += 1
                self._wire.waiting.add(self)
            first, second, *_ = (*body.split(b"\0", 2), b"")
            if kind == b"P":
                self._prepared[first] = second
            elif kind == b"B":
                self._portals[first] = self._prepared[second]
            elif kind in b"QE" and counted:
                self._note(first if kind == b"Q" else self._portals[first])

    def _from_server(self, data):
        for kind, body in _messages(self._answered, data):
            if kind == b"Z":
                self._unanswered -= 1
                if body == b"I":  # in no transaction
                    self._transaction = None
        if not self._unanswered:
            self._wire.waiting.discard(self)

    def _note(self, text):
        for part in _STATEMENT.findall(text.decode()):
            if statement := " ".join(part.split()):
                if self._transaction is None:
                    self._wire.count.log.append(transaction := [])
                    self._transaction = transaction
                self._transaction.append((kind_of(statement), statement))


def _messages(buffer, data):
    buffer += data
    while len(buffer) >= 5 and len(buffer) >= (end := 1 + int.from_bytes(buffer[1:5])):
        message = bytes(buffer[:1]), bytes(buffer[5:end])
        del buffer[:end]
        yield message
