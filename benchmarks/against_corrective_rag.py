"""Model calls and tokens a question: `uv run benchmarks/against_corrective_rag.py DATA`.

Both graphs search the same index and call the same stand-in, which knows the gold labels. It
passes exactly the gold passages, answers once it has been shown them all, and searches for a
missing one by its heading. So this counts what each graph asks of a model, not how good one is.
"""

import argparse
import asyncio
import html
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from served import SETS, header, ingest, row
from tokenizers import Tokenizer

from hintgate import prompts
from hintgate.app.cli import terminal
from hintgate.app.cli.in_process import open_local_collection
from hintgate.app.config.settings import Settings
from hintgate.graph.build import build_graph
from hintgate.graph.policies.chat.caller import Caller
from hintgate.graph.policies.chat.model import Reply, Tokens
from hintgate.graph.policies.chat.policy import ChatPolicy
from hintgate.graph.policies.chat.prices import Prices
from hintgate.graph.routing import releases
from hintgate.graph.thread import run_once
from hintgate.text.analysis import analyse
from hintgate.text.answers import contains, token_f1
from hintgate.training.data.examples import read_examples

RETRIEVED = 4  # LangChain's default
GRADE = """You judge whether a retrieved passage is relevant to a user's question. It is if it \
shares keywords or meaning with the question. The test need not be strict: its purpose is to drop \
wrong hits. Reply yes or no."""
REWRITE = """You rewrite a question so that it finds better passages in a vector store. Think \
about what the asker is after, and reply with the better question."""
GENERATE = """You answer questions from the passages given. If they do not hold the answer, say \
that you do not know. Use three sentences at most."""
GROUNDED = """You judge whether an answer is backed by a set of retrieved facts. Reply yes if it \
is, and no if it is not."""
USEFUL = "You judge whether an answer resolves a question. Reply yes or no."


class StandIn:
    """One question's model."""

    name = provider = "stand-in"
    thinks = False

    def __init__(self, example, gold, tokenizer):
        self.example, self.gold, self._tokenizer = example, gold, tokenizer
        self.used, self.answered = Counter(), False

    def says(self, reply, *sent):
        self.used["calls"] += 1
        self.used["tokens"] += sum(len(self._tokenizer.encode(text)) for text in (*sent, reply))
        return reply

    def missing(self, shown):
        found = {chunk.document_id for chunk in shown}
        return [chunk for chunk in self.gold if chunk.document_id not in found]

    def query(self, shown):
        heading = next((chunk.heading for chunk in self.missing(shown)), "")
        return f"{heading} {self.example.question}".strip()

    def answer(self, shown):
        """A gold passage's sentence that comes closest to the gold answer, and that passage."""
        if self.missing(shown):
            return None
        self.answered, wanted = True, self.example.answers[0]
        gold = [chunk for chunk in shown if chunk.document_id in self.example.supporting_ids]
        said = [
            (sentence.text, chunk) for chunk in gold for sentence in analyse(chunk.plain).sentences
        ]
        return max(said, key=lambda pair: (contains(pair[0], wanted), token_f1(pair[0], wanted)))

    async def reply(self, request, cache_prompt=False):
        """In the forms that Hintgate's prompts ask for."""
        message, job = request.turns[0], request.prompt.version.split(".")[0]
        tagged = re.findall(r'<passage key="(\w+)" title="(.*?)">(.*?)</passage>', message, re.S)
        keys = {
            chunk: key
            for key, title, text in tagged
            for chunk in self.gold
            if html.unescape(title) == chunk.heading and text[:40] in chunk.plain
        }
        if job == "hint":
            reply = "Missing: More on this." + f"\nQuery: {self.query(keys)}" * 4
        elif job == "judge":
            reply = "\n".join(judgement(message, tagged, self.example.question))
        elif job == "restate":
            reply = f"Question: {self.example.question}"
        elif found := self.answer(keys):
            reply = f"Short answer: {self.example.answers[0]}\n"
            reply += f"Answer: {found[0].rstrip('.')} [{keys[found[1]]}]."
        else:
            reply = "Missing: More on this." + f"\nQuery: {self.query(keys)}" * 3
        before = self.used["tokens"]
        self.says(reply, request.prompt.text, *request.turns)
        tokens = self.used["tokens"] - before
        return Reply(reply, tokens=Tokens(tokens, 0))


def judgement(message, passages, question):
    """It passes what is copied, and catches the controls."""
    for id_, said in re.findall(r'<sentence id="(\w+)".*?>(.*?)</sentence>', message, re.S):
        copied = any(contains(text, said) for *_, text in passages)
        yield f"{id_} | {said[:60]} | supported" if copied else f"{id_} | - | unsupported"
    for id_, asked in re.findall(r'<question id="(\w+)">(.*?)</question>', message, re.S):
        yield f"{id_} | as it stands | {'answered' if asked == question else 'unanswered'}"
    for key, title, text in passages:
        if title == "Notes":
            yield f"{key} | {text} | contradicts"


class Corrective(TypedDict):
    query: str
    searches: int
    graded: list
    relevant: list
    new: list
    useful: bool


def corrective_rag(corpus, collection, model, most_searches, frugal):
    """Rewrites once if any passage is irrelevant, and again whenever the answer fails its check.

    The frugal form skips that first rewrite unless every passage is irrelevant. Both keep what
    was relevant, grade no passage twice and repeat no search, unlike the usual form.
    """
    question = f"Question: {model.example.question}"

    def retrieve(state):
        ids = [hit.chunk_id for hit in corpus.search(collection, state["query"], 15)[:RETRIEVED]]
        new = [
            chunk
            for chunk in corpus.fetch(collection, ids).values()
            if chunk not in state["graded"]
        ]
        return {"new": new, "searches": state["searches"] + 1}

    def grade(state):
        relevant = list(state["relevant"])
        for chunk in state["new"]:
            gold = chunk.document_id in model.example.supporting_ids
            model.says("yes" if gold else "no", GRADE, chunk.searchable, question)
            relevant += [chunk] * gold
        return {"relevant": relevant, "graded": state["graded"] + state["new"]}

    def rewrite(state):
        return {"query": model.says(model.query(state["relevant"]), REWRITE, question)}

    def generate_and_check(state):
        context = "\n\n".join(chunk.searchable for chunk in state["relevant"])
        found = model.answer(state["relevant"])
        answer = model.says(found[0] if found else "I do not know.", GENERATE, context, question)
        model.says("yes", GROUNDED, context, answer)
        model.says("yes" if found else "no", USEFUL, question, answer)
        return {"useful": bool(found)}

    def again(state):
        new = model.query(state["relevant"]) != state["query"]
        return "rewrite" if new and state["searches"] < most_searches else END

    def after_grade(state):
        if not state["relevant"]:
            return again(state)
        corrects = state["searches"] == 1 and len(state["relevant"]) < len(state["graded"])
        return "rewrite" if corrects and not frugal else "generate_and_check"

    def after_check(state):
        return END if state["useful"] else again(state)

    graph = StateGraph(Corrective)
    for node in (retrieve, grade, rewrite, generate_and_check):
        graph.add_node(node)
    graph.add_edge(START, "retrieve").add_edge("retrieve", "grade").add_edge("rewrite", "retrieve")
    graph.add_conditional_edges("grade", after_grade)
    graph.add_conditional_edges("generate_and_check", after_check)
    start = {"query": model.example.question, "searches": 0, "graded": [], "relevant": []}
    graph.compile().invoke(start)


class NoCache:
    async def get(self, key):
        return None

    async def put(self, key, value, seconds):
        pass


async def hintgate(bench, settings, model):
    texts = prompts.ChatPrompts.load()
    caller = Caller([model], Prices(None), texts.repair)
    policy = ChatPolicy(
        replace(caller, share=0.5), caller, caller, texts, NoCache(), settings.answer_tokens
    )
    gates = bench.template.gates
    gates = gates.model_copy(update={"thresholds": gates.thresholds.for_prose()})
    start = bench.template.model_copy(update={"question": model.example.question, "gates": gates})
    stop = await run_once(build_graph(replace(bench.agent, policy=policy)), start)
    model.used["released"] = 100 * releases(stop.state)


async def compare(data, name, split, count):
    settings = Settings()
    examples = read_examples(data / name / f"{split}.jsonl.gz")[:count]
    async with open_local_collection(settings, name, None) as bench:
        corpus = bench.agent.corpus
        # A byte-pair vocabulary, as hosted models have.
        tokenizer = Tokenizer.from_file(str(bench.scoring.reader.fetch() / "tokenizer.json"))
        tokenizer.no_truncation(), tokenizer.no_padding()
        totals = [Counter() for _ in range(3)]
        with terminal.progress() as report:
            for done, example in enumerate(examples, 1):
                gold = [chunk for chunk, _ in corpus.index.vectors(name, example.supporting_ids)]
                models = hintgate_model, *peers = [
                    StandIn(example, gold, tokenizer) for _ in totals
                ]
                await hintgate(bench, settings, hintgate_model)
                for model, frugal in zip(peers, (False, True), strict=True):
                    corrective_rag(corpus, name, model, settings.budget.searches, frugal)
                for total, model in zip(totals, models, strict=True):
                    total.update(model.used, answered=100 * model.answered)
                report(name, done, len(examples))
    return [
        Counter({measure: total[measure] / len(examples) for measure in total}) for total in totals
    ]


def show(name, hintgate_used, usual, frugal):
    cells = []
    for measure, form in (("calls", ".1f"), ("tokens", ",.0f")):
        cells += [
            f"{hintgate_used[measure]:{form}}",
            f"{usual[measure]:{form}}; {frugal[measure]:{form}}",
            f"{hintgate_used[measure] / min(usual[measure], frugal[measure]):.2f}",
        ]
    saw = ", ".join(f"{side['answered']:.0f}" for side in (hintgate_used, usual, frugal))
    row(name, *cells, saw, f"{hintgate_used['released']:.0f}")


def main(data, sets, split, count):
    for name in sets:
        ingest(data, name)
    beside = ("usual; frugal", "share of the cheaper")
    header("set", "calls", *beside, "tokens", *beside, "saw all the gold, %", "released, %")
    results = []
    for name in sets:
        results.append(asyncio.run(compare(data, name, split, count)))
        show(name, *results[-1])
    totals = (sum(side, Counter()) for side in zip(*results, strict=True))
    show(
        "mean",
        *(Counter({measure: total[measure] / len(sets) for measure in total}) for total in totals),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--count", type=int, default=100, help="questions of a set")
    main(**vars(parser.parse_args()))
