import math

import numpy as np

from hintgate.training.data.examples import Example
from hintgate.training.data.labels import Gold
from hintgate.training.prm.draft_gate import fit_draft_gate
from hintgate.training.prm.rollouts import Rollout, Task
from hintgate.training.prm.tables import Rows, table

RNG = np.random.default_rng(0)


def drafts(count, collection, evidence, chance, read=True, **variant):
    """`chance` returns the share that is right, from a feature between 0 and 1."""
    for number in range(count):
        strength = RNG.random()
        row = {
            "evidence.sum": strength,
            "verifier.best": strength if read else math.nan,
            "evidence.weakest": math.nan,
        }
        example = Example(id="1", question=f"{collection} {number}", evidence=evidence)
        rows = Rows.of([row], [RNG.random() < chance(strength)])
        yield Rollout({"answer": [rows]}), Task(collection, Gold(example, ()), **variant)


def fitted(*sets):
    rollouts, tasks = zip(*(draft for some in sets for draft in some), strict=True)
    return fit_draft_gate(table("answer", rollouts), tasks, seed=0)


def test_easy_trivia_does_not_loosen_the_gate_for_everyday_questions():
    gate = fitted(
        drafts(600, "handbook", ["x"], lambda strength: strength),
        drafts(900, "trivia", [], lambda strength: float(strength > 0.5)),
        drafts(1, "trivia", ["x"], lambda strength: 0, off_topic=True),
        drafts(300, "in another script", ["x"], lambda strength: 0.75 * strength, read=False),
    )

    def released(strength, verified):
        row = {"evidence.sum": strength, "verifier.best": verified, "evidence.weakest": math.nan}
        return gate.heads["answer"].predict([row])[0] >= gate.thresholds["release"]

    assert [released(0.6, 0.6), released(0.99, 0.99)] == [False, True]
    assert [node["value"] for node in gate.heads["answer"].nodes[-2:]] == [0, -1]
    assert gate.thresholds["junk"] < gate.thresholds["release"]
