"""`hintgate keys`. It needs only the database, so it works when every key has been lost."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from hintgate.app.auth.keys import Keys
from hintgate.app.auth.principal import LOCAL
from hintgate.app.auth.schemas import KeyList, KeyRequest, NewKey
from hintgate.app.cli import terminal
from hintgate.app.cli.client import call_once
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.maintenance.moving.origin import left_behind
from hintgate.errors import InvalidInput


async def create(settings: Settings, fields: dict[str, Any], as_json: bool) -> None:
    try:
        request = KeyRequest.model_validate(fields)
    except ValidationError as error:
        field, problem = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
        if field == "name":
            problem = "use up to 60 letters, digits, spaces and .@+-_"
        raise InvalidInput(f"The key's {field} is wrong: {problem}.", "Correct it.") from None
    if settings.server_url:
        reply = await call_once(
            settings, "POST", "/keys", request.model_dump(exclude_defaults=True)
        )
        key = NewKey.model_validate(reply)
    else:
        with _keys(settings) as keys:
            key = await keys.create(LOCAL, request)
    if as_json:
        terminal.print_json(key)
    else:
        print(key.key)
        terminal.note(
            f"That is the {key.role} key {key.id} of {key.name}, and is not shown again. "
            "Every caller now needs a key or a token."
        )
        if key.trusted:
            terminal.note(
                "It is trusted: name each user in Hintgate-User, and their groups in "
                "Hintgate-Groups. With no groups named, it reads only what is open to everyone."
            )
        if key.trusted and not (settings.public_url or settings.server_url):
            terminal.note("Set HINTGATE_PUBLIC_URL, so that users can open the links in replies.")


async def show(settings: Settings, as_json: bool) -> None:
    if settings.server_url:
        key_list = KeyList.model_validate(await call_once(settings, "GET", "/keys"))
    else:
        with _keys(settings) as keys:
            key_list = KeyList(items=await keys.all(LOCAL))
    if as_json:
        terminal.print_json(key_list)
        return
    rows = []
    for key in key_list.items:
        expiry = key.expires_at
        validity = expiry and (f"until {expiry:%Y-%m-%d}" if expiry > now() else "expired")
        shown = {
            "groups": ", ".join(key.groups),
            "collections": "all" if key.collections is None else ", ".join(key.collections),
            "trusted": "yes" if key.trusted else "",
            "status": "revoked" if key.revoked_at else validity or "valid",
        }
        rows.append(dict(key) | shown)
    terminal.print_table(rows, "id", "name", "role", "groups", "collections", "trusted", "status")


async def revoke(settings: Settings, key_id: str) -> None:
    if settings.server_url:
        await call_once(settings, "DELETE", f"/keys/{quote(key_id, safe='', errors='replace')}")
    else:
        with _keys(settings) as keys:
            await keys.revoke(LOCAL, key_id)
    terminal.out.print(terminal.text(f"Revoked {key_id}."))


@contextmanager
def _keys(settings: Settings) -> Iterator[Keys]:
    if not settings.database_url:
        Home(settings.home).create()
    with closing(Database(settings.database)) as database:
        if warning := left_behind(Home(settings.home), database):
            terminal.warn(warning)
        yield Keys(database)
