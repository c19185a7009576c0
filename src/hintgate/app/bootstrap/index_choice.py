"""Which index an installation uses. On PostgreSQL that depends on what the database says."""

from dataclasses import dataclass

from hintgate.app.config.home import Home
from hintgate.app.config.settings import IndexKind, Settings, secret_value
from hintgate.errors import InvalidInput

_PREFIXES: dict[str, IndexKind] = {"edge": "embedded", "pgvector": "pgvector"}


@dataclass(frozen=True)
class IndexChoice:
    kind: IndexKind
    reason: str
    remedy: str | None = None
    """How to get pgvector, for an installation that has the embedded index without asking."""
    first_use: bool = False
    """Whether the database is known to name no index yet."""

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy or ''}".strip()


def choose_index(settings: Settings) -> IndexChoice:
    """An installation keeps the index that it has, unless the settings name another."""
    url = secret_value(settings.database_url)
    if url is None or settings.index or settings.qdrant_url:
        return index_for_new(settings)
    from hintgate.app.documents.index_use import index_named_by

    identity = index_named_by(url)
    kind = identity and kind_of(identity)
    if kind == "pgvector":
        return IndexChoice("pgvector", "The index is in PostgreSQL, with pgvector.")
    if kind == "embedded":
        return IndexChoice(
            "embedded",
            "This database has the embedded index, so only one process can use it at a time.",
            "To move the index to pgvector, stop that process and run `hintgate migrate`.",
        )
    new = index_for_new(settings)
    return IndexChoice(new.kind, new.reason, new.remedy, first_use=identity is None)


def index_for_new(settings: Settings) -> IndexChoice:
    if settings.index:
        return IndexChoice(settings.index, f"HINTGATE_INDEX is {settings.index}.")
    if settings.qdrant_url:
        return IndexChoice("qdrant", "HINTGATE_QDRANT_URL is set.")
    if (url := secret_value(settings.database_url)) is None:
        return IndexChoice("embedded", "No server is named for the database or the index.")
    if (why := pgvector_problem(url)) is None:
        return IndexChoice("pgvector", "PostgreSQL has pgvector.")
    return IndexChoice(
        "embedded",
        f"The index is the embedded one, which only one process can use. {why}",
        "Once pgvector can be used, run `hintgate migrate`.",
    )


def index_home(settings: Settings) -> Home:
    """The home of the embedded index. A new database does not take the place of SQLite's."""
    home, url = Home(settings.home), secret_value(settings.database_url)
    if url and home.for_postgresql().path.exists():
        return home.for_postgresql()
    if url and home.database.exists():
        from hintgate.app.documents.index_use import index_named_by

        if kind_of(index_named_by(url) or "") != "embedded":
            return home.for_postgresql()
    return home


def pgvector_problem(url: str) -> str | None:
    from hintgate.infra.pgvector.extension import unusable

    return unusable(url)


def kind_of(identity: str) -> IndexKind:
    """The kind of the index that gave itself this identity."""
    return next((kind for start, kind in _PREFIXES.items() if identity.startswith(start)), "qdrant")


def require_shared_stores(settings: Settings, cause: str, otherwise: str) -> None:
    """Raise unless several processes can work at once. `cause` says what needs that."""
    if settings.database_url is None:
        raise InvalidInput(cause, f"Set HINTGATE_DATABASE_URL, or {otherwise}.")
    if (choice := choose_index(settings)).kind == "embedded":
        remedy = choice.remedy or "Unset it, and run `hintgate migrate`."
        raise InvalidInput(f"{cause} {choice.reason}", f"{remedy} Or {otherwise}.")
