"""`make surface`: brings the snapshots and the page of commands up to date, unless that breaks."""

import json
import sys
from pathlib import Path

from tests.surface import reference
from tests.surface.breaking import breaks, unannounced
from tests.surface.present import surface

FOLDER = Path(__file__).parent
PAGE = FOLDER.parents[1] / "docs/commands.md"
CHANGELOG = (FOLDER.parents[1] / "CHANGELOG.md").read_text("utf-8")


def snapshot():
    return {file.stem: json.loads(file.read_text("utf-8")) for file in FOLDER.glob("*.json")}


if __name__ == "__main__":
    present = surface()
    if (earlier := snapshot()) and (broken := unannounced(breaks(earlier, present), CHANGELOG)):
        sys.exit(
            "\n".join(
                ['These break programs, so CHANGELOG.md must list them as "Removed":', *broken]
            )
        )
    for name, part in present.items():
        (FOLDER / f"{name}.json").write_text(json.dumps(part, indent=1) + "\n", "utf-8")
    PAGE.write_text(reference.page(), "utf-8")
