"""`hintgate train --from-reviews`, `calibrate --from-audits` and `checkpoints`."""

from collections.abc import Sequence
from typing import Any

from rich.table import Table

from hintgate.app.calibration.certificates.schemas import Calibrated, Certificate
from hintgate.app.calibration.learning.schemas import CheckpointList, Comparison, Learned
from hintgate.app.cli import terminal
from hintgate.app.cli.client import call_once, collection_path
from hintgate.app.config.settings import Settings


async def train(settings: Settings, as_json: bool) -> None:
    learned = Learned.model_validate(await call_once(settings, "POST", "/checkpoints"))
    if as_json:
        terminal.print_json(learned)
    else:
        _print_comparisons(learned.comparisons)
        terminal.out.print(f"{learned.conclusion} In use: {learned.checkpoint}.")


async def calibrate(settings: Settings, name: str, body: dict[str, Any], as_json: bool) -> bool:
    reply = await call_once(settings, "POST", f"{collection_path(name)}/calibration", body)
    outcome = Calibrated.model_validate(reply)
    for why, count in outcome.left_out_in_words().items():
        terminal.note(f"Left out: {count} audits that {why}.")
    if outcome.withdrawn:
        terminal.note("These audits contradict the earlier certificate, which is withdrawn.")
    if as_json:
        terminal.print_json(outcome)
    else:
        terminal.out.print(outcome.conclusion)
    return outcome.certified is not None


async def checkpoints(settings: Settings, roll_back: bool, as_json: bool) -> None:
    call = ("POST", "/checkpoints/rollback") if roll_back else ("GET", "/checkpoints")
    listing = CheckpointList.model_validate(await call_once(settings, *call))
    if as_json:
        terminal.print_json(listing)
        return
    table = Table("version", "promoted", "by", "better at", "", box=None)
    for item in listing.items:
        better = ", ".join(compared.score for compared in item.comparisons if compared.better)
        state = "rolled back" if item.rolled_back else "in use" * (item.version == listing.current)
        state = "set aside" if item.set_aside and not item.rolled_back else state
        author = terminal.text(item.promoted_by)
        table.add_row(item.version, f"{item.promoted_at:%F %R}", author, better, state)
    table.add_row(listing.base, "", "", "", "base" + ", in use" * (listing.base == listing.current))
    terminal.out.print(table)
    active = (promotion for promotion in listing.items if not promotion.rolled_back)
    for reason in dict.fromkeys(promotion.set_aside for promotion in active):
        if reason:
            terminal.print_line(f"Set aside: {reason}")
    for certificate in listing.certificates:
        terminal.print_line(f"\n{_described(certificate)}")


def _described(certificate: Certificate) -> str:
    state = "replaced" if certificate.replaced else "set aside"
    fitting = "overridden by HINTGATE_RELEASE_THRESHOLD" if certificate.overridden else "in use"
    lines = [
        f"Certificate of {certificate.collection}, strategy {certificate.strategy}: "
        f"{state if certificate.set_aside else fitting}",
        f"At most {100 * certificate.max_error:g}% wrong from {certificate.threshold:.2f} up. "
        f"Issued {certificate.issued_at:%F %R} by {certificate.issued_by}, on "
        f"{certificate.released} answers with {certificate.wrong} wrong.",
        certificate.generated_by and f"From model-written questions ({certificate.generated_by}).",
        certificate.set_aside,
    ]
    return "\n  ".join(filter(None, lines))


def _print_comparisons(comparisons: Sequence[Comparison]) -> None:
    table = Table("score", "fitted on", "held back", "loss now", "loss new", "", box=None)
    for item in comparisons:
        losses = ("" if loss is None else f"{loss:.3f}" for loss in (item.loss_now, item.loss_new))
        verdict = "too few" if item.loss_new is None else "better" if item.better else "no better"
        table.add_row(item.score, str(item.fitted_on), str(item.held_back), *losses, verdict)
    if comparisons:
        terminal.out.print(table)
