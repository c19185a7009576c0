"""Entries as rows in PostgreSQL's binary form, and scopes as conditions on those rows.

Names are stored as hashes and the chunk as bytes, so no character is special to the database.
"""

import hashlib
import json
import re
import struct
from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Keywords, Vector
from hintgate.infra.index_records import chunk_of, payload_of, required_labels
from hintgate.infra.pgvector.connections import Packed

SPARSE_WIDTH = 1_000_000_000
"""The widest sparse vector. Two terms share a place in it about once in so many pairs."""
TIERS = {1.3: 0x5BD1E995, 1.7: 0x2C1B3C6D}
"""A term with at least this weight has a further key: its id with these bits flipped."""

_SPARSE_TERMS = 16_000  # the most that a sparse vector holds
_INT, _UUID = 23, 2950  # the types' ids
_CHUNK_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def hashed(*names: str) -> str:
    """The names as one UUID."""
    text = json.dumps(names).encode()
    return hashlib.blake2b(text, digest_size=16).hexdigest()


def array(values: Iterable[object]) -> str:
    """An array of numbers or UUIDs."""
    return "{" + ",".join(map(str, values)) + "}"


def id_array(chunk_ids: Iterable[str]) -> str:
    return array(id_ for id_ in chunk_ids if _CHUNK_ID.fullmatch(id_))


def key_of(term: int, tier: int = 0) -> int:
    """The term's id as a signed integer of 32 bits."""
    return ((term ^ tier) + (1 << 31)) % (1 << 32) - (1 << 31)


def admitting(scope: Scope, values: list[object]) -> str:
    """The condition for what the scope admits. Its parameters are appended to `values`."""
    conditions = ["true"]
    for field, wanted in required_labels(scope):
        values.append(array(hashed(field, label) for label in wanted))
        conditions.append(f"labels && ${len(values)}::uuid[]")
    if scope.as_of:
        values.append(scope.as_of.toordinal())
        conditions.append(f"${len(values)}::int BETWEEN first_day AND last_day")
    return " AND ".join(conditions)


def pack_vector(vector: Vector) -> Packed:
    """At unit length, so that an inner product is a cosine."""
    unit = vector / (np.linalg.norm(vector) or 1)
    return Packed(struct.pack(">hh", len(unit), 0) + unit.astype(">f4").tobytes())


def pack_sparse(keywords: Keywords) -> Packed:
    weights = {term % SPARSE_WIDTH: weight for term, weight in keywords.items() if weight}
    size = len(places := sorted(weights)[:_SPARSE_TERMS])
    header = struct.pack(">3i", SPARSE_WIDTH, size, 0)
    return Packed(header + struct.pack(f">{size}i{size}f", *places, *map(weights.get, places)))


def unpack_vector(packed: bytes) -> Vector:
    return np.frombuffer(packed, ">f4", offset=4).astype(np.float32)


def unpack_chunk(payload: bytes) -> Chunk:
    return chunk_of(json.loads(payload.decode(errors="surrogatepass")))


def pack_entry(entry: Entry, stamp: int) -> tuple[bytes, bytes]:
    """Its rows for a binary COPY: into the table of chunks, and into that of keywords."""
    payload = payload_of(entry)
    labels = [hashed(field, label) for field in ("readers", "tags") for label in payload.pop(field)]
    shared = (
        bytes.fromhex(entry.chunk.id.replace("-", "")),
        struct.pack(">q", stamp),
        struct.pack(">i", payload.get("first_day", date.min.toordinal())),
        struct.pack(">i", payload.get("last_day", date.max.toordinal())),
        _array(_UUID, len(labels), bytes.fromhex("".join(f"00000010{one}" for one in labels))),
    )
    text = json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    chunk = (
        bytes.fromhex(hashed(entry.chunk.document_id)),
        struct.pack(">q", entry.chunk.start),
        pack_vector(entry.vector),
        text.encode(errors="surrogatepass"),
    )
    return _row(*shared, *chunk), _row(*shared, *_keywords(entry.keywords))


def copy_data(rows: Sequence[bytes]) -> bytes:
    return b"".join((b"PGCOPY\n\xff\r\n\0", bytes(8), *rows, b"\xff\xff"))


def _keywords(keywords: Keywords) -> tuple[bytes, bytes, bytes]:
    """The number of terms, the keys, which begin with the terms, and the weights."""
    keys = list(keywords)
    for least, tier in TIERS.items():
        keys += [term ^ tier for term, weight in keywords.items() if weight >= least]
    items = np.full((len(keys), 2), 4, ">u4")  # each after its length
    items[:, 1] = keys
    terms = struct.pack(">i", len(keywords))
    return terms, _array(_INT, len(keys), items.tobytes()), pack_sparse(keywords)


def _array(kind: int, size: int, items: bytes) -> bytes:
    return struct.pack(">5i", 1, 0, kind, size, 1) + items


def _row(*fields: bytes) -> bytes:
    sized = (len(field).to_bytes(4) + field for field in fields)
    return len(fields).to_bytes(2) + b"".join(sized)
