"""Stands in for a Qdrant server: its REST routes, answered by qdrant-client's local mode.

Each request is parsed by the client's own models of the API, and they take turns, as local mode
is not thread-safe. Like a server in strict mode, it refuses a filter on a field with no index.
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
                if "not found" not in str(error):
                    raise
                said = f"Not found: Collection `{name}` doesn't exist!"
                return Answer({"status": {"error": said}}, 404)
        return Answer(
            {"result": to_jsonable_python(result, by_alias=True), "status": "ok", "time": 0}
        )

    def schema(self, name):
        aliases = {
            alias.alias_name: alias.collection_name for alias in self.local.get_aliases().aliases
        }
        return self.indexed[aliases.get(name, name)]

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
                return local.create_collection(
                    name, request.vectors, request.sparse_vectors, metadata=request.metadata
                )
            case "DELETE ":
                return local.delete_collection(name)
            case "PUT /index":
                request = models.CreateFieldIndex(**given)
                info = models.PayloadIndexInfo(data_type=request.field_schema, points=0)
                self.schema(name)[request.field_name] = info
                return DONE
            case "PUT /points":
                return local.upsert(name, models.PointsList(**given).points)
            case "POST /points/delete":
                return local.delete(name, models.FilterSelector(**given))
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
