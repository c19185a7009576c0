"""The gate with the configured hosted models, beside plain RAG: `benchmarks/hosted.py DATA PART`.

    written    each question through the served graph. Plain RAG is the same run's first draft,
               released as it is: the same writer and passages, with no check and no second try.
    planted    each question's labelled `answer` and `wrong_answer`, put to the gate as a draft
               that cites the labelled evidence

The questions are a seeded sample of each `everyday` dev set.
"""

import argparse
import asyncio
import random
from pathlib import Path

from served import header, percent, row

from hintgate.app.calibration.evaluation.schemas import Conditions
from hintgate.app.cli import terminal
from hintgate.app.cli.in_process import open_corpus
from hintgate.app.config.settings import Settings
from hintgate.graph import routing
from hintgate.graph.build import build_graph
from hintgate.graph.thread import run_once
from hintgate.training.data import marking
from hintgate.training.data.examples import read_examples
from hintgate.training.evaluation.summary import by_type, losses, share, summarise
from hintgate.training.prm.prose.planting import plant
from hintgate.training.progress import map_concurrently

MEASURES = ("served", "error_among_released", "helped", "reviewed")
BY_RULE = ("served_by_rule", "error_by_rule")


async def written(evaluation, example):
    """The run's result, plain RAG's, and whether the local scores spared the judge."""
    first = []

    async def watch(state):
        if state.proposal and state.spent.drafts == 1 and not first:
            first.append(state.proposal.draft)

    start = evaluation.template.model_copy(update={"question": example.question})
    stop = await run_once(build_graph(evaluation.agent), start, watch)
    gated = await evaluation.marked(example, stop, "", 0)
    right = by_rule = reason = None
    if first:
        right = by_rule = marking.verdict(first[0], example)
        if first[0].answer == gated.draft:
            right, reason = gated.right, gated.mark_reason
        elif not marking.is_known_wrong(first[0], example):
            mark = await evaluation.marker.mark(
                first[0], example, evaluation.agent.meter(start.budget)
            )
            right, reason = mark.right, mark.reason
    drafting = [step.usage.tokens for step in stop.state.steps if step.node == "generate"]
    plain = gated.model_copy(
        update={
            "status": "answered" if first else "abstained",
            "draft": first[0].answer if first else None,
            "quotes": [cited.quote for draft in first for cited in draft.citations],
            "right": right,
            "right_by_rule": by_rule,
            "mark_reason": reason,
            "served": bool(right) if example.answerable else None,
            "helped": None,
            "model_calls": 1,
            "tokens": sum(drafting[:1]),
        }
    )
    return gated, plain, gated.status == "answered" and not stop.state.best.verdict.judgement


async def planted(evaluation, example):
    """For each text: its kind, and whether it was released, reviewed or neither."""
    kind = "wrong answer" if example.answerable else "answer to an unanswerable question"
    texts = [("right answer", text) for text in example.answers]
    texts += [(kind, text) for text in example.wrong_answers]
    agent, outcomes = evaluation.agent, []
    for name, text in texts:
        if stop := await plant(text, example, agent, agent.policy, evaluation.template):
            outcomes.append((name, "review" if stop.waiting else routing.outcome(stop.state)))
    return outcomes


def show_written(by_set, out):
    gated, plain, spared = zip(*(one for some in by_set.values() for one in some), strict=True)
    header(
        "", "questions", "served", "wrong", "helped", "reviews", "by rule", "", "calls", "tokens"
    )
    named = {name: [one[0] for one in some] for name, some in by_set.items()}
    for name, results in {"Hintgate": gated, "plain RAG": plain, **named}.items():
        figures = summarise(results)
        cells = (percent(figures.get(measure)) for measure in (*MEASURES, *BY_RULE))
        tokens = sum(result.tokens for result in results) / len(results)
        row(name, len(results), *cells, f"{figures['model_calls'].value:.2f}", f"{tokens:,.0f}")
    for name, figures in by_type(gated).items():
        row(name, figures["reviewed"].n, *(percent(figures.get(measure)) for measure in MEASURES))
    print("Lost at:", {stage: len(lost) for stage, lost in losses(gated).items()})
    print("Released with no judge:", sum(spared))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, results in {"gated": gated, "plain": plain}.items():
            lines = (f"{result.model_dump_json()}\n" for result in results)
            (out / f"{name}.jsonl").write_text("".join(lines), "utf-8")


def show_planted(by_set, out):
    outcomes = [pair for some in by_set.values() for pairs in some for pair in pairs]
    header("", "drafts", "released", "to review", "dropped")
    for kind in sorted({kind for kind, _ in outcomes}):
        ended = [outcome for name, outcome in outcomes if name == kind]
        ways = ("answered", "review", "abstained")
        row(kind, len(ended), *(percent(share(end == way for end in ended)) for way in ways))


async def main(data, part, split, count, marker, jobs, out):
    work, show = {"written": (written, show_written), "planted": (planted, show_planted)}[part]
    by_set = {}
    for questions in sorted((data / "everyday").glob(f"*/{split}.jsonl")):
        name, examples = questions.parent.name, read_examples(questions)
        random.Random(f"0 {name}").shuffle(examples)
        conditions = Conditions(marker=marker or Settings().chat_models()["answer"])
        async with open_corpus(Settings(), questions.with_name("documents"), conditions) as corpus:
            with terminal.progress() as report:
                by_set[name] = await map_concurrently(
                    lambda example, corpus=corpus: work(corpus.evaluation, example),
                    *(examples[:count], jobs, name, report),
                )
    show(by_set, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["written", "planted"])
    parser.add_argument("--split", default="dev")
    parser.add_argument("--count", type=int, default=75, help="questions of a set")
    parser.add_argument("--marker", help="the model that marks drafts; by default the writer")
    parser.add_argument("--jobs", type=int, default=8)
    parser.add_argument("--out", type=Path, help="a folder for each question's result")
    asyncio.run(main(**vars(parser.parse_args())))
