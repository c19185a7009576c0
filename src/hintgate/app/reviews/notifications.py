"""Builds the payload of each configured webhook."""

from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.db import locks
from hintgate.app.db.database import as_utc
from hintgate.app.db.tables import DeliveryRow, ReviewRow, RunRow
from hintgate.app.events.webhooks.targets import Target, WebhookTarget, envelope
from hintgate.app.reviews.owners import tasks
from hintgate.app.reviews.owners.notices import Notices
from hintgate.app.runs.views import for_asker

_HEADLINES = {"review.opened": "A draft needs review", "review.overdue": "A review is overdue"}


def targets(settings: Settings) -> dict[str, Target]:
    by_event: dict[str, Target] = {}
    secret = secret_value(settings.webhook_secret)
    if url := secret_value(settings.webhook_url):
        by_event["run.finished"] = WebhookTarget(url, secret, _run_finished)
    if url := secret_value(settings.review_webhook_url):
        notices, for_slack = owners_notices(settings), settings.review_webhook_format == "slack"
        owned = WebhookTarget(url, secret, notices.for_channel if for_slack else notices.as_json)
        for events in tasks.EVENTS.values():
            by_event[events.assigned] = by_event[events.opened] = owned
        for event in _HEADLINES:
            by_event[event] = WebhookTarget(url, secret, partial(_review, settings))
    return by_event


def owners_notices(settings: Settings) -> Notices:
    base = settings.public_url
    return Notices(str(base) if base else None, settings.review_timeout, settings.slack_collection)


def _review(settings: Settings, session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
    """Return a payload with the question, but not the draft, nor the reason, which may quote it."""
    row = session.scalar(locks.unlocked(select(ReviewRow).filter_by(id=delivery.subject)))
    if row and row.decision and row.decision["action"] != "expire":
        # It may have been decided for one asker, while the notice to everyone was held back.
        other = tasks.held_with(session, row)
        row = other if isinstance(other, ReviewRow) else None
    if row is None:
        return None
    base = settings.public_url
    link = f"{str(base).rstrip('/')}/console/reviews/{row.id}" if base else None
    if settings.review_webhook_format == "slack":
        return _for_slack(f"{_HEADLINES[delivery.event]} in {row.collection}", row.question, link)
    fields = ("id", "run_id", "status", "collection", "question", "cause")
    deadline = (as_utc(row.created_at) + settings.review_timeout).isoformat()
    data = {name: getattr(row, name) for name in fields}
    if owner := tasks.owners_of(session, [row])[0]:
        data["owner"] = owner.name
    return envelope(delivery, data | {"deadline": deadline, "url": link})


def _for_slack(headline: str, question: str, link: str | None) -> dict[str, Any]:
    """Return a plain-text message, in which a question cannot mention a channel or hide a link."""
    text = {"type": "plain_text", "text": f"{headline}:\n{question}", "emoji": False}
    section: dict[str, Any] = {"type": "section", "text": text}
    if link:
        label = {"type": "plain_text", "text": "Review"}
        section["accessory"] = {"type": "button", "text": label, "url": link, "action_id": "open"}
    return {"text": headline, "blocks": [section]}


def _run_finished(session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
    row = session.scalar(locks.unlocked(select(RunRow).filter_by(id=delivery.subject)))
    if row is None:
        return None
    run = for_asker(session, row).model_dump(mode="json")
    return envelope(delivery, run | {"asker": row.asker})
