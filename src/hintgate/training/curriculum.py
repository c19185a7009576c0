"""Decides which questions each round of training runs."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hintgate.training.datasets import Dataset
from hintgate.training.examples import Example
from hintgate.training.labels import Gold, gold
from hintgate.training.rollouts import Task

_SEARCH_ROUNDS = (0.2, 0.55, 1.0)  # where each round's share of the searched questions ends
_DRAFTED = 0.3
_MOST_UNANSWERABLE = 0.25
_TITLES_HIDDEN = 0.2
_OFF_TOPIC = 0.06


@dataclass(frozen=True)
class Curriculum:
    """Each round has fresh questions, so the scores that later heads learn from are honest ones.

    Only a set too small to fill the drafting round lends it questions from the earlier rounds.
    """

    searching: list[list[Task]]
    drafting: list[Task]


def plan(
    datasets: Sequence[Dataset], collections: Mapping[str, str], per_set: int, seed: int
) -> Curriculum:
    curriculum = Curriculum([[] for _ in _SEARCH_ROUNDS], [])
    for dataset in datasets:
        rng = random.Random(f"{seed} {dataset.name}")
        tasks = []
        for example in _sample(dataset.examples, per_set, rng):
            task = _task(dataset, collections[dataset.name], example)
            other = rng.choice(datasets)
            elsewhere = task.gold.needed and other.documents.keys().isdisjoint(
                example.supporting_ids
            )
            if rng.random() < _OFF_TOPIC and elsewhere:
                unanswerable = example.model_copy(update={"answerable": False, "answers": ()})
                task = replace(
                    task,
                    collection=collections[other.name],
                    gold=Gold(unanswerable, ()),
                    off_topic=True,
                )
            tasks.append(task)
        drafted = 0 if dataset.evidence_only else max(1, round(_DRAFTED * per_set))
        curriculum.drafting.extend(tasks[::-1][:drafted])
        # A small set gives all its questions to the searching rounds as well.
        searched = len(tasks) if dataset.evidence_only else min(len(tasks), per_set - drafted)
        ends = [round(share * searched) for share in _SEARCH_ROUNDS]
        for round_, start, end in zip(curriculum.searching, [0, *ends], ends, strict=False):
            round_ += [
                replace(x, hide_titles=rng.random() < _TITLES_HIDDEN) for x in tasks[start:end]
            ]
    return curriculum


def _sample(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    shuffled = rng.sample(examples, len(examples))
    answerable = [example for example in shuffled if example.answerable]
    room = round(_MOST_UNANSWERABLE * min(count, len(answerable) / (1 - _MOST_UNANSWERABLE)))
    unanswerable = [example for example in shuffled if not example.answerable][:room]
    chosen = unanswerable + answerable[: count - len(unanswerable)]
    return rng.sample(chosen, len(chosen))


def _task(dataset: Dataset, collection: str, example: Example) -> Task:
    titles = (dataset.documents[id_].title or id_ for id_ in example.supporting_ids)
    return Task(
        dataset.name, collection, gold(example, dataset.documents), min(titles, default=example.id)
    )
