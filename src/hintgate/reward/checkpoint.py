"""A trained PRM on disk: a folder with `manifest.json` and `trees.npz`."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import Field, ValidationError

from hintgate.corpus.answers import normalise
from hintgate.corpus.documents import digest
from hintgate.errors import DamagedCheckpoint
from hintgate.reward.scorer import ScorerInfo, Thresholds, Value
from hintgate.reward.trees import Trees

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"

GraphHead = Literal["plan", "search", "rerank", "sufficiency", "support", "answer"]
GroundingHead = Literal["claim", "conflict", "whole", "reply"]
HeadName = Literal[GraphHead, GroundingHead]
GRAPH_HEADS: tuple[HeadName, ...] = get_args(GraphHead)
GROUNDING_HEADS: tuple[HeadName, ...] = get_args(GroundingHead)

_MANIFEST, _TREES = "manifest.json", "trees.npz"


class HeadInfo(Value):
    features: tuple[str, ...]
    bias: float
    depth: int


class Provenance(Value):
    seed: int
    base_models: dict[str, str]
    data: dict[str, str]
    borrowed: list[str] = Field([], description="Taken from the shipped checkpoint")
    metrics: dict[str, float]


class Manifest(Value):
    format: int
    trees_sha256: str
    thresholds: Thresholds
    provenance: Provenance
    heads: dict[HeadName, HeadInfo]


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    heads: Mapping[HeadName, Trees]
    seen: frozenset[int]
    """The keys of the questions that it was trained on."""

    @property
    def info(self) -> ScorerInfo:
        return ScorerInfo(checkpoint=self.version, thresholds=self.manifest.thresholds)

    @property
    def version(self) -> str:
        return hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()[:12]


def question_key(question: str) -> int:
    """Recognises a question without keeping its text."""
    return int(digest(normalise(question))[:12], 16)


def save(
    folder: Path,
    heads: Mapping[HeadName, Trees],
    thresholds: Thresholds,
    provenance: Provenance,
    questions: Iterable[str],
) -> Checkpoint:
    arrays = io.BytesIO()
    np.savez_compressed(
        arrays,
        allow_pickle=False,
        seen=np.array(sorted(set(map(question_key, questions))), dtype="<i8"),
        **{f"{name}.roots": trees.roots for name, trees in heads.items()},
        **{f"{name}.nodes": trees.nodes for name, trees in heads.items()},
    )
    manifest = Manifest(
        format=FORMAT,
        trees_sha256=hashlib.sha256(arrays.getvalue()).hexdigest(),
        thresholds=thresholds,
        provenance=provenance,
        heads={
            name: HeadInfo(features=trees.features, bias=trees.bias, depth=trees.depth)
            for name, trees in heads.items()
        },
    )
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        _TREES: arrays.getvalue(),
        _MANIFEST: f"{manifest.model_dump_json(indent=1)}\n".encode(),
    }
    for name, content in files.items():
        (folder / f"{name}.new").write_bytes(content)
    for name in files:
        (folder / f"{name}.new").replace(folder / name)
    return load(folder)


def load(folder: Path) -> Checkpoint:
    def damaged(problem: str) -> DamagedCheckpoint:
        remedy = (
            "Reinstall Hintgate."
            if folder == SHIPPED
            else "Restore it, run `hintgate train` again, or unset HINTGATE_CHECKPOINT."
        )
        return DamagedCheckpoint(f"The checkpoint in {folder} cannot be used: {problem}.", remedy)

    try:
        stated = json.loads((folder / _MANIFEST).read_bytes())
        if isinstance(stated, dict) and stated.get("format", FORMAT) != FORMAT:
            raise damaged(f"it has format {stated['format']} and this version reads {FORMAT}")
        manifest = Manifest.model_validate(stated)
        content = (folder / _TREES).read_bytes()
    except OSError as error:
        raise damaged(f"{Path(error.filename).name} cannot be read ({error.strerror})") from None
    except (ValidationError, ValueError):
        raise damaged(f"{_MANIFEST} is damaged") from None
    if hashlib.sha256(content).hexdigest() != manifest.trees_sha256:
        raise damaged(f"{_TREES} is damaged (its checksum is not the manifest's)")
    with np.load(io.BytesIO(content)) as arrays:
        seen = frozenset(arrays["seen"].tolist())
        heads = {
            name: Trees(
                info.features,
                info.bias,
                info.depth,
                arrays[f"{name}.roots"],
                arrays[f"{name}.nodes"],
            )
            for name, info in manifest.heads.items()
        }
    for name in get_args(HeadName):
        if name not in heads or heads[name].nodes["feature"].max() >= len(heads[name].features):
            raise damaged(f"{_MANIFEST} does not describe the {name} score")
    return Checkpoint(manifest, heads, seen)
