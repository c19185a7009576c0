"""Lambda handlers. Nothing is opened before the first event, as its start-up allows only 10 s."""

import asyncio
import logging
from contextlib import AsyncExitStack
from functools import cache
from typing import Any

from hintgate.app.bootstrap.engine import Engine, open_engine
from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings, load_settings, unknown_variables
from hintgate.app.events.telemetry import logs
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.serverless.gateway import Gateway
from hintgate.errors import HintgateError, InvalidInput, Unavailable

log = logging.getLogger(__name__)

_CLOSING_SECONDS = 90  # for a batch of the indexer's, which cannot be interrupted


def api(event: dict[str, Any], context: Any) -> dict[str, Any]:
    """Takes an HTTP API's events, and scheduled ones, which keep it warm."""
    if _is_scheduled(event):
        _gateway().warm()
        return {}
    if event.get("version") != "2.0" or "requestContext" not in event:
        raise InvalidInput(
            "The event is neither an HTTP API's nor a schedule's.",
            "Integrate the function with an HTTP API, in payload format 2.0.",
        )
    return _gateway().respond(event, context)


def worker(event: dict[str, Any], context: Any) -> None:
    """Takes SQS events, and scheduled ones. If it raises, SQS sends the messages again."""
    scheduled = _is_scheduled(event)
    if not (scheduled or event.get("Records")):
        raise InvalidInput(
            "The event is neither a queue's nor a schedule's.",
            "Send HTTP requests to the function whose handler is `api`.",
        )
    process = _process()
    seconds = context.get_remaining_time_in_millis() / 1000
    seconds -= process.settings.drain_seconds + _CLOSING_SECONDS
    if seconds <= 0:
        raise InvalidInput("The function's timeout leaves no time to work.", "Set it to 900 s.")
    try:
        process.loop.run_until_complete(_work(process.settings, process.engine, seconds, scheduled))
    except HintgateError as error:
        log.warning("The work will be tried again: %s", error)
        raise
    except Exception:  # Lambda would print its message, which may quote a document
        log.exception("The work will be tried again")
        raise Unavailable("An internal error ended the work.", "See the log.") from None


async def _work(settings: Settings, engine: Engine, seconds: float, scheduled: bool) -> None:
    """Do all the waiting work, since a message only says that there is some.

    The services are opened each time, so a frozen process has no task, lease, lock or connection.
    """
    engine.checkpoints.adopt(None)  # an earlier invocation's may have been rolled back
    async with open_services(settings, engine, works=False) as services:
        await services[BackgroundWork].catch_up(seconds, scheduled)
    if scheduled:  # so that the next question finds them loaded
        await asyncio.to_thread(engine.load_models)


class _Process:
    """What lasts from one event to the next. Lambda ends it without notice."""

    def __init__(self) -> None:
        self.settings = settings = _settings()
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        self.stack = AsyncExitStack()
        opening = open_engine(settings, Home(settings.home).index, log.warning)
        self.engine: Engine = self.loop.run_until_complete(self.stack.enter_async_context(opening))


@cache
def _process() -> _Process:
    return _Process()


@cache
def _gateway() -> Gateway:
    process = _process()
    return Gateway(process.settings, process.engine, process.stack)


def _settings() -> Settings:
    settings = load_settings()
    logs.configure(settings.log_format or "emf", settings.telemetry_text, settings.secrets())
    for name in unknown_variables():
        log.warning("%s is not a setting of this version, and has no effect.", name)
    if not (settings.replicable and settings.sqs_url):
        raise InvalidInput(
            "A Lambda function keeps nothing, and cannot work after it has responded.",
            "Set HINTGATE_DATABASE_URL and HINTGATE_SQS_URL, and do not ask for an embedded index.",
        )
    if not (settings.admin_key or settings.oidc_issuer):
        raise InvalidInput(
            "On Lambda, Hintgate needs access control from the first request.",
            "Set HINTGATE_ADMIN_KEY or HINTGATE_OIDC_ISSUER.",
        )
    if settings.policy != "local" and not (settings.hint_table or settings.redis_url):
        raise InvalidInput(
            "A Lambda function has no home for the hint cache.", "Set HINTGATE_HINT_TABLE."
        )
    return settings if settings.index or settings.qdrant_url else settings.with_index("pgvector")


def _is_scheduled(event: dict[str, Any]) -> bool:
    return event.get("detail-type") == "Scheduled Event"
