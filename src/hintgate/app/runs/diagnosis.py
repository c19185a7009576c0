"""Says at which stage a search lost a document."""

from hintgate.app.documents.schemas import StoredDocument
from hintgate.app.runs.schemas import Diagnosis, FoundPassage, Stage
from hintgate.corpus.search import Corpus
from hintgate.graph.retrieval import QUESTION_DEPTH, ranked_chunks
from hintgate.graph.state import State
from hintgate.text.analysis import analyse
from hintgate.text.terms import is_latin, terms, words

_MAX_RANK = 1000


def diagnose(corpus: Corpus, state: State, document: StoredDocument) -> Diagnosis:
    """Explain how far the document got in the finished search whose state is given."""
    chunks = {chunk.id: chunk for chunk, _ in corpus.index.vectors(state.collection, [document.id])}
    if not chunks:
        return _unindexed(document)
    if barred := state.scope.exclusion_reason(document):
        return Diagnosis(stage="out_of_scope", reason=barred)

    keyword, dense = (
        next(((rank, chunks[id_]) for rank, id_ in enumerate(ids, 1) if id_ in chunks), None)
        for ids in corpus.rankings(state.collection, state.question, _MAX_RANK, state.scope)
    )
    ranked = enumerate(ranked_chunks(corpus, state), 1)
    position, (best, score) = next(
        ((at, hit) for at, hit in ranked if hit[0].id in chunks), (None, (None, 0.0))
    )
    nearest = min(filter(None, (keyword, dense)), key=lambda hit: hit[0], default=None)
    best = best or (nearest[1] if nearest else next(iter(chunks.values())))
    vocabulary = analyse(best.searchable).vocabulary
    question_words = dict.fromkeys(match[0] for match in words(state.question) if terms(match[0]))
    missing = [word for word in question_words if vocabulary.isdisjoint(terms(word))]

    stage: Stage
    if position and position <= state.passages:
        stage, reason = "found", f"It is found: passage {position}, with a score of {score:.2f}."
    elif position or (nearest and nearest[0] <= QUESTION_DEPTH):
        stage = "ranked_low"
        reason = f"Search finds it, but {state.passages} other passages score better."
    else:
        stage = "not_retrieved"
        reason = f"It is not among the first {QUESTION_DEPTH} by words or by meaning."
    if stage != "found" and missing:
        reason += f" Its closest passage lacks: {', '.join(missing)}."
    if stage != "found" and is_latin(state.question) != is_latin(best.plain):
        reason += (
            " It is in another script than the question: see `hintgate reindex --multilingual`."
        )
    if document.status != "ready":
        reason += f" This is its earlier text: the newest upload's status is {document.status}."
    return Diagnosis(
        stage=stage,
        reason=" ".join([reason, *document.warnings[:3]]),
        position=position,
        keyword_rank=keyword[0] if keyword else None,
        dense_rank=dense[0] if dense else None,
        missing_words=missing,
        passage=FoundPassage.of(best, score),
    )


def _unindexed(document: StoredDocument) -> Diagnosis:
    if document.status == "failed":
        return Diagnosis(stage="failed", reason=document.error or "")
    if document.status == "ready" and not document.chunks:
        reason = "It is a JSON Lines file, whose rows are the documents. Ask about a row's id."
        return Diagnosis(stage="missing", reason=reason)
    return Diagnosis(stage="indexing", reason="It is still being indexed.")
