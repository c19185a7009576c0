"""Turns a hub model's safetensors into an int8 CTranslate2 model, without torch."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
from ctranslate2 import specs
from ctranslate2.specs import common_spec, transformer_spec
from numpy.typing import NDArray
from safetensors import safe_open

from hintgate.infra.models.hub import DAMAGED, HEAD_FILE, UNSAVED

Weights = Mapping[str, NDArray[Any]]

_TASK_HEADS = ("classifier.", "qa_outputs.", "pooler.")


class _LazyWeights(Weights):
    """Reads each weight when it is asked for, which halves the memory that converting takes."""

    def __init__(self, file: Path, prefix: str) -> None:
        self._file = cast(Any, safe_open(file, "numpy"))
        names = self._file.keys()
        self._names = {name.removeprefix(prefix): name for name in names}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.asarray(self._file.get_tensor(self._names[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def convert(weights_file: Path, config: Mapping[str, Any], target: Path) -> None:
    """Write the converted model, and the small task head that runs in numpy, into `target`."""
    family = config["model_type"].removeprefix("xlm-")
    weights = _LazyWeights(weights_file, f"{family}.")
    # Callers pass token ids, so a token's name can be its number.
    vocabulary = [str(number) for number in range(config["vocab_size"])]
    if family == "t5":
        spec = _t5(weights, config)
        spec.register_source_vocabulary(vocabulary)
        spec.register_target_vocabulary(vocabulary)
        spec.config.bos_token = spec.config.decoder_start_token = str(config["pad_token_id"])
        spec.config.eos_token = str(config["eos_token_id"])
    else:
        spec = _bert(weights, config)
        spec.register_vocabulary(vocabulary)
        spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.unk_token = "2"
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    head = {name: weights[name] for name in weights if name.startswith(_TASK_HEADS)}
    np.savez(target / HEAD_FILE, allow_pickle=False, **head)


def _fill(linear: Any, weights: Weights, *names: str) -> None:
    """Set a linear layer's weights. Several names become one fused projection."""
    linear.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
    if f"{names[0]}.bias" in weights:
        linear.bias = np.concatenate([weights[f"{name}.bias"] for name in names])


def _fill_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma = weights[f"{name}.weight"]
    if f"{name}.bias" in weights:
        norm.beta = weights[f"{name}.bias"]


def _bert(weights: Weights, config: Mapping[str, Any]) -> Any:
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    # RoBERTa numbers its positions from just after the padding id.
    first = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first:]
    _fill_norm(encoder.layernorm_embedding, weights, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        path = f"encoder.layer.{number}"
        attention = layer.self_attention
        projections = (f"{path}.attention.self.{part}" for part in ("query", "key", "value"))
        _fill(attention.linear[0], weights, *projections)
        _fill(attention.linear[1], weights, f"{path}.attention.output.dense")
        _fill_norm(attention.layer_norm, weights, f"{path}.attention.output.LayerNorm")
        _fill(layer.ffn.linear_0, weights, f"{path}.intermediate.dense")
        _fill(layer.ffn.linear_1, weights, f"{path}.output.dense")
        _fill_norm(layer.ffn.layer_norm, weights, f"{path}.output.LayerNorm")
    return transformer_spec.TransformerEncoderModelSpec(encoder)


def _t5(weights: Weights, config: Mapping[str, Any]) -> Any:
    spec = specs.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=common_spec.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["shared.weight"]
    _fill(spec.decoder.projection, weights, "lm_head")
    max_distance = np.int32(config["relative_attention_max_distance"])
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.scale_embeddings = False
        _fill_norm(stack.layer_norm, weights, f"{side}.final_layer_norm")
        # T5 learns one position bias a stack and shares it between the layers.
        bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        for number, layer in enumerate(stack.layer):
            path = f"{side}.block.{number}.layer"
            layer.self_attention.relative_attention_bias = bias
            layer.self_attention.relative_attention_max_distance = max_distance
            _t5_attention(layer.self_attention, weights, f"{path}.0", "SelfAttention", "qkv", "o")
            if side == "decoder":
                cross = layer.attention
                _t5_attention(cross, weights, f"{path}.1", "EncDecAttention", "q", "kv", "o")
            ffn = f"{path}.{2 if side == 'decoder' else 1}"
            _fill(layer.ffn.linear_0, weights, f"{ffn}.DenseReluDense.wi_0")
            _fill(layer.ffn.linear_0_noact, weights, f"{ffn}.DenseReluDense.wi_1")
            _fill(layer.ffn.linear_1, weights, f"{ffn}.DenseReluDense.wo")
            _fill_norm(layer.ffn.layer_norm, weights, f"{ffn}.layer_norm")
    return spec


def _t5_attention(attention: Any, weights: Weights, path: str, kind: str, *groups: str) -> None:
    attention.queries_scale = 1.0
    _fill_norm(attention.layer_norm, weights, f"{path}.layer_norm")
    for linear, group in zip(attention.linear, groups, strict=True):
        _fill(linear, weights, *(f"{path}.{kind}.{part}" for part in group))


if __name__ == "__main__":
    _weights, _config, _target = map(Path, sys.argv[1:])
    try:
        convert(_weights, json.loads(_config.read_text("utf-8")), _target)
    except Exception as error:
        print(error, file=sys.stderr)
        sys.exit(UNSAVED if isinstance(error, OSError) else DAMAGED)
