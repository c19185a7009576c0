"""Steps to imitate, from questions that come with their parts."""

import re
from asyncio import to_thread
from collections.abc import Sequence
from random import Random

from hintgate.corpus.search import Corpus
from hintgate.graph import retrieval, writing
from hintgate.graph.state import Found, State
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Signals
from hintgate.text.analysis import analyse
from hintgate.text.terms import STOP_WORDS
from hintgate.training.data.examples import Example, Hop
from hintgate.training.data.labels import chunks_of
from hintgate.training.tuning.steps.environment import asked

_DISTRACTOR_RATE = 0.4  # how often the evidence holds an unhelpful passage, as in real runs
_NO_SIGNALS = Signals(keyword=0, dense=0)


def decomposed(example: Example) -> bool:
    return bool(example.decomposition) and all(hop.supporting_id for hop in example.decomposition)


async def imitation_rows(corpus: Corpus, example: Example, template: State) -> list[dict[str, str]]:
    """Rows of prompt and completion: each part, with the passages of those before it known."""
    return await to_thread(_rows, corpus, example, asked(example, template))


def action_for(hop: Hop, hops: Sequence[Hop]) -> Action:
    answers = {f"#{number}": step.answer for number, step in enumerate(hops, 1)}
    text = re.sub(r"#\d+", lambda match: answers.get(match[0], match[0]), hop.question)
    subject, related, relation = (part.strip() for part in text.partition(">>"))
    words = f"{subject} {relation}".rstrip("? ").split()
    query = " ".join(word for word in words if word.lower() not in STOP_WORDS)
    return Action(hint=f"{relation} of {subject}" if related else subject, query=query or subject)


def _rows(corpus: Corpus, example: Example, state: State) -> list[dict[str, str]]:
    rng, hops = Random(example.question), example.decomposition
    gold = [_passage_for(hop, corpus, state.collection) for hop in hops]
    hits = corpus.search_keywords(state.collection, example.question, len(hops) + 2)
    distractors = [hit.chunk_id for hit in hits if hit.chunk_id not in gold][:2]
    rows = []
    for index, hop in enumerate(hops):
        known = list(dict.fromkeys(gold[:index]))
        if gold[index] in known:
            continue
        if distractors and (not known or rng.random() < _DISTRACTOR_RATE):
            known.insert(rng.randint(0, len(known)), rng.choice(distractors))
        evidence = [Found(id=chunk_id, signals=_NO_SIGNALS) for chunk_id in known]
        prompt = writing.prompt_for(retrieval.situation(corpus, state, evidence))
        rows.append({"prompt": prompt, "completion": action_for(hop, hops).text})
    return rows


def _passage_for(hop: Hop, corpus: Corpus, collection: str) -> str:
    terms = analyse(f"{hop.question} {hop.answer}").vocabulary
    chunks = chunks_of(hop.supporting_id or "", corpus, collection)
    return max(chunks, key=lambda chunk: len(terms & analyse(chunk.searchable).vocabulary)).id
