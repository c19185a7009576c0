import hashlib
import json
import math
import shutil

import numpy as np
import pytest

from hintgate.errors import DamagedCheckpoint
from hintgate.reward import checkpoint
from hintgate.reward.reasons import doubts, reason
from hintgate.reward.trees import NODE, Trees


def test_a_tree_worked_by_hand():
    # a <= 0.5 gives -1. Otherwise, or if a is unknown, b <= 2 gives 0 and a greater b gives 3.
    nodes = [
        (0, 0.5, False, 1, 2, 0.25),
        (0, 0, False, 1, 1, -1),
        (1, 2, True, 3, 4, 1.5),
        (0, 0, False, 3, 3, 0),
        (0, 0, False, 4, 4, 3),
    ]
    trees = Trees(("a", "b"), 1.0, 2, np.array([0], np.int32), np.array(nodes, NODE))
    rows = [{"a": 0.5, "b": 9}, {"a": math.nan, "b": 9}, {"a": 1, "b": math.nan}]
    assert trees.predict(rows) == pytest.approx([1 / (1 + math.exp(-logit)) for logit in (0, 4, 1)])
    assert trees.explain(rows[1]) == {"a": 1.25, "b": 1.5}


def test_doubts_name_what_lowered_the_score_worst_first():
    moved = {"missing.names": -0.3, "missing.numbers": -0.4, "verifier.best": -0.5, "echo.a": -0.01}
    assert doubts("answer", moved | {"reader.margin": 2.0}) == [
        "the question has a name, number or word that the quoted text lacks",
        "a model that reads the quoted text doubts that the answer is there",
    ]


def test_a_reason_gives_both_sides():
    moved = {"link.name": 1.0, "question.anywhere": -0.5, "hint.rank": 0.01}
    assert reason("search", moved) == (
        "For: the evidence points to it. Against: it lacks the question's words."
    )


@pytest.mark.parametrize(
    "score", ["plan", "search", "sufficiency", "choice", "answer", "prose", "claim"]
)
def test_every_feature_of_a_shipped_score_can_be_put_into_words(score):
    for feature in checkpoint.load(checkpoint.SHIPPED).heads[score].features:
        assert doubts(score, {feature: -1.0})


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda folder: (folder / "trees.npz").write_bytes(
                (folder / "trees.npz").read_bytes()[:-1]
            ),
            "checksum",
        ),
        (lambda folder: (folder / "trees.npz").unlink(), "trees.npz cannot be read"),
        (
            lambda folder: (folder / "manifest.json").write_text('{"format": 1'),
            "manifest.json is damaged",
        ),
        (
            lambda folder: (folder / "manifest.json").write_bytes(b"\xff"),
            "manifest.json is damaged",
        ),
        (lambda folder: rewrite(folder / "manifest.json", format=99), "format 99"),
        (lambda folder: rewrite(folder / "manifest.json", heads={}), "does not describe"),
        (lambda folder: rewrite(folder / "manifest.json", thresholds={"release": -1}), "damaged"),
        (shutil.rmtree, "manifest.json cannot be read"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_cause(tmp_path, damage, cause):
    damage(folder := shutil.copytree(checkpoint.SHIPPED, tmp_path / "copy"))
    with pytest.raises(DamagedCheckpoint, match=cause):
        checkpoint.load(folder)


def test_the_shipped_checkpoint_is_small():
    assert sum(file.stat().st_size for file in checkpoint.SHIPPED.iterdir()) < 30 * 2**20


def test_one_with_no_prose_score_keeps_its_version_and_takes_the_shipped_score(tmp_path):
    folder, shipped = tmp_path / "own", checkpoint.load(checkpoint.SHIPPED)
    manifest = json.loads(
        shutil.copytree(checkpoint.SHIPPED, folder).joinpath("manifest.json").read_text()
    )
    del manifest["heads"]["prose"]
    manifest["thresholds"] = {
        name: 0.25 for name in manifest["thresholds"] if not name.startswith("prose")
    }
    stored = json.dumps(manifest, separators=(",", ":"))
    (folder / "manifest.json").write_text(stored)
    own = checkpoint.load(folder)
    assert own.version == hashlib.sha256(stored.encode()).hexdigest()[:12]
    assert (own.heads["prose"].nodes == shipped.heads["prose"].nodes).all()
    assert (own.thresholds.release, own.thresholds.prose_sure) == (
        0.25,
        shipped.thresholds.prose_sure,
    )


def test_trees_without_a_feature_score_as_if_it_were_unknown():
    trees = checkpoint.load(checkpoint.SHIPPED).heads["sufficiency"]
    retired = {"steps.first", "rivals.best"}
    rng = np.random.default_rng(0)
    rows = [dict(zip(trees.features, rng.random(99), strict=False)) for _ in range(20)]
    lacking = [{name: row[name] for name in row.keys() - retired} for row in rows]
    unknown = [row | dict.fromkeys(retired, math.nan) for row in rows]
    assert trees.without(retired).predict(lacking) == trees.predict(unknown) != trees.predict(rows)


def test_one_that_was_trained_on_another_model_is_refused():
    shipped = checkpoint.load(checkpoint.SHIPPED)
    in_use = dict(shipped.manifest.provenance.base_models)
    shipped.require_models(in_use)
    with pytest.raises(DamagedCheckpoint, match=r"flan-t5-large as its verifier.*uses other"):
        shipped.require_models(in_use | {"verifier": "other"})
