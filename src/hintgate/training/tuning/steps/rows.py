"""Groups as rows in TRL's data set formats. Documents are quoted only in `prompt`."""

from collections.abc import Iterator
from typing import Any

from hintgate.graph.critics import judge, rubric
from hintgate.prompts import Prompt
from hintgate.training.tuning.steps import credit
from hintgate.training.tuning.steps.rollout import Group

Row = dict[str, Any]

MORE = "Give more questions, with answers that the documents hold."


def sft(group: Group) -> Iterator[Row]:
    """The best sibling, if it is any good."""
    best = max(group, key=lambda rollout: rollout.value)
    if best.value > 0:
        for search in best.searches:
            yield {"prompt": search.prompt, "completion": search.completion}


def dpo(group: Group) -> Iterator[Row]:
    for better, worse in credit.pairs([rollout.value for rollout in group]):
        best, worst = group[better].searches[0], group[worse].searches[0]
        yield {"prompt": best.prompt, "chosen": best.completion, "rejected": worst.completion}


def grpo(group: Group) -> Iterator[Row]:
    """A row for the group. TRL passes extra columns to rewards, so none is named `completions`."""
    if len(group) > 1:
        values = [rollout.value for rollout in group]
        yield {
            "prompt": group[0].searches[0].prompt,
            "siblings": [rollout.searches[0].completion for rollout in group],
            "rewards": values,
            "advantages": credit.group_advantages(values),
        }


def judgements(prompt: Prompt, group: Group) -> Iterator[Row]:
    """Conversations, since a smaller judge is to be served as a chat model."""
    for rollout in group:
        for search, assessment in zip(rollout.searches, rollout.assessments, strict=True):
            messages = [_turn("system", prompt.text), _turn("user", judge.message(search))]
            for remark in assessment.remarks:
                yield {"prompt": messages, "completion": [_turn("assistant", remark.text)]}


def with_values(group: Group) -> Iterator[Row]:
    """For DecoupleSearch's heads: every sibling, of which only the best is to be imitated."""
    imitation_rows = [row["completion"] for row in sft(group)]
    for rollout in group:
        search = rollout.searches[0]
        yield {
            "prompt": search.prompt,
            "completion": search.completion,
            "imitate": search.completion in imitation_rows,
            "plan_value": max(-1.0, min(1.0, rollout.outcome or 0.0)),
            "searched": rubric.prompt_for(search),
            "search_value": rollout.search_value,
        }


def _turn(role: str, content: str) -> Row:
    return {"role": role, "content": content}
