import json
from pathlib import Path

import pytest

from hintgate.errors import InvalidInput
from hintgate.training.data.examples import Example, Hop
from hintgate.training.tuning.steps import rows
from hintgate.training.tuning.steps.decompositions import imitation_rows
from hintgate.training.tuning.steps.rewards import ProcessScores, Reward
from hintgate.training.tuning.steps.row_files import read_rows, write_rows
from hintgate.training.tuning.steps.siblings import from_tree
from tests.training.tuning.toy import EXAMPLE, TEMPLATE, toy_environment

PRM = Reward(ProcessScores())


async def test_from_the_answer_alone_a_step_is_good_if_it_finds_the_answer(corpus):
    example = EXAMPLE.model_copy(update={"supporting_ids": ()})
    groups = await from_tree(toy_environment(corpus), PRM, example, TEMPLATE)
    steps = [(rollout.searches[0], rollout.outcome) for group in groups for rollout in group]
    good = [search for search, outcome in steps if outcome > 0.5]
    assert 0 < len(good) < len(steps)
    assert all("kestrel" in [passage.document_id for passage in search.found] for search in good)


async def test_the_tree_prefers_the_step_that_finds_what_is_missing(corpus):
    groups = await from_tree(toy_environment(corpus), PRM, EXAMPLE, TEMPLATE)
    group = next(
        rollouts
        for rollouts in groups
        if rollouts[0].searches[0].before[0].document_id == "kestrel"
    )
    for rollout in group:
        assert rollout.value == pytest.approx(rollout.outcome + 0.3 * rollout.assessments[0].reward)
    (best,), (pair, *_), (whole,) = rows.sft(group), rows.dpo(group), rows.grpo(group)
    assert best["completion"] == pair["chosen"]
    assert whole["rewards"][whole["siblings"].index(pair["chosen"])] == max(whole["rewards"])
    found = {member.searches[0].completion: member.searches[0].found for member in group}
    assert "beacon" in [passage.document_id for passage in found[pair["chosen"]]]
    assert pair["rejected"].endswith("Query: Marisol Quennell")
    assert "is headed by" in pair["prompt"]
    assert not any("is headed by" in text for text in whole["siblings"])
    assert sum(row["imitate"] for row in rows.with_values(group)) == 1


async def test_an_unknown_supporting_document_is_named(corpus):
    example = EXAMPLE.model_copy(update={"supporting_ids": ("gone",)})
    with pytest.raises(InvalidInput, match="'gone'"):
        await from_tree(toy_environment(corpus), PRM, example, TEMPLATE)


async def test_each_part_of_a_decomposition_is_written_knowing_only_those_before_it(corpus):
    hops = [
        Hop(question="Who owns Beacon?", answer="Kestrel", supporting_id="beacon"),
        Hop(question="#1 >> head", answer="Marisol Quennell", supporting_id="kestrel"),
    ]
    toy_environment(corpus)
    example = Example(id="1", question=EXAMPLE.question, decomposition=hops)
    first, second = await imitation_rows(corpus, example, TEMPLATE)
    assert first["completion"] == "Missing: Who owns Beacon? Query: owns Beacon"
    assert second["completion"] == "Missing: head of Kestrel Query: Kestrel head"
    assert ["owned by Kestrel" in row["prompt"] for row in (first, second)] == [False, True]
    assert not any("Marisol" in row["prompt"] for row in (first, second))


def test_rows_come_back_as_they_were_written():
    written = [{"prompt": "日本\u2028語\n", "chosen": "=1", "rejected": "\x85b"}]
    write_rows(Path("rows.jsonl"), written)
    assert read_rows(Path("rows.jsonl"), "dpo") == written


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "a"},
        {"prompt": "a", "completion": " "},
        {"prompt": "a", "completion": 7},
        {"prompt": "a", "completion": "\ud800"},
        {"prompt": [{"role": "user", "content": "a"}], "completion": "b"},
        {"prompt": "a", "completion": [{"role": "assistant"}]},
        [],
    ],
)
def test_a_bad_row_is_named_by_its_line(row):
    Path("rows.jsonl").write_text(f'{{"prompt": "a", "completion": "b"}}\n{json.dumps(row)}')
    with pytest.raises(InvalidInput, match="line 2"):
        read_rows(Path("rows.jsonl"), "sft")
