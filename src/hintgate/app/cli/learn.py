"""`hintgate train --from-reviews`, `calibrate --from-audits` and `checkpoints`."""

from collections.abc import Sequence
from typing import Any

from rich.table import Table

from hintgate.app.calibration.certificates.schemas import Calibrated, Certificate
from hintgate.app.calibration.learning.schemas import CheckpointList, Comparison, Learned
from hintgate.app.cli import terminal
from hintgate.app.cli.client import collection_path, connect
from hintgate.app.config.settings import Settings


async def train(settings: Settings, as_json: bool) -> bool:
    async with connect(settings) as client:
        learned = Learned.model_validate(await client.call("POST", "/checkpoints"))
    if as_json:
        terminal.print_json(learned)
    else:
        _compare(learned.comparisons)
        terminal.out.print(f"{learned.conclusion} In use: {learned.checkpoint}.")
    return True


async def calibrate(
    settings: Settings, collection: str, asked: dict[str, Any], as_json: bool
) -> bool:
    async with connect(settings) as client:
        reply = await client.call("POST", f"{collection_path(collection)}/calibration", asked)
    found = Calibrated.model_validate(reply)
    for why, count in found.left_out_in_words().items():
        terminal.note(f"Left out: {count} audits that {why}.")
    if found.withdrawn:
        terminal.note("These audits contradict the earlier certificate, which is withdrawn.")
    if as_json:
        terminal.print_json(found)
    else:
        terminal.out.print(found.conclusion)
    return found.certified is not None


async def checkpoints(settings: Settings, roll_back: bool, as_json: bool) -> bool:
    call = ("POST", "/checkpoints/rollback") if roll_back else ("GET", "/checkpoints")
    async with connect(settings) as client:
        found = CheckpointList.model_validate(await client.call(*call))
    if as_json:
        terminal.print_json(found)
        return True
    table = Table("version", "promoted", "by", "better at", "", box=None)
    for x in found.items:
        better = ", ".join(compared.score for compared in x.comparisons if compared.better)
        state = "rolled back" if x.rolled_back else "in use" * (x.version == found.current)
        state = "set aside" if x.set_aside and not x.rolled_back else state
        table.add_row(
            x.version, f"{x.promoted_at:%F %R}", terminal.text(x.promoted_by), better, state
        )
    table.add_row(found.base, "", "", "", "base" + ", in use" * (found.base == found.current))
    terminal.out.print(table)
    standing = (promotion for promotion in found.items if not promotion.rolled_back)
    for reason in dict.fromkeys(promotion.set_aside for promotion in standing):
        if reason:
            terminal.out.print(terminal.text(f"Set aside: {reason}"), soft_wrap=True)
    for certificate in found.certificates:
        terminal.out.print(terminal.text(f"\n{_described(certificate)}"), soft_wrap=True)
    return True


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


def _compare(comparisons: Sequence[Comparison]) -> None:
    table = Table("score", "fitted on", "held back", "loss now", "loss new", "", box=None)
    for x in comparisons:
        losses = ("" if loss is None else f"{loss:.3f}" for loss in (x.loss_now, x.loss_new))
        verdict = "too few" if x.loss_new is None else "better" if x.better else "no better"
        table.add_row(x.score, str(x.fitted_on), str(x.held_back), *losses, verdict)
    if comparisons:
        terminal.out.print(table)
