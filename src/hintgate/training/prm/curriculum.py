"""Decides which questions each round of training runs, and which are held out."""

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
_HELD_OUT = 0.07  # of `per_set`, and at most a fifth of a set
_MIN_HELD_DOCUMENTS = 4
_MAX_UNANSWERABLE = 0.3
_TITLES_HIDDEN = 0.2
_OFF_TOPIC = 0.05
_WITHHELD = 0.08
_TREES = {True: 0.5, False: 0.1}  # in two rounds, by whether several documents are needed


@dataclass(frozen=True)
class Curriculum:
    """The tasks of each round. They are fresh, so later heads learn from out-of-sample scores.

    Only a set too small to fill the drafting round lends it questions from the earlier rounds.
    """

    searching: list[list[Task]] = field(default_factory=lambda: [[] for _ in _SEARCH_ROUNDS])
    drafting: list[Task] = field(default_factory=list)
    calibrating: list[Task] = field(default_factory=list)
    """No other round has a question about any of their documents."""


@dataclass(frozen=True)
class _Question:
    task: Task
    documents: frozenset[str]


def plan(
    datasets: Sequence[Dataset],
    collections: Mapping[str, str],
    corpus: Corpus,
    per_set: int,
    seed: int,
) -> Curriculum:
    sets = [(dataset, collections[dataset.name]) for dataset in datasets]
    curriculum, reserved, splits = Curriculum(), set[str](), []
    for dataset, collection in sets:
        questions = _questions(dataset, collection, corpus, per_set, seed)
        held = [] if dataset.evidence_only else _held_out(questions, per_set, seed)
        reserved.update(*(question.documents for question in held))
        splits.append((dataset, questions, held))
    for dataset, questions, held in splits:
        rng = random.Random(f"{seed} {dataset.name}")
        free = [question for question in questions if reserved.isdisjoint(question.documents)]
        tasks = [_varied(question.task, sets, rng) for question in free[:per_set]]
        curriculum.calibrating.extend(_varied(question.task, sets, rng) for question in held)
        drafted = 0 if dataset.evidence_only else max(1, round(_DRAFTED * per_set))
        curriculum.drafting.extend(tasks[::-1][:drafted])
        # A small set gives all its questions to the searching rounds as well.
        searched = min(len(tasks), per_set - drafted)
        ends = [round(share * searched) for share in _SEARCH_ROUNDS]
        for round_, start, end in zip(curriculum.searching, [0, *ends], ends, strict=False):
            for task in tasks[start:end]:
                needed = len(task.gold.needed)
                tree = end <= ends[1] and needed > 0 and rng.random() < _TREES[needed > 1]
                hide_titles = rng.random() < _TITLES_HIDDEN
                round_.append(replace(task, hide_titles=hide_titles, grow_tree=tree))
    return curriculum


def _questions(
    dataset: Dataset, collection: str, corpus: Corpus, per_set: int, seed: int
) -> list[_Question]:
    """Samples questions, each with the titles of its gold documents or else of its best hit."""
    rng = random.Random(f"{seed} {dataset.name} sample")
    tasks, chunk_ids, titles = [], [], []
    for example in _sample(dataset.examples, 2 * per_set, rng):
        labels = gold(example, dataset.documents)
        if not (ids := [id_ for group in labels.needed for id_ in group]):
            ids = [hit.chunk_id for hit in corpus.search_keywords(collection, example.question, 1)]
        chunks = corpus.fetch(collection, ids).values()
        tasks.append(Task(collection, labels))
        chunk_ids.append(frozenset(ids))
        titles.append(frozenset(chunk.title or chunk.document_id for chunk in chunks))
    # With too few documents to spare any whole, single chunks are held out.
    enough = len(frozenset[str]().union(*titles)) >= 5 * _MIN_HELD_DOCUMENTS
    return list(map(_Question, tasks, titles if enough else chunk_ids))


def _held_out(questions: Sequence[_Question], per_set: int, seed: int) -> list[_Question]:
    """Picks questions to hold out. All sets draw documents in one order, as some share them."""
    wanted = max(1, min(round(_HELD_OUT * per_set), len(questions) // 5))

    def first_drawn(question: _Question) -> str:
        return min((digest(str(seed), title) for title in question.documents), default="z")

    held, drawn = [], Counter[str]()
    for question in sorted(questions, key=first_drawn):
        drawn[first_drawn(question)] += 1
        if drawn[first_drawn(question)] <= max(1, wanted // _MIN_HELD_DOCUMENTS):
            held.append(question)
    return held[:wanted]


def _varied(task: Task, sets: Sequence[tuple[Dataset, str]], rng: random.Random) -> Task:
    """Returns the task, at times put to another set's documents or with a needed one withheld."""
    example, needed, draw = task.gold.example, task.gold.needed, rng.random()
    other, collection = rng.choice(sets)
    if needed and draw < _OFF_TOPIC and other.documents.keys().isdisjoint(example.supporting_ids):
        unanswerable = example.model_copy(update={"answerable": False, "answers": ()})
        return Task(collection, Gold(unanswerable, ()), off_topic=True)
    if needed and draw > 1 - _WITHHELD:
        return replace(task, withheld=rng.randrange(len(needed)))
    return task


def _sample(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    shuffled = rng.sample(examples, len(examples))
    answerable = [example for example in shuffled if example.answerable]
    room = round(_MAX_UNANSWERABLE * min(count, len(answerable) / (1 - _MAX_UNANSWERABLE)))
    unanswerable = [example for example in shuffled if not example.answerable][:room]
    chosen = unanswerable + answerable[: count - len(unanswerable)]
    return rng.sample(chosen, len(chosen))
