"""`hintgate fetch-models` and `hintgate checkpoints publish`: the models of a deployment."""

import re
from pathlib import Path

from hintgate.app.bootstrap import checkpoints
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.errors import InvalidInput
from hintgate.reward import checkpoint


async def fetch(settings: Settings, multilingual: bool, as_json: bool) -> None:
    from hintgate.app.bootstrap.models import fetch_models  # slow to import

    names = fetch_models(settings, multilingual, terminal.note)
    if as_json:
        terminal.print_json({"cache": settings.cache, "models": names})
    else:
        terminal.out.print(f"{len(names)} models are in {settings.cache}.", soft_wrap=True)


async def publish(settings: Settings, to: str, folder: Path | None, as_json: bool) -> None:
    if not re.match(r"s3://[^/]", to):
        raise InvalidInput(f"{to} is not a place in S3.", "Write it as s3://BUCKET/PREFIX.")
    if not (folder := folder or Home(settings.home).checkpoint).is_dir():
        raise InvalidInput(
            f"There is no checkpoint in {folder}.", "Run `hintgate train`, or give --folder."
        )
    published = checkpoints.publish(settings, checkpoint.load(folder), to)
    if as_json:
        terminal.print_json(published)
    else:
        message = (
            f"Published {published.version}. For Terraform:\n"
            f'  checkpoint = {{ version = "{published.version}", sha256 = "{published.sha256}" }}\n'
            f"Or as settings:\n"
            f"  HINTGATE_CHECKPOINT_S3_URI={published.s3_uri}\n"
            f"  HINTGATE_CHECKPOINT_SHA256={published.sha256}"
        )
        terminal.out.print(message, soft_wrap=True)
