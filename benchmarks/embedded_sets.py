"""A set's corpus in an embedded index that is kept, so that each is embedded only once."""

from contextlib import closing, contextmanager

from hintgate.app.config.settings import Settings
from hintgate.corpus.search import Corpus
from hintgate.infra.models.encoders import MiniLMEmbedder, MultilingualEmbedder
from hintgate.infra.models.hub import ModelStore
from hintgate.infra.models.runtime import Runtime
from hintgate.infra.qdrant.edge import EdgeIndex
from hintgate.training.data.datasets import read_corpus

BATCH = 256


@contextmanager
def embedders():
    settings = Settings()
    store = ModelStore(settings.cache / "models", print)
    with closing(Runtime(store, settings.threads)) as runtime:
        yield MiniLMEmbedder(runtime), MultilingualEmbedder(runtime)


def chunks_and_vectors(data, name, work, models):
    """The set's chunks with their vectors, in the corpus's order, and the embedder's name."""
    documents = read_corpus(data / name / "corpus.jsonl.gz")
    with closing(EdgeIndex(work / "sets" / name)) as index:
        if not (finished := work / "sets" / f"{name}.done").exists():
            corpus, listed = Corpus(index, *models), list(documents.values())
            for start in range(0, len(listed), BATCH):
                corpus.add(name, listed[start : start + BATCH])
            finished.touch()
        places = {id_: place for place, id_ in enumerate(documents)}
        stored = index.vectors(name, documents)
        stored.sort(key=lambda pair: (places[pair[0].document_id], pair[0].start))
        return stored, index.embedder(name)
