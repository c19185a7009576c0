"""`hintgate keys`. It needs only the records, so it works when every key has been lost."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from hintgate.app.auth.keys import Keys
from hintgate.app.auth.principal import LOCAL
from hintgate.app.auth.schemas import KeyList, KeyRequest, NewKey
from hintgate.app.cli import terminal
from hintgate.app.cli.client import connect
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.errors import InvalidInput


async def create(settings: Settings, stated: dict[str, Any], as_json: bool) -> bool:
    try:
        wanted = KeyRequest.model_validate(stated)
    except ValidationError as error:
        field, said = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
        if field == "name":
            said = "use up to 60 letters, digits, spaces and .@+-_"
        raise InvalidInput(f"The key's {field} is wrong: {said}.", "Correct it.") from None
    if settings.server_url:
        made = NewKey.model_validate(await _remotely(settings, "POST", "", wanted.model_dump()))
    else:
        with _keys(settings) as keys:
            made = await keys.create(LOCAL, wanted)
    if as_json:
        terminal.print_json(made)
    else:
        print(made.key)
        terminal.note(
            f"That is the {made.role} key {made.id} of {made.name}, and is not shown again. "
            "Every caller now needs a key or a token."
        )
    return True


async def show(settings: Settings, as_json: bool) -> bool:
    if settings.server_url:
        listed = KeyList.model_validate(await _remotely(settings, "GET", ""))
    else:
        with _keys(settings) as keys:
            listed = KeyList(items=await keys.all(LOCAL))
    if as_json:
        terminal.print_json(listed)
        return True
    rows = []
    for key in listed.items:
        ends = key.expires_at
        lasts = "" if ends is None else f"until {ends:%Y-%m-%d}" if ends > now() else "expired"
        shown = {
            "groups": ", ".join(key.groups),
            "collections": "all" if key.collections is None else ", ".join(key.collections),
            "status": "revoked" if key.revoked_at else lasts or "valid",
        }
        rows.append(dict(key) | shown)
    terminal.print_table(rows, "id", "name", "role", "groups", "collections", "status")
    return True


async def revoke(settings: Settings, key_id: str) -> bool:
    if settings.server_url:
        await _remotely(settings, "DELETE", f"/{quote(key_id, safe='', errors='replace')}")
    else:
        with _keys(settings) as keys:
            await keys.revoke(LOCAL, key_id)
    terminal.out.print(terminal.text(f"Revoked {key_id}."))
    return True


async def _remotely(settings: Settings, method: str, path: str, body: object = None) -> Any:
    async with connect(settings) as client:
        return await client.call(method, f"/keys{path}", body)


@contextmanager
def _keys(settings: Settings) -> Iterator[Keys]:
    if not settings.database_url:
        Home(settings.home).create()
    with closing(Database(settings.database)) as database:
        yield Keys(database)
