"""Decides which questions each round of training runs, and which are held aside."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hintgate.corpus.search import Corpus
from hintgate.text.digest import digest
from hintgate.training.data.datasets import Dataset
from hintgate.training.data.examples import Example
from hintgate.training.data.labels import Gold, gold
from hintgate.training.prm.rollouts import Task

_SEARCH_ROUNDS = (0.2, 0.55, 1.0)  # where each round's share of the searched questions ends
_DRAFTED = 0.16  # of `per_set`
_HELD_ASIDE = 0.07  # of `per_set`, and at most a fifth of a set
_FEWEST_HELD_DOCUMENTS = 4
_MOST_UNANSWERABLE = 0.3
_TITLES_HIDDEN = 0.2
_OFF_TOPIC = 0.05
_WITHHELD = 0.08
_TREES = {True: 0.5, False: 0.1}  # in two rounds, by whether several documents are needed


@dataclass(frozen=True)
class Curriculum:
    """Each round has fresh questions, so the scores that later heads learn from are honest ones.

    Only a set too small to fill the drafting round lends it questions from the earlier rounds.
    """

    searching: list[list[Task]] = field(default_factory=lambda: [[] for _ in _SEARCH_ROUNDS])
    drafting: list[Task] = field(default_factory=list)
    calibrating: list[Task] = field(default_factory=list)
    """No other round has a question about any of their documents."""


@dataclass(frozen=True)
class _Question:
    task: Task
    about: frozenset[str]


def plan(
    datasets: Sequence[Dataset],
    collections: Mapping[str, str],
    corpus: Corpus,
    per_set: int,
    seed: int,
) -> Curriculum:
    curriculum, taken = Curriculum(), set[str]()
    questions = {
        x.name: _questions(x, collections[x.name], corpus, per_set, seed) for x in datasets
    }
    held = {
        x.name: _held_aside(questions[x.name], per_set, seed)
        for x in datasets
        if not x.evidence_only
    }
    taken.update(*(question.about for some in held.values() for question in some))
    for dataset in datasets:
        rng = random.Random(f"{seed} {dataset.name}")
        others = [(x, collections[x.name]) for x in datasets]
        free = [x for x in questions[dataset.name] if taken.isdisjoint(x.about)][:per_set]
        tasks = [_varied(x.task, others, rng) for x in free]
        curriculum.calibrating.extend(
            _varied(x.task, others, rng) for x in held.get(dataset.name, [])
        )
        drafted = 0 if dataset.evidence_only else max(1, round(_DRAFTED * per_set))
        curriculum.drafting.extend(tasks[::-1][:drafted])
        # A small set gives all its questions to the searching rounds as well.
        searched = min(len(tasks), per_set - drafted)
        ends = [round(share * searched) for share in _SEARCH_ROUNDS]
        for round_, start, end in zip(curriculum.searching, [0, *ends], ends, strict=False):
            for task in tasks[start:end]:
                needed = len(task.gold.needed)
                tree = end <= ends[1] and needed > 0 and rng.random() < _TREES[needed > 1]
                round_.append(
                    replace(task, hide_titles=rng.random() < _TITLES_HIDDEN, grow_tree=tree)
                )
    return curriculum


def _questions(
    dataset: Dataset, collection: str, corpus: Corpus, per_set: int, seed: int
) -> list[_Question]:
    """Each with the titles of its gold documents, or else of the one that it comes closest to."""
    rng = random.Random(f"{seed} {dataset.name} sample")
    tasks = [
        Task(collection, gold(example, dataset.documents))
        for example in _sample(dataset.examples, 2 * per_set, rng)
    ]
    chunks = [
        [id_ for group in task.gold.needed for id_ in group]
        or [x.chunk_id for x in corpus.search_keywords(collection, task.gold.example.question, 1)]
        for task in tasks
    ]
    about = [
        frozenset(x.title or x.document_id for x in corpus.fetch(collection, ids).values())
        for ids in chunks
    ]
    if len(frozenset[str]().union(*about)) < 5 * _FEWEST_HELD_DOCUMENTS:
        about = [frozenset(ids) for ids in chunks]  # too few documents to spare any whole
    return list(map(_Question, tasks, about))


def _held_aside(questions: Sequence[_Question], per_set: int, seed: int) -> list[_Question]:
    """Documents are drawn in an order that all sets share, as some sets share documents."""
    wanted = max(1, min(round(_HELD_ASIDE * per_set), len(questions) // 5))

    def first_drawn(question: _Question) -> str:
        return min((digest(str(seed), title) for title in question.about), default="z")

    held, drawn = [], Counter[str]()
    for question in sorted(questions, key=first_drawn):
        drawn[first_drawn(question)] += 1
        if drawn[first_drawn(question)] <= max(1, wanted // _FEWEST_HELD_DOCUMENTS):
            held.append(question)
    return held[:wanted]


def _varied(task: Task, sets: Sequence[tuple[Dataset, str]], rng: random.Random) -> Task:
    """Some questions are put to other documents, and some lose a document that they need."""
    example, needed, luck = task.gold.example, task.gold.needed, rng.random()
    other, collection = rng.choice(sets)
    if needed and luck < _OFF_TOPIC and other.documents.keys().isdisjoint(example.supporting_ids):
        unanswerable = example.model_copy(update={"answerable": False, "answers": ()})
        return Task(collection, Gold(unanswerable, ()), off_topic=True)
    if needed and luck > 1 - _WITHHELD:
        return replace(task, withheld=rng.randrange(len(needed)))
    return task


def _sample(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    shuffled = rng.sample(examples, len(examples))
    answerable = [example for example in shuffled if example.answerable]
    room = round(_MOST_UNANSWERABLE * min(count, len(answerable) / (1 - _MOST_UNANSWERABLE)))
    unanswerable = [example for example in shuffled if not example.answerable][:room]
    chosen = unanswerable + answerable[: count - len(unanswerable)]
    return rng.sample(chosen, len(chosen))
