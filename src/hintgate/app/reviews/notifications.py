"""What each configured address is told."""

from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.config.settings import Settings, revealed
from hintgate.app.db.database import as_utc
from hintgate.app.db.tables import DeliveryRow, ReviewRow, RunRow
from hintgate.app.events.webhooks.sender import Target
from hintgate.app.runs.views import for_asker

_HEADLINES = {"review.opened": "A draft needs review", "review.overdue": "A review is overdue"}


def targets(settings: Settings) -> dict[str, Target]:
    found = {}
    if url := revealed(settings.webhook_url):
        found["run.finished"] = Target(url, revealed(settings.webhook_secret), _run_finished)
    if url := revealed(settings.review_webhook_url):
        target = Target(url, revealed(settings.webhook_secret), partial(_review, settings))
        found |= dict.fromkeys(_HEADLINES, target)
    return found


def _review(settings: Settings, session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
    """The question, but neither the draft nor the reason, which may quote it."""
    row = session.scalar(select(ReviewRow).filter_by(id=delivery.subject))
    if row is None or (row.decision and row.decision["action"] != "expire"):
        return None
    base = settings.public_url
    link = f"{str(base).rstrip('/')}/console/reviews/{row.id}" if base else None
    if settings.review_webhook_format == "slack":
        return _for_slack(f"{_HEADLINES[delivery.event]} in {row.collection}", row.question, link)
    named = ("id", "run_id", "status", "collection", "question", "cause")
    deadline = (as_utc(row.created_at) + settings.review_allowed).isoformat()
    data = {name: getattr(row, name) for name in named}
    return _envelope(delivery, data | {"deadline": deadline, "url": link})


def _for_slack(headline: str, question: str, link: str | None) -> dict[str, Any]:
    """As plain text, so that a question can neither mention a channel nor hide a link."""
    said = {"type": "plain_text", "text": f"{headline}:\n{question}", "emoji": False}
    section: dict[str, Any] = {"type": "section", "text": said}
    if link:
        label = {"type": "plain_text", "text": "Review"}
        section["accessory"] = {"type": "button", "text": label, "url": link, "action_id": "open"}
    return {"text": headline, "blocks": [section]}


def _run_finished(session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
    if (row := session.get(RunRow, delivery.subject)) is None:
        return None
    return _envelope(
        delivery, {**for_asker(session, row).model_dump(mode="json"), "asker": row.asker}
    )


def _envelope(delivery: DeliveryRow, data: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": delivery.event,
        "timestamp": as_utc(delivery.created_at).isoformat(),
        "data": data,
    }
