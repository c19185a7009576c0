"""One interface to score and generate with a Hugging Face encoder-decoder or decoder model."""

import inspect
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.activations import NewGELUActivation
from transformers.generation import GenerationConfig

from hintgate.errors import ModelUnavailable

HEADS_FILE = "heads.safetensors"

_PROMPT_TOKENS = 1024


class Read(NamedTuple):
    """A forward pass's output, by row and completion token. It holds no token of a prompt."""

    log_probs: Tensor
    """The log-probabilities of the whole vocabulary, before each token."""
    written: Tensor
    """The log-probability of each of the completion's tokens. Padding has 0."""
    mask: Tensor
    heads: Tensor | None
    """Each head's output from -1 to 1, having read the tokens before that one."""


class TunableModel(nn.Module):
    def __init__(self, model: Any, tokenizer: Any, heads: int = 0) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.heads = None
        if heads:
            self.heads = nn.Linear(model.get_output_embeddings().in_features, heads, bias=False)
            nn.init.zeros_(self.heads.weight)
        self.eval()  # without dropout, a text's probability is what it was sampled with

    @classmethod
    def load(cls, name: str, heads: int = 0) -> "TunableModel":
        try:
            try:
                model, tokenizer = _pretrained(name, local_files_only=True)
            except (OSError, ValueError):  # the hub is asked only for what is lacking
                model, tokenizer = _pretrained(name)
        except Exception as error:  # the hub's client and each format have their own errors
            detail = str(error).strip().partition("\n")[0].rstrip(".")
            raise ModelUnavailable(
                f"The model {name} could not be loaded ({detail}).",
                "Give --model the name or the folder of a Hugging Face model that writes text.",
            ) from None
        for module in model.modules():  # the same function in one pass, not eight
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = nn.GELU("tanh")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        tokenizer.truncation_side = "left"  # the instruction comes last
        tunable, file = cls(model, tokenizer, heads), Path(name, HEADS_FILE)
        if tunable.heads and file.exists() and len((saved := load_file(file))["weight"]) == heads:
            tunable.heads.load_state_dict(saved)
        return tunable

    def adapt(self, rank: int) -> "TunableModel":
        """Train only a LoRA adapter of this rank, if it is not 0."""
        if rank:
            config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
            self.model = get_peft_model(self.model, config)
        return self.eval()

    def save(self, folder: Path) -> None:
        """Save a whole model, with any adapter merged in."""
        if isinstance(self.model, PeftModel):
            with warnings.catch_warnings():  # flan-T5 only claims to tie its embeddings
                warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
                self.model = self.model.merge_and_unload()
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        if self.heads:
            save_file(self.heads.state_dict(), folder / HEADS_FILE)

    @property
    def causal(self) -> bool:
        return not self.model.config.is_encoder_decoder

    def encode(self, completion: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(completion, add_special_tokens=False)
        return [*ids, self.tokenizer.eos_token_id]

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))

    @torch.no_grad()
    def write(
        self, prompts: Sequence[str], max_tokens: int, samples: int | None = None
    ) -> list[list[int]]:
        """Generate `samples` texts for each prompt in turn, or else its likeliest one."""
        inputs, end = self._tokenize(prompts), self.tokenizer.eos_token_id
        sampling = {"do_sample": True, "top_k": 0, "top_p": 1.0, "temperature": 1.0}
        config = GenerationConfig(
            max_new_tokens=max_tokens,
            num_return_sequences=samples or 1,
            num_beams=1,
            repetition_penalty=1.0,
            eos_token_id=end,
            pad_token_id=self.tokenizer.pad_token_id,
            **(sampling if samples else {"do_sample": False}),
        )
        written = self.model.generate(**inputs, generation_config=config)
        texts = written[:, inputs["input_ids"].shape[1] if self.causal else 1 :].tolist()
        return [ids[: ids.index(end) + 1] if end in ids else ids for ids in texts]

    def forward(self, prompts: Sequence[str], completions: Sequence[Sequence[int]]) -> Read:
        device, pad = self.model.device, self.tokenizer.pad_token_id
        rows = [torch.tensor(ids, device=device) for ids in completions]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=pad)
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        states: list[Tensor] = []
        output = self.model.get_output_embeddings()
        with output.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0])):
            logits = (self._run_causal if self.causal else self._run_seq2seq)(prompts, ids, mask)
        length = ids.shape[1]
        log_probs = logits[:, -length:].float().log_softmax(-1)
        written = log_probs.gather(-1, ids[..., None])[..., 0] * mask
        heads = self.heads(states[0][:, -length:]).float().tanh() if self.heads else None
        return Read(log_probs, written, mask, heads)

    def _run_seq2seq(self, prompts: Sequence[str], ids: Tensor, mask: Tensor) -> Any:
        """An encoder-decoder's logits. Siblings share a prompt, which is encoded once."""
        distinct = list(dict.fromkeys(prompts))
        inputs, rows = self._tokenize(distinct), [distinct.index(prompt) for prompt in prompts]
        encoded = self.model.get_encoder()(**inputs).last_hidden_state
        start = torch.full_like(ids[:, :1], self.model.generation_config.decoder_start_token_id)
        return self.model(
            encoder_outputs=(encoded[rows],),
            attention_mask=inputs["attention_mask"][rows],
            decoder_input_ids=torch.cat([start, ids[:, :-1]], 1),
            use_cache=False,
        ).logits

    def _run_causal(self, prompts: Sequence[str], ids: Tensor, mask: Tensor) -> Any:
        inputs = self._tokenize(prompts)
        attended = torch.cat([inputs["attention_mask"], mask[:, :-1]], 1)
        positions = (attended.cumsum(1) - 1).clamp(min=0)
        optional = {"position_ids": positions, "logits_to_keep": ids.shape[1]}
        base = self.model.get_base_model() if isinstance(self.model, PeftModel) else self.model
        accepted = inspect.signature(base.forward).parameters
        return self.model(
            input_ids=torch.cat([inputs["input_ids"], ids[:, :-1]], 1),
            attention_mask=attended,
            use_cache=False,
            **{name: value for name, value in optional.items() if name in accepted},
        ).logits

    def _tokenize(self, prompts: Sequence[str]) -> dict[str, Tensor]:
        batch = self.tokenizer(
            list(prompts),
            padding=True,
            pad_to_multiple_of=16,  # each new shape has its kernels compiled and kept
            padding_side="left" if self.causal else "right",
            truncation=True,
            max_length=_PROMPT_TOKENS,
            split_special_tokens=True,  # a "</s>" in a document is text
            return_tensors="pt",
        )
        return {name: batch[name].to(self.model.device) for name in ("input_ids", "attention_mask")}


def _pretrained(name: str, **options: bool) -> tuple[Any, Any]:
    seq2seq = AutoConfig.from_pretrained(name, **options).is_encoder_decoder
    kind = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    model = kind.from_pretrained(name, dtype=torch.float32, **options)
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    if tokenizer.eos_token is None:
        raise ValueError("it has no token to end a text with")
    return model, tokenizer
