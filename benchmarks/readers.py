"""Which model best tells whether a passage answers: `benchmarks/readers.py DATA`. It needs torch.

Each model scores the passage that search puts first for `everyday` dev questions. Two copies of
the MiniLM cross-encoder are trained first, on `train` splits and so on other organisations: one on
the labels, and one on flan-t5-large's log-odds. Scores and weights are kept in HINTGATE_HOME.
"""

import argparse
import asyncio
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from served import header, percent, row, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hintgate.app.calibration.evaluation.schemas import Conditions
from hintgate.app.cli.in_process import open_corpus
from hintgate.app.config.settings import Settings
from hintgate.corpus.chunking import chunk
from hintgate.corpus.decoding import json_lines, read_text
from hintgate.graph.retrieval import ranked_chunks
from hintgate.infra.models.encoders import MiniLMCrossEncoder
from hintgate.infra.models.generator import FlanT5Generator
from hintgate.infra.models.hub import ModelStore
from hintgate.infra.models.runtime import Runtime
from hintgate.infra.models.verifier import FlanT5Verifier
from hintgate.reward.scorer import Passage
from hintgate.training.data.datasets import Dataset, find_training_sets, read_corpus
from hintgate.training.data.examples import Example, read_examples
from hintgate.training.data.labels import gold
from hintgate.training.data.marking import has_the_evidence
from hintgate.training.data.memo import Memo, MemoCrossEncoder
from hintgate.training.evaluation import thresholds
from hintgate.training.evaluation.summary import auroc, share

BY_PEOPLE = ("orsharc", "doqa", "techqa", "emanual", "boolq", "contractnli")
BATCH, TOKENS, LEARNING_RATE = 16, 192, 3e-5


class BaseVerifier(FlanT5Verifier):
    source = FlanT5Generator.source


class Student:
    """The MiniLM cross-encoder, trained further to give each pair its probability."""

    def __init__(self, pairs, targets, epochs, folder):
        name = MiniLMCrossEncoder.source.repository
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        saved = folder.exists()
        self.model = AutoModelForSequenceClassification.from_pretrained(folder if saved else name)
        if not saved:
            self._fit(pairs, torch.tensor(targets, dtype=torch.float32), epochs)
            self.model.save_pretrained(folder)

    def _fit(self, pairs, targets, epochs):
        torch.manual_seed(0)
        by_length = sorted(range(len(pairs)), key=lambda at: len(pairs[at][1]))
        batches = [by_length[at : at + BATCH] for at in range(0, len(pairs), BATCH)] * epochs
        random.Random(0).shuffle(batches)
        self.model.base_model.embeddings.requires_grad_(False)
        optimizer = torch.optim.AdamW(self.model.parameters(), LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, len(batches))
        self.model.train()
        for batch in batches:
            logits = self._logits([pairs[at] for at in batch], TOKENS)
            torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self.model.eval()

    def _logits(self, pairs, tokens):
        options = {"padding": True, "truncation": True, "return_tensors": "pt"}
        return self.model(**self.tokenizer(pairs, max_length=tokens, **options)).logits[:, 0]

    @torch.inference_mode()
    def relevance(self, pairs):
        return [self._logits([pair], MiniLMCrossEncoder.tokens).item() for pair in pairs]


def first_questions(folder):
    """A public set without its follow-ups, which mean little alone."""
    rows = (row for _, row in json_lines(read_text(folder / "train.jsonl.gz")))
    examples = [Example.model_validate(row) for row in rows if not row.get("history")]
    return Dataset(folder.name, read_corpus(folder / "corpus.jsonl.gz"), examples)


def labelled_pairs(dataset, count):
    """For each question its gold passage, if it has one, and the most alike of the others."""
    chunks = [piece for document in dataset.documents.values() for piece in chunk(document)]
    texts = {piece.id: Passage.of(piece).whole for piece in chunks}
    vectorizer = TfidfVectorizer(sublinear_tf=True)
    vectors = vectorizer.fit_transform(texts.values())
    for example in random.Random(0).sample(dataset.examples, min(count, len(dataset.examples))):
        needed = gold(example, dataset.documents).needed if example.answerable else ()
        right = set().union(*needed)
        likeness = (vectors @ vectorizer.transform([example.question]).T).toarray()[:, 0]
        ranked = [chunks[at].id for at in np.argsort(-likeness)]
        for label in (True, False):
            for id_ in [id_ for id_ in ranked if (id_ in right) == label][:1]:
                yield (example.question, texts[id_]), label


async def first_passages(data, count):
    """For each question: the pair, whether the passage answers, and whether any does."""
    rows = []
    for questions in sorted((data / "everyday").glob("*/dev.jsonl")):
        if questions.parent.name.startswith("ja_"):
            continue
        examples = random.Random(0).sample(read_examples(questions), count)
        documents, conditions = questions.with_name("documents"), Conditions(evidence_only=True)
        async with open_corpus(Settings(), documents, conditions) as corpus:
            for example in examples:
                state = (await corpus.evaluation.ask(example)).state
                for best, _ in ranked_chunks(corpus.evaluation.agent.corpus, state, 1):
                    right = example.answerable and bool(has_the_evidence([best], example))
                    rows.append(((state.topic, Passage.of(best).whole), right, example.answerable))
    return zip(*rows, strict=True)


def main(data, count, per_set, taught):
    settings = Settings()
    pairs, right, answerable = asyncio.run(first_passages(data, count))
    sets = find_training_sets([data / "everyday"]).questions
    everyday = [dataset for dataset in sets if not dataset.name.startswith("ja_")]
    public = [first_questions(data / name) for name in BY_PEOPLE]
    own = [pair for dataset in everyday for pair in labelled_pairs(dataset, per_set)]
    labelled = own + [pair for dataset in public for pair in labelled_pairs(dataset, per_set // 2)]
    unlabelled = [pair for pair, _ in random.Random(0).sample(own, taught)]
    folder = settings.home / "readers" / f"{per_set}-{taught}"
    with (
        closing(Runtime(ModelStore(settings.cache / "models", print))) as runtime,
        closing(Memo(folder.parent / "scores.db")) as memo,
    ):
        minilm, base, large = (
            model(runtime) for model in (MiniLMCrossEncoder, BaseVerifier, FlanT5Verifier)
        )
        teacher = MemoCrossEncoder(large.name, large, memo)
        odds = torch.tensor(teacher.relevance(unlabelled))
        students = (
            Student(*zip(*labelled, strict=True), 1, folder / "tuned"),
            Student(unlabelled, torch.sigmoid(odds - odds.median()).tolist(), 2, folder / "taught"),
        )
        models = {  # with the model that it is served as, which is timed
            "the MiniLM cross-encoder": (minilm, minilm),
            f"the same, fine-tuned on {len(labelled):,} pairs": (students[0], minilm),
            f"the same, distilled on {taught:,} pairs": (students[1], minilm),
            "flan-t5-base": (MemoCrossEncoder(base.name, base, memo), base),
            "flan-t5-large": (teacher, large),
        }
        header(f"{len(pairs)} questions", "AUROC", "served at 10% wrong", "seconds a pass")
        labels = np.array(right)
        for name, (model, served_as) in models.items():
            scores = np.array(model.relevance(pairs))
            ranks = scores.argsort().argsort() / len(scores)
            released = ranks >= thresholds.release(ranks, labels)
            served = share((released & labels)[np.array(answerable)])
            served_as.load()
            seconds = np.mean([timed(served_as.relevance, [pair])[0] for pair in pairs[:8]])
            area = auroc(zip(scores, right, strict=True))
            interval = f"{area.value:.2f} ({area.low:.2f}–{area.high:.2f})"
            row(name, interval, percent(served), f"{seconds:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=60, help="dev questions of a set")
    parser.add_argument("--per-set", type=int, default=100, help="questions to fine-tune on")
    parser.add_argument("--taught", type=int, default=400, help="pairs to distil on")
    main(**vars(parser.parse_args()))
