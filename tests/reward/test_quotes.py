"""The reading of passages, and the score of a draft that quotes them."""

from dataclasses import dataclass, field, replace

import pytest

from hintgate.reward import checkpoint
from hintgate.reward.prm import PRM
from hintgate.reward.scorer import CheckRequest, ChoiceRequest, Evidence, Passage, Signals
from hintgate.training.prm.rounds import Untrained
from tests.standins import QUESTION, overlap_models

SHIPPED = checkpoint.load(checkpoint.SHIPPED)


@dataclass
class Verifier:
    read: list = field(default_factory=list)

    def relevance(self, pairs):
        self.read.append([text for _, text in pairs])
        return [6.0 if "answer" in text else -5.0 for _, text in pairs]


def evidence(text, score):
    passage = Passage(id=text, document_id=text, title="", section="", text=text)
    signals = Signals(keyword=1, dense=0.6, relevance=4)
    return Evidence(passage=passage, signals=signals, score=score)


@pytest.mark.parametrize(
    ("scores", "read"),
    [
        ({"near": 0.45, "answer": 0.4, "far": 0.2}, [["near", "answer"]]),
        ({"a": 0.3, "b": 0.3, "answer": 0.25, "far": 0.01}, [["a", "b"], ["answer"]]),
        ({"answer": 0.9, "far": 0.001}, [["answer"]]),
    ],
)
async def test_the_verifier_reads_what_is_close_until_it_is_sure_and_decides(scores, read):
    models = replace(overlap_models(), verifier=Verifier())
    candidates = [evidence(*entry) for entry in scores.items()]
    request = ChoiceRequest(question=QUESTION, rarity={}, candidates=candidates, sufficiency=0.45)
    choice = await PRM(SHIPPED.heads, models, SHIPPED.info).choose(request)
    assert models.verifier.read == read
    best = choice.candidates[list(scores).index("answer")].choice
    assert choice.sufficiency == best == max(scored.choice for scored in choice.candidates) >= 0.5


async def test_the_verifier_is_not_given_a_script_that_it_cannot_read():
    models = replace(overlap_models(), verifier=Verifier())
    candidates = [evidence("有給休暇は二十日です。", 0.9)]
    request = ChoiceRequest(question="有給は?", rarity={}, candidates=candidates, sufficiency=0.7)
    choice = await PRM(SHIPPED.heads, models, SHIPPED.info).choose(request)
    assert (models.verifier.read, choice.sufficiency) == ([], 0.7)


async def test_a_doubtful_short_answer_is_dropped_and_costs_the_quote_nothing():
    quoted = evidence("Employees get 27 days of annual leave.", 0.9)
    request = CheckRequest(
        question=QUESTION,
        rarity={},
        answer=f"27 days\n\n{quoted.passage.text}",
        short_answer="27 days",
        cited=[quoted.passage],
        evidence=[quoted],
        sufficiency=0.9,
    )
    sound, doubtful = [
        await PRM(SHIPPED.heads | {"support": head}, overlap_models(), SHIPPED.info).check(request)
        for head in (Untrained(lambda row: 0.95), Untrained(lambda row: 0.6))
    ]
    assert (sound.drops_short_answer, doubtful.drops_short_answer) == (False, True)
    assert (doubtful.answer, doubtful.support, doubtful.unsupported) == (sound.answer, 1, None)
    assert [(sentence.text, sentence.start) for sentence in doubtful.sentences] == [
        (quoted.passage.text, 0)
    ]
