"""Takes Slack's events. Each is stored before it is acknowledged, and the rest is done later."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.database import Database, now
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import RunRow
from hintgate.app.db.tables import SlackQuestionRow as Row
from hintgate.app.events.notifier import Notifier
from hintgate.app.slack import repository, sentences
from hintgate.app.slack.api import SlackApi, marker_of
from hintgate.app.slack.channels import Grant
from hintgate.app.slack.messages import Message, bot_of
from hintgate.app.slack.replies import FEEDBACK
from hintgate.errors import Conflict, NotFound

_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}")
_WHISPER_SECONDS = 2  # Slack waits three for the acknowledgement


@dataclass(frozen=True)
class Intake:
    database: Database
    notifier: Notifier
    slack: SlackApi
    default_collection: str
    send_feedback: Callable[[Principal, str, bool], Awaitable[None]]

    async def message(self, body: dict[str, Any]) -> None:
        """Store the message if it asks. It is stored once, however often and as whatever event."""
        bot = bot_of(body) or (await self.slack.identity()).user
        if body["event"].get("user") == bot:
            await self._note_own(body["event"])
        elif (message := Message.of(body, bot)) and (message.to_bot or await self._asks(message)):
            await self.database.write(lambda session: _store(session, message))
            await self.notifier.notify_workers(repository.TOPIC)

    async def button(self, body: dict[str, Any], action: dict[str, Any]) -> None:
        """Send the feedback, if it is the asker's first on this answer."""
        member, question_id = body["user"]["id"], str(action.get("value"))
        found = await self.database.read(lambda session: self._rated(session, question_id))
        if found is None:
            return
        row, run, grant = found
        if member != row.member:
            sentence = sentences.say(sentences.ONLY_THE_ASKER, row.japanese)
            with suppress(TimeoutError):
                async with asyncio.timeout(_WHISPER_SECONDS):
                    await self.slack.whisper(row.channel, row.thread, member, sentence)
            return
        if run.status == "answered" and run.helpful is None:
            with suppress(Conflict, NotFound):  # taken back, or no longer readable here
                await self.send_feedback(grant.caller, run.id, FEEDBACK[action["action_id"]])
        await self.database.update(lambda session: repository.make_due(session, [row.id]))
        await self.notifier.notify_workers(repository.TOPIC)

    def _rated(self, session: Session, question_id: str) -> tuple[Row, RunRow, Grant] | None:
        row = session.get(Row, question_id)
        run = session.get(RunRow, row.run_id) if row and row.run_id else None
        return (row, run, Grant.of(session, row, self.default_collection)) if row and run else None

    async def _asks(self, message: Message) -> bool:
        """Whether a message that does not name the bot follows up its writer's own question.

        Once another person has joined in, it takes a question mark to be meant for the bot.
        """
        if message.thread == message.ts:
            return False
        in_thread = (Row.channel == message.channel, Row.thread == message.thread)
        rows = select(Row.member, Row.interrupted).where(*in_thread).order_by(Row.id)
        askers = await self.database.read(lambda db: dict(db.execute(rows).all()))
        if message.member in askers and message.text and not message.to_others:
            marked = any(mark in message.text for mark in _QUESTION_MARKS)
            if marked or not askers[message.member]:
                return True
        if not all(askers.values()):
            others = update(Row).where(*in_thread, Row.member != message.member)
            await self.database.update(lambda db: db.execute(others.values(interrupted=True)))
        return False

    async def _note_own(self, event: dict[str, Any]) -> None:
        """Note that a post has arrived, in case Slack's reply to it is lost."""
        question_id, _, number = marker_of(event).rpartition("#")
        if number.isdecimal():
            awaited = update(Row).filter_by(id=question_id, posts=int(number), posting=True)
            await self.database.update(lambda db: db.execute(awaited.values(echo=event["ts"])))


@dataclass(frozen=True)
class SlackSetup:
    """How events may arrive. There is no `intake` without a bot token."""

    intake: Intake | None
    app_token: str | None
    signing_secret: str | None

    def __repr__(self) -> str:
        return "SlackSetup()"


def _store(session: Session, message: Message) -> None:
    new = upsert(session, Row).values(
        id=f"{message.channel}:{message.ts}",
        channel=message.channel,
        thread=message.thread,
        member=message.member,
        audience=message.member if message.direct else message.channel,
        teams=message.teams,
        shared=message.shared,
        addressed=message.to_bot,
        japanese=sentences.is_japanese(message.text),
        text=message.text,
        due_at=now(),
    )
    session.execute(new.on_conflict_do_nothing())
