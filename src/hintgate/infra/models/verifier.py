"""The instruction-tuned model that says whether a passage answers a question."""

from collections.abc import Sequence
from string import Template

import numpy as np

from hintgate import prompts
from hintgate.infra.models.generator import FlanT5Generator
from hintgate.infra.models.hub import ModelSource

PROMPT = prompts.shipped("verify")

_QUESTION_TOKENS = 160
_YES, _NO = ("▁yes", "▁Yes"), ("▁no", "▁No")


class FlanT5Verifier(FlanT5Generator):
    source = ModelSource("google/flan-t5-large", "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a")

    def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The log-odds of "yes" for each (question, passage)."""
        return self._runtime.map(self._log_odds, pairs)

    def _log_odds(self, pair: tuple[str, str]) -> float:
        model = self.load()
        question = self._first_tokens(pair[0], _QUESTION_TOKENS)
        room = self.tokens - len(self._prompt(question, ""))
        (result,) = model.network.translate_batch(
            [self._prompt(question, self._first_tokens(pair[1], room))],
            beam_size=1,
            max_decoding_length=1,
            return_logits_vocab=True,
            return_scores=True,
        )
        logits = np.array(result.logits[0][0])
        yes, no = (
            np.logaddexp.reduce([logits[model.tokenizer.token_to_id(word)] for word in words])
            for words in (_YES, _NO)
        )
        return float(yes - no)

    def _prompt(self, question: str, passage: str) -> list[str]:
        filled = Template(PROMPT.text).substitute(question=question, passage=passage)
        return list(map(str, self.load().tokenizer.encode(" ".join(filled.split())).ids))

    def _first_tokens(self, text: str, count: int) -> str:
        """Truncate one part of the prompt, so that the instruction at its end is never cut."""
        text = " ".join(text.split())
        offsets = self.load().tokenizer.encode(text, add_special_tokens=False).offsets
        return text[: offsets[count][0]] if len(offsets) > count else text
