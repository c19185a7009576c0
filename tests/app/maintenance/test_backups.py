import json
import zipfile
from pathlib import Path

import pytest

from hintgate.app.config.home import Home
from hintgate.app.maintenance import backups
from hintgate.errors import HintgateError
from tests.processes import cli, server


async def test_a_backup_taken_while_serving_restores_with_its_pending_review(api, pending, home):
    (home / "checkpoint").mkdir()
    (home / "checkpoint/manifest.json").write_text("{}")
    cli("backup", "all.zip")
    elsewhere = {"HINTGATE_HOME": str(Path("elsewhere").absolute())}
    cli("restore", "all.zip", **elsewhere)
    assert Path("elsewhere/checkpoint/manifest.json").read_text() == "{}"
    with server(**elsewhere) as restored:
        path = f"/reviews/{pending['review_id']}/decision"
        assert restored.post(path, json={"action": "approve"}).json()["short_answer"] == "27 days"
        found = restored.post("/search", json={"question": "Who heads Kestrel?"}).json()
    assert found["passages"][0]["document_id"] == "kestrel"


async def test_a_restore_loses_nothing_that_was_there(api, home):
    backups.write(Home(home), sound := Path("sound.zip"))
    Path("cut.zip").write_bytes(sound.read_bytes()[:-200])
    for name, format_, database in (
        ("newer", backups.FORMAT + 1, b""),
        ("damaged", 1, b"no database" * 99),
    ):
        with zipfile.ZipFile(f"{name}.zip", "w") as archive:
            archive.writestr("manifest.json", json.dumps({"format": format_}))
            archive.writestr("hintgate.sqlite", database)
    (other := Home(Path("other"))).path.mkdir()
    other.database.write_text("earlier")
    refusals = {"cut": "not a whole", "newer": "newer", "damaged": "not a whole", "none": "no file"}
    for name, cause in (*refusals.items(), ("sound", "already holds data")):
        with pytest.raises(HintgateError, match=cause):
            backups.restore(other, Path(f"{name}.zip"), force=name != "sound")
    assert list(other.path.iterdir()) == [other.database]
    assert (
        backups.restore(other, sound, force=True).aside / "hintgate.sqlite"
    ).read_text() == "earlier"
