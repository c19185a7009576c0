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

_STRAY = 0.4  # how often a passage that does not help stands among the evidence, as in real runs
_NONE = Signals(keyword=0, dense=0)


def decomposed(example: Example) -> bool:
    return bool(example.decomposition) and all(x.supporting_id for x in example.decomposition)


async def imitated(corpus: Corpus, example: Example, template: State) -> list[dict[str, str]]:
    """Rows of prompt and completion: each part, with the passages of those before it known."""
    return await to_thread(_rows, corpus, example, asked(example, template))


def action_for(hop: Hop, hops: Sequence[Hop]) -> Action:
    answers = {f"#{number}": x.answer for number, x in enumerate(hops, 1)}
    text = re.sub(r"#\d+", lambda x: answers.get(x[0], x[0]), hop.question)
    subject, related, relation = (x.strip() for x in text.partition(">>"))
    words = f"{subject} {relation}".rstrip("? ").split()
    query = " ".join(word for word in words if word.lower() not in STOP_WORDS)
    return Action(hint=f"{relation} of {subject}" if related else subject, query=query or subject)


def _rows(corpus: Corpus, example: Example, state: State) -> list[dict[str, str]]:
    rng, hops = Random(example.question), example.decomposition
    gold = [_passage_for(hop, corpus, state.collection) for hop in hops]
    hits = corpus.search_keywords(state.collection, example.question, len(hops) + 2)
    strays = [hit.chunk_id for hit in hits if hit.chunk_id not in gold][:2]
    rows = []
    for at, hop in enumerate(hops):
        known = list(dict.fromkeys(gold[:at]))
        if gold[at] in known:
            continue
        if strays and (not known or rng.random() < _STRAY):
            known.insert(rng.randint(0, len(known)), rng.choice(strays))
        situation = retrieval.situation(corpus, state, [Found(id=x, signals=_NONE) for x in known])
        prompt = writing.prompt_for(situation)
        rows.append({"prompt": prompt, "completion": action_for(hop, hops).text})
    return rows


def _passage_for(hop: Hop, corpus: Corpus, collection: str) -> str:
    wanted = analyse(f"{hop.question} {hop.answer}").vocabulary
    chunks = chunks_of(hop.supporting_id or "", corpus, collection)
    return max(chunks, key=lambda x: len(wanted & analyse(x.searchable).vocabulary)).id
