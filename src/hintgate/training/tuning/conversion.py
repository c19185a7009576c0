"""Adds to a tuned model's folder the int8 copy that is served without torch."""

import hashlib
import tempfile
from pathlib import Path

import torch
from ctranslate2.converters import TransformersConverter

from hintgate.training.tuning.model import TunableModel
from hintgate.training.tuning.tuned_folder import CARD, HEAD_TOKENS, SERVING, Card, Role

QUANTIZATION = "int8"


def add_serving_copy(tunable: TunableModel, folder: Path, role: Role) -> str | None:
    """Return None, or why CTranslate2 cannot run the model. `tunable` is unusable afterwards."""
    serving = folder / SERVING
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        if role == "rubric":
            _store_head_as_tokens(tunable)
            tunable.save(Path(scratch))
        try:
            converter = TransformersConverter(scratch if role == "rubric" else str(folder))
            converter.convert(str(serving), quantization=QUANTIZATION, force=True)
        except (ValueError, NotImplementedError, KeyError, AttributeError) as error:
            return str(error).partition(" (")[0]
    tunable.tokenizer.backend_tokenizer.save(str(serving / "tokenizer.json"))
    with (serving / "model.bin").open("rb") as weights:
        version = hashlib.file_digest(weights, "sha256").hexdigest()[:12]
    card = Card(role=role, engine="Generator" if tunable.causal else "Translator", version=version)
    (serving / CARD).write_text(card.model_dump_json(indent=2))
    return None


@torch.no_grad()
def _store_head_as_tokens(tunable: TunableModel) -> None:
    assert tunable.heads is not None
    model, tokenizer = tunable.model, tunable.tokenizer
    rows = model.get_output_embeddings().weight.clone()
    tied = model.get_output_embeddings().weight is model.get_input_embeddings().weight
    tokenizer.add_tokens(list(HEAD_TOKENS), special_tokens=True)
    if len(tokenizer) > len(rows):  # many models have rows to spare
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    output = model.get_output_embeddings()
    if not tied:  # resizing ties them if the configuration says so, as T5's always does
        output.weight = torch.nn.Parameter(output.weight.clone())
        output.weight[: len(rows)] = rows
    head, zero = tokenizer.convert_tokens_to_ids(list(HEAD_TOKENS))
    output.weight[head], output.weight[zero] = tunable.heads.weight[0], 0
    if output.bias is not None:
        output.bias[[head, zero]] = 0
