"""The small text-to-text model that writes the local policy's short answers."""

from hintgate.graph.policy import Completion
from hintgate.infra.models.hub import ModelSource
from hintgate.infra.models.runtime import LocalModel


class FlanT5Generator(LocalModel):
    source = ModelSource("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2")
    engine = "Translator"

    def complete(self, prompt: str, max_tokens: int) -> Completion:
        return self._runtime.map(lambda text: self._complete(text, max_tokens), [prompt])[0]

    def _complete(self, prompt: str, max_tokens: int) -> Completion:
        model = self.load()
        ids = model.encode(" ".join(prompt.split()), 768).ids
        (result,) = model.network.translate_batch(
            [[str(token) for token in ids]], beam_size=1, max_decoding_length=max_tokens
        )
        written = [int(token) for token in result.hypotheses[0]]
        return Completion(model.tokenizer.decode(written).strip(), len(ids), len(written))
