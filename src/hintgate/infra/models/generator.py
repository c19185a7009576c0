"""The small text-to-text model that reads the evidence and gives a short answer."""

import math
from functools import lru_cache

from hintgate.infra.models.hub import ModelSource
from hintgate.infra.models.runtime import LocalModel, Runtime
from hintgate.reward.neural import Completion


class FlanT5Generator(LocalModel):
    source = ModelSource("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2")
    engine = "Translator"
    tokens = 512

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        # The check asks again what the local policy has just asked.
        self._cached = lru_cache(maxsize=64)(self._run)

    def complete(self, prompt: str, max_tokens: int, count: int) -> Completion:
        return self._cached(prompt, max_tokens, count)

    def _run(self, prompt: str, max_tokens: int, count: int) -> Completion:
        return self._runtime.map(lambda text: self._complete(text, max_tokens, count), [prompt])[0]

    def _complete(self, prompt: str, max_tokens: int, count: int) -> Completion:
        model = self.load()
        ids = model.tokenizer.encode(" ".join(prompt.split())).ids
        (result,) = model.network.translate_batch(
            [[str(token) for token in ids]],
            beam_size=count,
            num_hypotheses=count,
            length_penalty=0,  # which makes a score the whole text's log-probability
            return_scores=True,
            max_decoding_length=max_tokens,
        )
        texts = [model.tokenizer.decode(list(map(int, beam))).strip() for beam in result.hypotheses]
        candidates = tuple(zip(texts, map(math.exp, result.scores), strict=True))
        return Completion(candidates, len(ids), len(result.hypotheses[0]))
