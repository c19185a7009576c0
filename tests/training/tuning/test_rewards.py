import math
from dataclasses import replace

import pytest

from hintgate.errors import InvalidInput, NoReply
from hintgate.graph.critics import judge
from hintgate.graph.policies.chat.caller import Malformed
from hintgate.graph.state import Remark
from hintgate.reward.neural import Completion
from hintgate.training.tuning.gym import Gym
from hintgate.training.tuning.steps.rewards import reward_named
from hintgate.training.tuning.steps.rollout import Assessment
from tests.reward.test_belief import Entails
from tests.standins import Script, overlap_models
from tests.training.tuning.toy import EXAMPLE, RIGHT, TEMPLATE, WRONG, toy_environment


class Guessing:
    """Four guesses with no evidence, two with the first passage, and one with both."""

    def complete(self, prompt, max_tokens, count):
        known = ("telemetry" in prompt) + ("Marisol" in prompt)
        guesses = [["A", "B", "C", "D"], ["B", "Marisol Quennell"], ["Marisol Quennell"]][known]
        return Completion(tuple((guess, 0.1) for guess in guesses), 1, 1)


MODELS = replace(overlap_models(Guessing()), entailer=Entails())


@pytest.fixture
def environment(corpus):
    return toy_environment(corpus)


@pytest.fixture
def rollout(environment):
    async def rollout(name, completion):
        gym = Gym(environment, reward_named(name, environment.agent, MODELS), None)
        return await gym.rollout(await environment.begin(EXAMPLE, TEMPLATE), completion)

    return rollout


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("outcome", 1, 0),
        ("prm", 2 * (0.25 * 0.2 + 0.75 * 0.9) - 1, 2 * (0.25 * 0.2 + 0.75 * 0.01) - 1),
        ("entropy", 1 + 0.6 * math.log(2), 0),
        ("gold-class", 1 + 0.6 * math.log(2), 0),
    ],
)
async def test_each_rewards_return(rollout, name, right, wrong):
    assert (await rollout(name, RIGHT)).value == pytest.approx(right)
    assert (await rollout(name, WRONG)).value == pytest.approx(wrong)


@pytest.mark.parametrize(
    ("name", "gains"),
    [("entropy", [math.log(2), math.log(2)]), ("gold-class", [math.log(0.5 / 0.01), math.log(2)])],
)
async def test_gains_add_up_over_steps(environment, rollout, name, gains):
    (second,) = (await rollout("prm", RIGHT)).searches
    first = second.model_copy(update={"before": [], "evidence": second.evidence[:1]})
    both = second.model_copy(update={"before": []})
    reward = reward_named(name, environment.agent, MODELS)
    assessed = [(await reward.assess(search)).reward for search in (first, second, both)]
    assert assessed == pytest.approx([*gains, sum(gains)])


@pytest.mark.parametrize("text", ["Kestrel", "Missing: head", "Missing: head Query: ?", ""])
async def test_an_unreadable_step_searches_nothing_and_scores_worst(rollout, text):
    taken = await rollout("prm", text)
    assert (taken.assessments, taken.searches[0].found) == ([Assessment(reward=-1)], [])


async def test_a_repeated_query_searches_nothing(rollout):
    taken = await rollout("prm", f"Missing: all Query: {EXAMPLE.question}")
    assert (taken.value, taken.searches[0].found) == (-1, [])


def test_a_reward_without_its_model_names_the_setting(environment):
    with pytest.raises(InvalidInput, match="HINTGATE_RUBRIC_MODEL"):
        reward_named("rubric", environment.agent, MODELS)


@pytest.mark.parametrize(
    ("labels", "score"), [(("good", "Good."), 1), (("**good**", "bad"), 0), (("BAD", "bad"), -1)]
)
def test_the_judges_two_labels_make_its_score(labels, score):
    assert judge.read("Rationale: So.\nLogic: {}\nGrounding: {}".format(*labels)).score == score


@pytest.mark.parametrize(
    "reply",
    [
        "Logic: good\nGrounding: good",
        "Rationale: So.\nLogic: good or bad\nGrounding: good",
        "Rationale: So.\nLogic: not good\nGrounding: good",
        "Rationale: So.\nLogic: good\nLogic: bad\nGrounding: good",
    ],
)
def test_a_judge_that_does_not_commit_itself_is_not_guessed_at(reply):
    with pytest.raises(Malformed):
        judge.read(reply)


async def test_the_outcome_lets_the_served_agent_take_its_next_hint(environment):
    at = await environment.begin(EXAMPLE, TEMPLATE)
    assert (len(at.state.path.evidence), await environment.outcome(at)) == (1, 1)


async def test_a_critic_may_fail_now_and_then_but_not_always(environment, rollout):
    class Critic:
        role, replies = (
            "judge",
            Script(NoReply("a", ""), [Remark(by="judge", text="", score=1)], NoReply("b", "")),
        )

        async def remarks(self, move, meter):
            return self.replies.next()

    reward = reward_named("judge", replace(environment.agent, critics=[Critic()]), MODELS)
    (search,) = (await rollout("prm", RIGHT)).searches
    assert [(await reward.assess(search)).reward for _ in range(6)] == [0, 1, 0, 0, 0, 0]
    with pytest.raises(NoReply):
        await reward.assess(search)
