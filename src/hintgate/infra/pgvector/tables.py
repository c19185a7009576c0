"""The index's tables. Each collection has three of its own, which a shared catalogue names."""

from dataclasses import dataclass

PREFIX = "hintgate_index_"
CATALOGUE = f"{PREFIX}collections"
IDENTITY = f"{PREFIX}identity"
LOCKS = f"{PREFIX}locks"
ALL_CHUNKS = 1 << 32
"""The term under which all chunks are counted."""

CREATE_SHARED = (
    f"CREATE TABLE IF NOT EXISTS {CATALOGUE} (name text PRIMARY KEY, store text NOT NULL,"
    " embedder text NOT NULL, width int NOT NULL, has_graph bool NOT NULL DEFAULT false,"
    " build_began timestamptz) WITH (vacuum_truncate = false)",
    f"CREATE TABLE IF NOT EXISTS {IDENTITY} (value text PRIMARY KEY)",
    f"CREATE TABLE IF NOT EXISTS {LOCKS} (document uuid PRIMARY KEY)"
    " WITH (vacuum_truncate = false)",
)

_HALF_PRECISION_WIDTH = 4000  # the widest that HNSW takes


@dataclass(frozen=True)
class Store:
    """One collection's contents, under a name that a promotion does not change."""

    id: str
    embedder: str
    width: int
    has_graph: bool
    extension: str
    """The schema of pgvector's types and functions, quoted."""

    @property
    def chunks(self) -> str:
        return f"{PREFIX}{self.id}_chunks"

    @property
    def keywords(self) -> str:
        return f"{PREFIX}{self.id}_keywords"

    @property
    def counts(self) -> str:
        return f"{PREFIX}{self.id}_counts"

    @property
    def graph(self) -> str:
        return f"{PREFIX}{self.id}_graph"

    @property
    def binary_graph(self) -> bool:
        return self.width > _HALF_PRECISION_WIDTH

    def rough_distance(self, vector: str) -> str:
        """The distance by which the graph is ordered."""
        operator = f"OPERATOR({self.extension}.{'<~>' if self.binary_graph else '<#>'})"
        return f"{self._rough('embedding')} {operator} {self._rough(vector)}"

    def create_graph(self) -> str:
        kind = "bit_hamming_ops" if self.binary_graph else "halfvec_ip_ops"
        return (
            f"CREATE INDEX CONCURRENTLY {self.graph} ON {self.chunks}"
            f" USING hnsw (({self._rough('embedding')}) {self.extension}.{kind})"
        )

    def create(self) -> list[str]:
        """No id is unique, since a writer adds its rows before it locks and deletes the old."""
        shared = "id uuid, stamp bigint, first_day int, last_day int, labels uuid[]"
        never_shrunk = "vacuum_truncate = false"  # which would lock out searches
        return [
            f"CREATE TABLE {self.chunks} ({shared}, document uuid, start bigint,"
            f" embedding {self.extension}.vector({self.width}), payload bytea)"
            f" WITH ({never_shrunk})",
            f"CREATE TABLE {self.keywords} ({shared}, terms int, keys int[],"
            f" weights {self.extension}.sparsevec)"
            f" WITH ({never_shrunk}, toast_tuple_target = 8160)",
            f"CREATE TABLE {self.counts} (term bigint PRIMARY KEY, chunks bigint NOT NULL)"
            f" WITH ({never_shrunk}, fillfactor = 80)",
            # Statistics would keep samples of erased text, and slow the planning of each search.
            f"ALTER TABLE {self.chunks} ALTER embedding SET STORAGE MAIN,"
            " ALTER embedding SET STATISTICS 0, ALTER payload SET STATISTICS 0",
            f"ALTER TABLE {self.keywords} ALTER weights SET STORAGE MAIN,"
            " ALTER weights SET STATISTICS 0, ALTER keys SET STATISTICS 0",
            f"ALTER TABLE {self.counts} ALTER term SET STATISTICS 0",
            f"CREATE INDEX ON {self.chunks} (id)",
            f"CREATE INDEX ON {self.chunks} (document, start)",
            f"CREATE INDEX ON {self.chunks} USING gin (labels) WITH (fastupdate = off)",
            f"CREATE INDEX ON {self.keywords} (id)",
            f"CREATE INDEX {self.keywords}_keys ON {self.keywords} USING gin (keys, labels)",
        ]

    def _rough(self, vector: str) -> str:
        if self.binary_graph:
            return f"{self.extension}.binary_quantize({vector})::bit({self.width})"
        return f"{vector}::{self.extension}.halfvec({self.width})"
