import math

import pytest

from tests.training.tuning.tiny import KINDS, tiny, torch

# isort: split
from hintgate.training.tuning import losses
from hintgate.training.tuning.model import Read


def read(*rows):
    """From the probabilities of each completion's tokens. None is padding."""
    written = torch.tensor(
        [[math.log(probability or 1) for probability in row] for row in rows], requires_grad=True
    )
    return Read(
        None,
        written,
        torch.tensor([[int(bool(probability)) for probability in row] for row in rows]),
        None,
    )


def test_likelihood_counts_neither_padding_nor_rows_that_are_not_imitated():
    given = read([0.5, 0.25], [0.125, None])
    assert losses.likelihood(given).item() == pytest.approx(2 * math.log(2))
    assert losses.likelihood(given, torch.tensor([1, 0])).item() == pytest.approx(1.5 * math.log(2))


def test_dpo_weighs_each_side_against_the_reference():
    # The chosen one has become twice as likely, and the rejected one half as likely.
    margin = losses.margins(read([0.4], [0.1]), read([0.2], [0.2]))
    assert margin.item() == pytest.approx(0.1 * math.log(4))
    assert losses.preference(margin).item() == pytest.approx(math.log(1 + 4**-0.1))


def test_the_policy_gradient_follows_the_advantages_and_pulls_towards_the_reference():
    given = read([0.5], [0.5])
    losses.policy_gradient(given, read([0.5], [0.25]), torch.tensor([1.0, -1.0])).backward()
    assert given.written.grad[:, 0].tolist() == pytest.approx([-1 / 2, (1 + 0.02 * 0.5) / 2])


def test_the_sum_constraint_is_the_squared_gap_to_the_outcome():
    rewards = [torch.tensor([0.25, 0.75]), torch.tensor([0.5, -0.25, 0.25])]
    assert losses.sum_constraint(rewards, [1, 0]).item() == pytest.approx((0 + 0.5**2) / 2)


def test_divergence_is_over_the_whole_vocabulary():
    ours, theirs = (
        Read(torch.tensor([[distribution]]).log(), None, torch.ones(1, 1), None)
        for distribution in ([0.5, 0.5], [0.25, 0.75])
    )
    assert losses.divergence(ours, theirs).item() == pytest.approx(0.5 * math.log(4 / 3))


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_completion_is_in_the_loss_as_if_the_prompt_were_labelled_out(kind):
    tunable = tiny(kind)
    prompts = ["Known: Beacon collects telemetry.", "Known: Kestrel", "Known: Kestrel"]
    completions = [tunable.encode(text) for text in ("Kestrel", "Query: Laptops are", "head")]
    together = tunable(prompts, completions)
    assert together.mask.sum(1).tolist() == [2, 4, 2]
    for prompt, ids, written in zip(prompts, completions, together.written, strict=True):
        given, labels = tunable.tokenizer.encode(prompt), ids
        if tunable.causal:
            given, labels = given + ids, [-100] * len(given) + ids
        alone = tunable.model(torch.tensor([given]), labels=torch.tensor([labels])).loss
        assert written.sum().item() == pytest.approx(-alone.item() * len(ids), rel=1e-4)
