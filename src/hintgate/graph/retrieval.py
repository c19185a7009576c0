"""Runs a step's queries and merges what they find into the pool of candidates."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hintgate.corpus import abbreviations, spelling
from hintgate.corpus.documents import Chunk
from hintgate.corpus.search import Corpus, Hit
from hintgate.graph.alternatives import alternatives
from hintgate.graph.policy import Situation
from hintgate.graph.reading import interleave
from hintgate.graph.state import Found, Path, State
from hintgate.reward.scorer import Evidence, Passage, Query, Signals
from hintgate.text.analysis import analyse

QUESTION_DEPTH = 15
_HINT_DEPTH = 8
_KEYWORDS_DEPTH = 4
_FUSION_K = 5
_CLOSEST = 3
_MAX_LEADS = 24
_RIVAL_SCOPES = 10
_MAY_ANSWER = 0.3


def searched(corpus: Corpus, state: State, path: Path) -> Path:
    """The path once its queries have run. Its first query is the question."""
    if not path.asked:
        return Path(asked=[state.topic], pool=_first_pool(corpus, state))
    asked = [*path.asked, *(query.text for query in path.queries)]
    results = [hits_for(corpus, state, query) for query in path.queries]
    written = (hits for query, hits in zip(path.queries, results, strict=True) if query.by_model)
    leads = interleave([hit.chunk_id for hit in hits] for hits in written)[:_MAX_LEADS]
    pool = _extended_pool(corpus, state, path, results)
    changes = {"queries": [], "asked": asked, "pool": pool, "leads": leads or path.leads}
    return path.model_copy(update=changes)


def reworded(corpus: Corpus, state: State) -> tuple[str | None, list[Chunk]]:
    """The question in the documents' words, if those differ, and the passages that gave any."""
    spelled = spelling.corrected(corpus, state.collection, state.standalone, state.scope)
    filled, read = abbreviations.expanded(corpus, state.collection, spelled, state.scope)
    return filled if filled != state.standalone else None, read


def hits_for(corpus: Corpus, state: State, query: Query) -> list[Hit]:
    if query.keywords_only:
        return corpus.search_keywords(state.collection, query.text, _KEYWORDS_DEPTH, state.scope)
    return corpus.search(state.collection, query.text, _HINT_DEPTH, state.scope)


def _first_pool(corpus: Corpus, state: State) -> list[Found]:
    depth = max(QUESTION_DEPTH, state.passages)
    hits = corpus.search(state.collection, state.topic, depth, state.scope)
    if context := state.restated and state.restated.context:
        in_context = corpus.search(state.collection, f"{context} {state.topic}", depth, state.scope)
        hits = _interleaved(corpus, state, hits, in_context)
    if state.guidance:
        hinted = corpus.search(state.collection, state.guidance, depth, state.scope)
        new = sorted({hit.chunk_id for hit in hinted} - {hit.chunk_id for hit in hits})
        hits += corpus.score(state.collection, state.topic, new)
    return [_found(corpus, state, hit, rank) for rank, hit in enumerate(hits)]


def _interleaved(corpus: Corpus, state: State, own: list[Hit], in_context: list[Hit]) -> list[Hit]:
    """A follow-up's hits with and without the earlier turns, all scored against it alone."""
    fused: defaultdict[str, float] = defaultdict(float)
    for hits in (own, in_context):
        for rank, hit in enumerate(hits):
            fused[hit.chunk_id] += 1 / (_FUSION_K + rank)
    best = sorted(fused, key=lambda id_: -fused[id_])[: max(len(own), len(in_context))]
    return corpus.score(state.collection, state.topic, best)


def _extended_pool(
    corpus: Corpus, state: State, path: Path, results: list[list[Hit]]
) -> list[Found]:
    kept = {found.id for found in path.evidence}
    results = [[hit for hit in hits if hit.chunk_id not in kept] for hits in results]
    pool = {found.id: found for found in path.pool}
    new = (hit.chunk_id for hits in results for hit in hits if hit.chunk_id not in pool)
    for hit in corpus.score(state.collection, state.topic, dict.fromkeys(new)):
        pool[hit.chunk_id] = _found(corpus, state, hit)
    for hits in results:
        best = max((hit.keyword for hit in hits), default=0.0) or 1.0
        for rank, hit in enumerate(hits):
            if found := pool.get(hit.chunk_id):
                signals = _credit(found.signals, rank, hit.keyword / best, hit.dense)
                pool[found.id] = found.model_copy(update={"signals": signals})
    return list(pool.values())


def situation(
    corpus: Corpus, state: State, listed: Sequence[Found], chunks: Mapping[str, Chunk] | None = None
) -> Situation:
    """What a policy sees of `listed`, less any passage whose document has changed since."""
    if chunks is None:
        chunks = corpus.fetch(state.collection, [found.id for found in listed])
    evidence = [
        Evidence(passage=Passage.of(chunks[found.id]), signals=found.signals, score=found.score)
        for found in listed
        if found.id in chunks
    ]
    wanted = [*analyse(state.topic).terms, *_name_terms(evidence)]
    rarity = corpus.rarity(state.collection, wanted)
    permissions = json.dumps([state.collection, state.scope.groups])
    asker = (state.question, state.guidance, permissions, state.scope.as_of)
    question = state.standalone if state.fluent else state.wording  # a chat model needs no help
    chained = state.path.chained
    return Situation(question, state.topic, rarity, evidence, chunks, *asker, chained=chained)


def for_quoting(corpus: Corpus, state: State, listed: Sequence[Found]) -> Situation:
    """The situation, with each passage's section and with the best one's alternatives."""
    close = state.likeliest[:_RIVAL_SCOPES]
    chunks = corpus.fetch(state.collection, list({found.id for found in (*listed, *close)}))
    base = situation(corpus, state, listed, chunks)
    others: list[Found] = []
    if base.evidence and listed[0].id in chunks and not base.chained and _may_answer(listed[0]):
        others = alternatives(state.topic, listed[0], close, chunks)
    quoted = [chunks[found.id] for found in (*listed, *others) if found.id in chunks]
    sections = {chunk.id: corpus.section(state.collection, chunk) for chunk in quoted}
    return replace(base, sections=sections, alternatives=[chunks[found.id] for found in others])


def _may_answer(found: Found) -> bool:
    """By the choice score or by the verifier's, since alternatives split the choice score."""
    return (found.signals.verified or 0) > 0 or (found.signals.choice or 0) >= _MAY_ANSWER


def ranking(state: State) -> dict[str, float]:
    """Chunk id to score, best first.

    The PRM's order counts as far as it is sure of its best passage, and hybrid search's makes up
    the rest. That keeps documents unlike any in training from faring worse than without it.
    """
    sure = state.likeliest[0].score if state.likeliest else 0.0
    mixed = {}
    for found in state.likeliest:
        rank = found.signals.rank
        mixed[found.id] = sure * found.score + (0 if rank is None else (1 - sure) / (1 + rank))
    scale = sure / (max(mixed.values(), default=0.0) or 1.0)  # the best keeps the PRM's score
    return {id_: mixed[id_] * scale for id_ in sorted(mixed, key=lambda id_: -mixed[id_])}


def ranked_chunks(
    corpus: Corpus, state: State, count: int | None = None
) -> list[tuple[Chunk, float]]:
    """Those of the run's best passages that still exist, best first."""
    ranked = dict(list(ranking(state).items())[:count])
    chunks = corpus.fetch(state.collection, list(ranked))
    return [(chunks[id_], score) for id_, score in ranked.items() if id_ in chunks]


def closest(corpus: Corpus, state: State) -> list[tuple[Chunk, float]]:
    """The leads for an asker who gets no answer, or none yet."""
    scores = ranking(state)
    if state.clarification:
        scores = {id_: scores.get(id_, 0.0) for id_ in state.clarification.options}
    elif state.path.chosen and not state.path.chained:
        scores = {found.id: found.signals.choice or 0.0 for found in state.path.chosen}
    chunks = corpus.fetch(state.collection, best := list(scores)[:_CLOSEST])
    return [(chunks[id_], scores[id_]) for id_ in best if id_ in chunks]


def _name_terms(evidence: Iterable[Evidence]) -> Iterable[str]:
    for item in evidence:
        for text in (item.passage.title, item.passage.text):
            for name in analyse(text).names:
                yield from name.terms


def _found(corpus: Corpus, state: State, hit: Hit, rank: int | None = None) -> Found:
    dense = hit.dense if corpus.can_embed(state.collection, state.topic) else None
    return Found(id=hit.chunk_id, signals=Signals(keyword=hit.keyword, dense=dense, rank=rank))


def _credit(signals: Signals, rank: int, keyword: float, dense: float | None) -> Signals:
    cosines = [value for value in (signals.hint_dense, dense) if value is not None]
    changes = {
        "hint_finds": signals.hint_finds + 1,
        "hint_rank": rank if signals.hint_rank is None else min(rank, signals.hint_rank),
        "hint_keyword": max(keyword, signals.hint_keyword or 0.0),
        "hint_dense": max(cosines, default=None),
    }
    return signals.model_copy(update=changes)
