"""Two processes change one index on a Qdrant server, with no lock between them."""

import json
from itertools import count

import httpx
import pytest
from qdrant_client import QdrantClient, models

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.search import Corpus
from hintgate.errors import Unavailable
from hintgate.infra.qdrant.server import ServerIndex
from hintgate.text.digest import digest
from tests.qdrant import Qdrant
from tests.standins import WordEmbedder

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

IDENTITY = "hintgate-0123456789ab"
STOCK = {"secret": "Salary", "kept": "Kept", "changed": "Old", "deleted": "Gone"}


class Shared:
    """The index keeps nothing between calls, so one object serves as both processes."""

    def __init__(self):
        self.server, self.requests, self.before = Qdrant(), 0, {}
        transport = httpx.MockTransport(self._send)
        client = QdrantClient("http://127.0.0.1:9", check_compatibility=False, transport=transport)
        self.index = ServerIndex(client)
        self.index.attach(IDENTITY)
        self._corpus = Corpus(self.index, WordEmbedder())

    def _send(self, request):
        self.requests += 1
        if meanwhile := self.before.pop(self.requests, None):
            meanwhile(self)
        answer = self.server(request.method, request.url.path, {}, request.content)
        return httpx.Response(answer.status, json=answer.body)

    def interleave(self, first, second, stock=STOCK):
        """Yields after each way for `second` to happen between two of `first`'s requests."""
        for at in count(1):
            for name in self.collections():
                self.server("DELETE", f"/collections/{name}", {}, b"")
            self.write(**stock)
            self.requests, self.before = 0, {at: second}
            first(self)
            if self.before:
                assert at > 3
                return
            yield

    def write(self, collection="c", **texts):
        documents = [Document(id_, "", text) for id_, text in texts.items() if text]
        chunked = [(document, chunk(document)) for document in documents]
        self.index.replace(collection, [*texts], self._corpus.prepare("none", chunked, "words"))

    def erase(self, document_id="secret"):
        self.write(**{document_id: None})
        self.index.purge_deleted("c")

    def texts(self):
        return sorted(piece.text for piece, _ in self.index.vectors("c", [*STOCK, "new"]))

    def on_disk(self, text):
        return text in json.dumps(self.server.disk)

    def collections(self):
        return [collection.name for collection in self.server.local.get_collections().collections]


@pytest.fixture
def shared():
    return Shared()


def change(shared):
    shared.write(changed="Changed", deleted=None, new="New")


@pytest.mark.parametrize("order", [(Shared.erase, change), (change, Shared.erase)])
def test_an_erasure_leaves_no_text_on_disk_and_loses_no_write(shared, order):
    for _ in shared.interleave(*order):
        assert shared.texts() == ["Changed", "Kept", "New"]
        assert (shared.on_disk("Salary"), len(shared.collections())) == (False, 1)


def test_two_erasures_at_once_both_leave_nothing(shared):
    for _ in shared.interleave(Shared.erase, lambda other: other.erase("deleted")):
        assert shared.texts() == ["Kept", "Old"]
        assert not [text for text in ("Salary", "Gone") if shared.on_disk(text)]


def test_an_erasure_does_not_undo_a_rebuild(shared):
    def rebuild(other):
        other.write("rebuilt", new="New")
        other.index.promote("rebuilt", "c")

    for _ in shared.interleave(Shared.erase, rebuild):
        assert shared.texts() == ["New"]


def test_an_erasure_that_failed_at_any_step_is_finished_by_the_next(shared):
    def erase_and_repeat(shared):
        try:
            shared.erase()
        except Unavailable:
            shared.server.down = False
            assert "Kept" in shared.texts()
            shared.erase()

    for _ in shared.interleave(erase_and_repeat, lambda _: setattr(shared.server, "down", True)):
        assert (shared.texts(), shared.on_disk("Salary")) == (["Gone", "Kept", "Old"], False)


def test_two_workers_that_create_a_collection_at_once_keep_both_writes(shared):
    def second(other):
        other.index.drop("another")  # which deletes whatever is not in use
        other.write(new="New")

    for _ in shared.interleave(lambda one: one.write(kept="Kept"), second, stock={}):
        assert (shared.texts(), len(shared.collections())) == (["Kept", "New"], 1)
    assert set(shared.server.shards.values()) == {1}


def test_a_second_rebuild_does_not_write_to_the_first_ones_collection(shared):
    shared.write("rebuilt", kept="Kept")
    shared.index.promote("rebuilt", "c")
    shared.write("rebuilt", new="New")
    assert shared.texts() == ["Kept"]


def test_an_erasure_deletes_the_collection_that_an_earlier_release_made(shared):
    server, name = shared.server, f"{IDENTITY}-data-0123456789ab"
    dense = {"dense": models.VectorParams(size=64, distance=models.Distance.COSINE)}
    sparse = {"keywords": models.SparseVectorParams(modifier=models.Modifier.IDF)}
    server.local.create_collection(name, dense, sparse, metadata={"embedder": "words"})
    alias = models.CreateAlias(collection_name=name, alias_name=f"{IDENTITY}-{digest('c')[:16]}")
    server.local.update_collection_aliases([models.CreateAliasOperation(create_alias=alias)])
    server.indexed[name]["document_id"] = models.PayloadIndexInfo(data_type="keyword", points=0)
    shared.write(secret="Salary", kept="Kept")
    assert shared.on_disk("Salary")
    shared.erase()
    assert (shared.texts(), shared.on_disk("Salary")) == (["Kept"], False)
