"""Stands in for a Qdrant server: its REST routes, answered by qdrant-client's local mode.

Each request is parsed by the client's own models of the API, and they take turns, as local mode
is not thread-safe. Like a server in strict mode, it refuses a filter on a field with no index.
Like a server's disk, it keeps all that was written to a collection until the collection is deleted.
"""

import json
import re
import threading
from collections import defaultdict
from urllib.parse import urlsplit

from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

from tests.loopback import Answer

DONE = {"operation_id": 0, "status": "completed"}


class Qdrant:
    def __init__(self):
        self.local = QdrantClient(":memory:")
        self.lock = threading.Lock()
        self.down = False
        self.indexed = defaultdict(dict)
        self.disk = defaultdict(list)
        self.shards = {}

    def __call__(self, method, path, headers, body):
        if self.down:
            return Answer({}, 503)
        path, given = urlsplit(path).path, json.loads(body or "{}")
        named = re.fullmatch(r"/collections/(hintgate-[^/]+)(.*)", path)
        name, route = named.groups() if named else (None, path)
        with self.lock:
            if unindexed := self.unindexed(name, given.get("filter") or {}):
                said = f"Bad request: Index required but not found for {unindexed}"
                return Answer({"status": {"error": said}}, 400)
            try:
                result = self.answer(f"{method} {route}", name, given)
            except ValueError as error:
                return refusal(error, name)
        return Answer(
            {"result": to_jsonable_python(result, by_alias=True), "status": "ok", "time": 0}
        )

    def resolve(self, name):
        aliases = {
            alias.alias_name: alias.collection_name for alias in self.local.get_aliases().aliases
        }
        return aliases.get(name, name)

    def schema(self, name):
        return self.indexed[self.resolve(name)]

    def unindexed(self, name, wanted):
        keys = {
            condition.get("key")
            for clause in ("must", "must_not")
            for condition in wanted.get(clause) or []
        }
        return keys and self.local.collection_exists(name) and keys - {None, *self.schema(name)}

    def answer(self, route, name, given):
        local = self.local
        match route:
            case "GET /aliases":
                return local.get_aliases()
            case "GET /collections":
                return local.get_collections()
            case "POST /collections/aliases":
                return local.update_collection_aliases(
                    models.ChangeAliasesOperation(**given).actions
                )
            case "GET ":
                schema = {"payload_schema": self.schema(name)}
                return local.get_collection(name).model_copy(update=schema)
            case "PUT ":
                request = models.CreateCollection(**given)
                self.shards[name] = request.shard_number
                return local.create_collection(
                    name, request.vectors, request.sparse_vectors, metadata=request.metadata
                )
            case "DELETE ":
                for kept in (self.disk, self.indexed):
                    kept.pop(name, None)
                return local.delete_collection(name)
            case "PUT /index":
                request = models.CreateFieldIndex(**given)
                info = models.PayloadIndexInfo(data_type=request.field_schema, points=0)
                self.schema(name)[request.field_name] = info
                return DONE
            case "PUT /points":
                done = local.upsert(name, models.PointsList(**given).points)
                self.disk[self.resolve(name)] += [point["payload"] for point in given["points"]]
                return done
            case "POST /points/delete":
                selector = models.PointIdsList if "points" in given else models.FilterSelector
                return local.delete(name, selector(**given))
            case "POST /points":
                request = models.PointRequest(**given)
                return local.retrieve(name, request.ids, request.with_payload, request.with_vector)
            case "POST /points/count":
                return local.count(name, models.CountRequest(**given).filter)
            case "POST /points/scroll":
                request = models.ScrollRequest(**given)
                points, after = local.scroll(
                    name,
                    request.filter,
                    request.limit,
                    offset=request.offset,
                    with_vectors=request.with_vector,
                )
                return {"points": points, "next_page_offset": after}
            case "POST /points/query":
                return local.query_batch_points(name, [models.QueryRequest(**given)])[0]
            case "POST /points/query/batch":
                return local.query_batch_points(name, models.QueryRequestBatch(**given).searches)
        raise AssertionError(route)


def refusal(error, name):
    """Local mode's error in a server's words."""
    status, said = 404, f"Not found: Collection `{name}` doesn't exist!"
    if "already exists" in str(error):
        status, said = 409, f"Wrong input: Collection `{name}` already exists!"
    elif str(error).startswith("Alias"):
        said = f"Not found: {error}s!"
    elif "not found" not in str(error):
        raise error
    return Answer({"status": {"error": said}}, status)
