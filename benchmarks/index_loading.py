"""What the benchmarks of the pgvector index share: collections that are loaded once and kept."""

import json
import sys
from contextlib import closing, contextmanager

import synthetic_chunks
from served import timed

from hintgate.infra.pgvector.index import PgVectorIndex
from hintgate.infra.qdrant.edge import EdgeIndex


@contextmanager
def indexes(url, work):
    """Both kinds, by name. The database must be one that nothing else uses."""
    with closing(EdgeIndex(work / "edge")) as edge, closing(PgVectorIndex(url)) as pgvector:
        noted = work / "identity.txt"
        known = noted.read_text() if noted.exists() else None
        if (identity := pgvector.attach(known)) != known:
            for stale in work.glob("pgvector *.json"):
                stale.unlink()
            noted.write_text(identity)
        yield {"embedded": edge, "pgvector": pgvector}


def load(kind, index, name, real, size, work):
    """Go on from where an earlier run stopped. Returns the seconds of writing and optimising."""
    notes = work / f"{kind} {name}.json"
    done = json.loads(notes.read_text()) if notes.exists() else {"chunks": 0, "write": 0}
    for start in range(done["chunks"], size, synthetic_chunks.BATCH):
        entries = synthetic_chunks.batch(real, start, size)
        ids = [entry.chunk.document_id for entry in entries] if start >= len(real) else []
        done["write"] += timed(index.replace, name, ids, entries)[0]
        done["chunks"] = start + len(entries)
        notes.write_text(json.dumps(done))
    if "optimize" not in done:
        done["optimize"] = timed(index.optimize, name)[0]
        notes.write_text(json.dumps(done))
        print(f"Loaded {name} into the {kind} index: {done}", file=sys.stderr, flush=True)
    return done
