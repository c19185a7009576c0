"""Models of a few thousand weights, made here. Importing this skips a test that lacks the extra."""

import pytest

from hintgate.graph import writing
from hintgate.graph.critics import rubric
from hintgate.training.tuning.steps.criteria import warm_up_criteria
from tests.standins import DOCUMENTS
from tests.training.tuning.toy import ACTIONS, EXAMPLE

pytest.importorskip("trl", reason="needs the tune extra")

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from hintgate.training.tuning.model import TunableModel
from hintgate.training.tuning.recipe import Recipe
from hintgate.training.tuning.tune import Tuning

KINDS = ("encoder-decoder", "decoder")
_CRITERIA = "The query follows from | It finds a new fact about evidence is enough with"


def tiny(kind, heads=0):
    texts = [writing.PROMPT.text, rubric.PROMPT.text, _CRITERIA, EXAMPLE.question, *ACTIONS]
    words = sorted(
        {
            word
            for text in (*texts, *(document.text for document in DOCUMENTS))
            for word in text.split()
        }
    )
    vocabulary = {word: at for at, word in enumerate(["<pad>", "</s>", "<unk>", *words])}
    splitter = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    shared = {"vocab_size": len(vocabulary), "pad_token_id": 0, "eos_token_id": 1}
    torch.manual_seed(0)
    if kind == "decoder":
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
        sizes["initializer_range"] = 0.15
        config = transformers.LlamaConfig(
            num_attention_heads=2, bos_token_id=0, tie_word_embeddings=True, **sizes, **shared
        )
        model = transformers.LlamaForCausalLM(config)
    else:
        splitter.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
        sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
        like_flan = {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}
        config = transformers.T5Config(decoder_start_token_id=0, **like_flan, **sizes, **shared)
        model = transformers.T5ForConditionalGeneration(config)
        model.lm_head = torch.nn.Linear(32, len(vocabulary), bias=False)
    special = {
        "pad_token": "<pad>",
        "bos_token": "<pad>",
        "eos_token": "</s>",
        "unk_token": "<unk>",
    }
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, **special)
    return TunableModel(model, tokenizer, heads)


async def tuned(folder, source, report=lambda *_: None, **given):
    recipe = Recipe(**{"batch": 4, "rate": 0.01, **given, "model": str(given["model"])})
    await (tuning := Tuning(recipe, folder, report, threads=1)).run(source)
    return tuning


async def undecided(kind, folder, environment, position):
    """It knows the form of a step and of criteria, but picks among the four queries at random."""
    tiny(kind).save(folder / "random")
    rows = [{"prompt": position.prompt, "completion": action} for action in ACTIONS]
    for action in ACTIONS:
        search, _ = await environment.step(position, action)
        criteria = rubric.prefixes([text for text, _ in warm_up_criteria(search)])
        rows.append({"prompt": rubric.prompt_for(search), "completion": criteria[-1]})
    await tuned(folder / "run", rows, method="sft", model=folder / "random", steps=150, batch=8)
    return folder / "run" / "writer"
