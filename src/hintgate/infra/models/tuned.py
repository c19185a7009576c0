"""Runs a model from `hintgate tune`, whether it is an encoder-decoder or a decoder alone."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hintgate.errors import ModelUnavailable
from hintgate.infra.models.runtime import LocalModel, Runtime
from hintgate.reward.neural import Completion
from hintgate.training.tuning.tuned_folder import HEAD_TOKENS, SERVING, Role, card_of

_SAMPLES = 6


class TunedModel(LocalModel):
    tokens = 1024

    def __init__(self, runtime: Runtime, folder: Path, role: Role, sampling: bool = False) -> None:
        """With `sampling` it draws a few texts at random, however many are asked for."""
        super().__init__(runtime)
        self._folder, self._card = folder, card_of(folder, role)
        self._sampling = sampling
        self.engine = self._card.engine

    @property
    def name(self) -> str:
        return f"{self._card.role} {self._card.version}"

    @property
    def fetched(self) -> bool:
        return True

    def fetch(self) -> Path:
        return self._folder / SERVING

    def damaged(self, error: Exception) -> ModelUnavailable:
        cause = f"The model in {self._folder} is damaged ({error})."
        return ModelUnavailable(cause, "Copy it again, or tune it again with another --out.")

    def complete(self, prompt: str, max_tokens: int, count: int) -> Completion:
        return self._runtime.map(lambda text: self._complete(text, max_tokens, count), [prompt])[0]

    def head(self, prompt: str, texts: Sequence[str]) -> list[float]:
        return self._runtime.map(lambda text: self._head(prompt, text), texts)

    def _complete(self, prompt: str, max_tokens: int, count: int) -> Completion:
        model, source = self.load(), self._tokens(prompt, special_tokens=True)
        options: dict[str, Any] = {"num_hypotheses": count, "beam_size": count}
        if self._sampling:
            options = {"num_hypotheses": _SAMPLES, "beam_size": 1, "sampling_topk": 0}
        options["return_scores"] = True
        if self._card.role == "rubric":
            options["suppress_sequences"] = [[token] for token in HEAD_TOKENS]
        if self.engine == "Translator":
            (result,) = model.network.translate_batch(
                [source], max_decoding_length=max_tokens, **options
            )
            outputs = result.hypotheses
        else:
            (result,) = model.network.generate_batch(
                [source], max_length=max_tokens, include_prompt_in_result=False, **options
            )
            outputs = result.sequences
        ids = ([model.tokenizer.token_to_id(token) for token in output] for output in outputs)
        texts = (model.tokenizer.decode([id_ for id_ in row if id_ is not None]) for row in ids)
        candidates = tuple(zip(texts, map(math.exp, result.scores), strict=True))
        return Completion(candidates, len(source), len(outputs[0]))

    def _head(self, prompt: str, text: str) -> float:
        network, source = self.load().network, self._tokens(prompt, special_tokens=True)
        endings = [[*self._tokens(text, special_tokens=False), token] for token in HEAD_TOKENS]
        if self.engine == "Translator":  # which goes on to score the end of the text
            results, position = network.score_batch([source] * 2, endings), -2
        else:
            results, position = network.score_batch([source + ending for ending in endings]), -1
        head, zero = (result.log_probs[position] for result in results)
        return float(head - zero)

    def _tokens(self, text: str, special_tokens: bool) -> list[str]:
        tokenizer = self.load().tokenizer
        ids = tokenizer.encode(text, add_special_tokens=special_tokens).ids
        return [str(tokenizer.id_to_token(id_)) for id_ in ids]  # `.tokens` may hold unknowns
