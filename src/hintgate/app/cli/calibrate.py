"""`hintgate calibrate`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rich.table import Table
from rich.text import Text

from hintgate.app.cli import terminal
from hintgate.app.cli.measuring import open_bench
from hintgate.app.principal import LOCAL
from hintgate.app.settings import Settings
from hintgate.errors import InvalidInput
from hintgate.reward.checkpoint import question_key
from hintgate.reward.scorer import Scorer
from hintgate.training.certification import Certification, Point, certify, conclusion
from hintgate.training.examples import Example, read_examples

_CHART_ROWS = 14
_CHART_WIDTH = 36


@dataclass(frozen=True)
class Options:
    questions: Path
    collection: str
    strategy: str | None
    max_error: float
    limit: int | None
    jobs: int


async def calibrate(settings: Settings, options: Options, as_json: bool) -> bool:
    given = read_examples(options.questions, settings.encodings)[: options.limit]
    async with open_bench(settings, options.collection, options.strategy) as bench:
        examples = await _usable(given, bench.agent.scorer)
        results = await bench.run(
            examples, bench.rows_for(options.questions), fresh=False, jobs=options.jobs
        )
        eligible = [result for result in results if result.releasable]
        found = certify(
            [result.confidence or 0 for result in eligible],
            [bool(result.right) for result in eligible],
            len(results),
            options.max_error,
        )
        if found.certified:
            await bench.gatekeeper.certify(
                LOCAL, bench.template, found.certified, options.max_error
            )
        elif bench.template.gates.calibrated:
            withdrawn = await bench.gatekeeper.reconsider(LOCAL, bench.template, found.curve)
            terminal.note(
                "These labels contradict the earlier certificate, which is withdrawn."
                if withdrawn
                else "The earlier certificate still applies."
            )
    if as_json:
        counts = {"questions": len(results), "left_out": len(given) - len(results)}
        terminal.print_json({**counts, "max_error": options.max_error, **asdict(found)})
    else:
        if found.curve:
            terminal.out.print(_chart(found, len(results), options.max_error))
        terminal.out.print(conclusion(found, len(results), options.max_error))
    if found.certified and settings.release_threshold is not None:
        terminal.note("HINTGATE_RELEASE_THRESHOLD overrides the certificate until it is unset.")
    return found.certified is not None


async def _usable(examples: Sequence[Example], scorer: Scorer) -> list[Example]:
    """Repeats would count twice, and the scores of training questions flatter the model."""
    labelled = [x for x in examples if x.markable]
    distinct = list({(question_key(x.question), repr(x.history)): x for x in labelled}.values())
    seen = (await scorer.trained_on([example.question for example in distinct])).questions
    usable = [example for example, known in zip(distinct, seen, strict=True) if not known]
    counts = {
        "have no answer to compare with": len(examples) - len(labelled),
        "are repeats": len(labelled) - len(distinct),
        "were used to train the checkpoint": len(distinct) - len(usable),
    }
    left_out = " ".join(f"{count} {why}." for why, count in counts.items() if count)
    if not usable:
        raise InvalidInput(f"No question can be used: {left_out}", "Label some new questions.")
    if left_out:
        terminal.note(f"Questions left out: {left_out}")
    return usable


def _chart(found: Certification, questions: int, max_error: float) -> Table:
    """Error against coverage: a bar for each threshold, lighter out to its upper bound."""
    distinct = list({point.released: point for point in found.curve}.values())
    shown = {*distinct[:: -max(1, len(distinct) // _CHART_ROWS)], found.certified}
    scale = _CHART_WIDTH / max(3 * max_error, distinct[-1].error)
    table = Table("threshold", "released", "wrong", f"error (│ is {100 * max_error:g}%)", box=None)

    def bar(point: Point) -> Text:
        cells = "█" * round(point.error * scale)
        cells = cells.ljust(round(point.error_bound * scale), "░").ljust(_CHART_WIDTH)
        at = round(max_error * scale)
        return Text(f"{cells[:at]}│{cells[at:_CHART_WIDTH]}")

    for point in (point for point in found.curve if point in shown):
        cells = f"{point.threshold:.2f}", f"{point.released / questions:.0%}", f"{point.error:.1%}"
        table.add_row(*cells, bar(point), style="bold green" if point == found.certified else "")
    return table
