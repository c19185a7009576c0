import json
import shutil
import signal
import socket
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

import pytest

from hintgate.app.config.home import Home
from hintgate.reward.checkpoint import SHIPPED
from tests.processes import REAL, STAND_IN, cli, environment, eventually, server
from tests.standins import QUESTION


@pytest.fixture
def docs():
    Path("docs/hr").mkdir(parents=True)
    Path("docs/hr/leave.md").write_text("Employees get 27 days of annual leave [/bold]\x1b[2J.")
    Path("docs/tour.mp4").write_bytes(b"film")
    return "docs"


def test_help_imports_nothing_heavy():
    program = (sys.executable, "-X", "importtime", *REAL[1:])
    done = cli("--help", program=program)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "langgraph", "fastapi", "sqlalchemy", "httpx"}


def test_ingest_then_ask(docs):
    assert "1 added" in cli("ingest", docs).stdout
    report = json.loads(cli("ingest", docs, "--json").stdout)
    assert (report["unchanged"], report["skipped"]) == (1, ["tour.mp4"])
    assert report["skipped_by_kind"] == {".mp4": 1}
    shown = cli("ask", QUESTION).stdout
    assert all(part in shown for part in ("sufficiency 0.90", "27 days", "hr/leave.md", "[/bold]"))
    assert "\x1b" not in shown
    in_ascii = cli("ask", f"{QUESTION} café", program=STAND_IN, PYTHONIOENCODING="ascii")
    assert "caf\\xe9" in in_ascii.stdout


def test_commands_go_through_the_server_that_holds_the_index(docs):
    with server() as api:
        cli("ingest", docs, "--collection", "hr", http_proxy="http://127.0.0.1:9")
        run = json.loads(cli("ask", QUESTION, "--collection", "hr", "--json").stdout)
        assert api.get(f"/ask/{run['id']}").json() == run
        assert "already serving" in cli("serve", "--port", "0", status=1).stderr
    assert run["citations"][0]["document_id"] == "hr/leave.md"
    # The killed server's address is still on disk.
    assert "27 days" in cli("ask", QUESTION, "--collection", "hr").stdout


def test_looking_after_a_collection(docs):
    Path("docs/hintgate.yaml").write_text("- {match: hr, metadata: {site: Oslo}}")
    with server():
        assert "added    hr/leave.md" in cli("ingest", "--sync", "--dry-run", docs).stdout
        cli("ingest", "--sync", docs, "--multilingual")
        assert "other words" in cli("collections", "list").stdout
        assert "indexed with words" in cli("reindex", "--embedder", "english").stdout
        assert "hr/leave.md  ready" in cli("documents", "list").stdout
        assert "[/bold]" in cli("documents", "show", "hr/leave.md").stdout
        assert (
            "filter on site" in cli("why", QUESTION, "hr/leave.md", "--filter", "site=Riga").stdout
        )
        assert "27 days" in cli("ask", QUESTION, "--filter", "site=Oslo", "--group", "hr").stdout
        cli("documents", "delete", "hr/leave.md")
        assert "abstained" in cli("ask", QUESTION).stdout
        cli("collections", "delete", "default", "--yes")
        assert json.loads(cli("collections", "list", "--json").stdout) == {"items": []}


def test_a_command_waits_for_another(docs, home):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Home(home).hold():
        waiting = subprocess.Popen([*STAND_IN, "ingest", docs], env=environment(), **pipes)
        assert b"Waiting" in waiting.stderr.readline()
    assert b"1 added" in waiting.communicate(timeout=120)[0]


def test_one_bad_row_or_file_is_reported_and_stops_nothing_else(docs):
    Path("rows.jsonl").write_text('{"id": "a", "text": "Fine."}\n{"id": "b", "te\n')
    Path("other/hr").mkdir(parents=True)
    Path("other/hr/leave.md").write_text("A different document with the same id.")
    done = cli("ingest", "rows.jsonl", "docs/tour.mp4", docs, "other", status=1)
    assert "2 added" in done.stdout
    for cause in ("rows.jsonl line 2", "extension .mp4", "has that id too"):
        assert cause in done.stderr


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["ask", " "], {}, "The question is empty"),
        (["ask", "caf\udce9?"], {}, "not text"),
        (["ask", QUESTION], {}, "hintgate ingest PATH --collection default"),
        (["ingest", "nowhere"], {}, "nowhere does not exist"),
        (["serve", "--host", "192.0.2.1"], {}, "no access control"),
        (["ask", QUESTION], {"HINTGATE_BUDGET_MODEL_CALLS": "0"}, "HINTGATE_BUDGET_MODEL_CALLS is"),
        (["ask", QUESTION], {"HINTGATE_HOEM": "x"}, "HINTGATE_HOEM is not a setting"),
    ],
    ids=ascii,
)
def test_bad_input_gets_a_message_and_no_traceback(arguments, variables, message):
    assert message in cli(*arguments, status=1, **variables).stderr


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_busy_port_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = cli(command, "--port", port, status=1).stderr
    assert f"Port {port} cannot be opened: another program is using it. Choose another" in message


def test_a_damaged_checkpoint_is_named():
    shutil.copytree(SHIPPED, "mine")
    Path("mine/trees.npz").write_bytes(b"damaged")
    message = cli("ask", QUESTION, program=REAL, status=1, HINTGATE_CHECKPOINT="mine").stderr
    assert "trees.npz is damaged" in message
    assert "HINTGATE_CHECKPOINT" in message


@pytest.mark.parametrize(
    "command", [["ingest", "docs"], ["serve", "--port", "0"], ["demo", "--no-serve"]]
)
def test_a_model_that_cannot_be_fetched_is_named(docs, tmp_path, command):
    offline = {
        "HINTGATE_CACHE": "cache",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    message = cli(*command, program=REAL, status=1, **offline).stderr
    assert "all-MiniLM-L6-v2 could not be downloaded" in message
    assert "run the command again" in message


def test_eval_reports_resumes_and_leaves_the_queue_empty(docs):
    Path("doubtful").touch()
    Path("q.csv").write_text(f"question,answer\n{QUESTION},27 days\nAnnual leave days?,9 weeks\n")
    cli("ingest", docs)
    assert "F1 of the draft" in cli("eval", "q.csv", "--limit", "1", "--out", "rows.jsonl").stdout
    figures = json.loads(cli("eval", "q.csv", "--out", "rows.jsonl", "--json").stdout)["figures"]
    assert (figures["f1"]["value"], figures["f1"]["n"], figures["reviewed"]["value"]) == (0.5, 2, 1)
    assert Path("nodes").read_text().count("generate") == 2
    other = cli("eval", "q.csv", "--out", "rows.jsonl", "--strategy", "one-shot", status=1)
    assert "--fresh" in other.stderr
    with server() as api:
        assert api.get("/reviews").json()["items"] == []
        beside = cli("eval", "q.csv", "--corpus", docs, "--evidence-only", "--json")
    assert "f1" not in json.loads(beside.stdout)["figures"]


def test_serving_needs_no_torch_and_loads_none_where_it_is_installed():
    assert all(
        "extra ==" in requirement
        for requirement in requires("hintgate")
        if requirement.startswith("torch")
    )
    imports = "import sys, hintgate.app.bootstrap.engine, hintgate.app.web.application"
    cli(program=(sys.executable, "-c", f"{imports}; sys.exit('torch' in sys.modules)"))


def test_ctrl_c_leaves_at_once_and_the_next_run_finishes(docs):
    Path("hold-embed").touch()
    with subprocess.Popen(
        [*STAND_IN, "ingest", docs], env=environment(), stderr=subprocess.PIPE
    ) as held:
        eventually(Path("held").exists)
        held.send_signal(signal.SIGINT)
        assert (held.wait(60), held.stderr.read().split()[0]) == (130, b"Interrupted.")
    Path("hold-embed").unlink()
    cli("ingest", docs)
    assert "27 days" in cli("ask", QUESTION).stdout


def test_a_lost_index_is_rebuilt_from_the_stored_documents(docs, home):
    cli("ingest", docs)
    (shard,) = (home / "index").glob("*/")
    for file in shard.rglob("*.json"):
        file.write_text("damaged")
    assert "hintgate reindex" in cli("ask", QUESTION, status=1).stderr
    cli("reindex")
    assert "27 days" in cli("ask", QUESTION).stdout
    shutil.rmtree(shard)
    assert "27 days" in cli("ask", QUESTION).stdout


def test_calibrate_certifies_one_collection_and_strategy(docs):
    def calibrate(count, status, *more, answer="27 days"):
        rows = [f"{QUESTION} Case {number},{answer}" for number in range(count)]
        rows += [rows[0], f"{QUESTION} seen in training,27 days"]
        Path("q.csv").write_text("\n".join(["question,answer", *rows]))
        return cli("calibrate", "q.csv", *more, status=status)

    def asked(*more, **variables):
        run = json.loads(cli("ask", QUESTION, "--json", *more, **variables).stdout)
        return run["status"], run["calibrated"]

    Path("doubtful").touch()
    cli("ingest", docs)
    too_few = calibrate(21, 1)
    assert "1 are repeats. 1 were used to train" in too_few.stderr
    assert "about 3 more" in too_few.stdout
    assert asked() == ("pending_review", False)
    assert json.loads(calibrate(22, 0, "--json").stdout)["certified"]["released"] == 22
    assert asked() == ("answered", True)
    assert asked("--strategy", "one-shot") == ("pending_review", False)
    assert asked(HINTGATE_RELEASE_THRESHOLD="0.4") == ("answered", False)
    assert "still applies" in calibrate(2, 1).stderr
    assert "is withdrawn" in calibrate(2, 1, answer="30 days").stderr
    assert asked() == ("pending_review", False)


@pytest.mark.parametrize(
    "arguments",
    [
        "train --from-reviews --seed 0",
        "calibrate --from-audits --jobs 2",
        "calibrate --from-audits --marker m",
        "eval q.csv --seed 1",
        "eval q.csv --evidence-only --marker m",
        "tune sets --method sft --out run --group-size 3",
        "tune --data rows --method dpo --out run --per-set 5",
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(arguments):
    *_, option, _ = words = arguments.split()
    assert f"{option} has no effect" in cli(*words, status=2).stderr


def test_an_erasure_is_asked_about_first(docs):
    cli("ingest", docs)
    cli("documents", "erase", "hr/leave.md", status=1)
    assert "27 days" in cli("documents", "show", "hr/leave.md").stdout


def test_a_home_is_private_whatever_makes_it(docs, home):
    home.rmdir()
    Path("q.csv").write_text(f"question,answer\n{QUESTION},27 days")
    cli("eval", "q.csv", "--corpus", docs, "--evidence-only")
    assert home.stat().st_mode & 0o077 == 0


def test_a_local_collection_is_not_exported_in_place_of_a_servers():
    Path("q.csv").write_text(f"question,answer\n{QUESTION},27 days")
    refused = cli(
        "export",
        "sft",
        "q.csv",
        "--out",
        "a.jsonl",
        status=1,
        HINTGATE_SERVER_URL="http://127.0.0.1:9",
    )
    assert "cannot go through HINTGATE_SERVER_URL" in refused.stderr


def test_excluded_files_count_as_absent(docs):
    Path("docs/print.html").write_text("<p>Everything once more.</p>")
    cli("ingest", docs, "--sync")
    done = cli("ingest", docs, "--sync", "--exclude", "print.*", "--exclude", "old/", "--json")
    outcomes = {file["id"]: file["outcome"] for file in json.loads(done.stdout)["files"]}
    assert (outcomes["print.html"], outcomes["hr/leave.md"]) == ("removed", "unchanged")
    assert "No file matches --exclude old/" in done.stderr


def test_measuring_reads_only_what_is_in_force(docs):
    Path("docs/old.md").write_text("---\nvalid_until: 2020-01-01\n---\nAnnual leave is 20 days.")
    Path("q.csv").write_text(f"question,answer\n{QUESTION},27 days")
    cli("ingest", docs)
    cli("eval", "q.csv", "--evidence-only", "--out", "rows.jsonl")
    assert json.loads(Path("rows.jsonl").read_text())["documents"] == ["hr/leave.md"]


def test_a_misspelt_setting_is_refused_and_a_foreign_one_is_noted():
    refused = cli("keys", "list", status=1, HINTGATE_DATABSE_URL="postgresql://127.0.0.1/a")
    assert "Rename it to HINTGATE_DATABASE_URL" in " ".join(refused.stderr.split())
    assert "has no effect" in cli("keys", "list", HINTGATE_SCORER_PORT="8001").stderr


@pytest.mark.parametrize("pattern", ["hr/privat", "docs/hr/private/", "private"])
def test_an_exclusion_that_just_misses_stops_the_ingest(pattern):
    Path("docs/hr/private").mkdir(parents=True)
    Path("docs/hr/private/pay.txt").write_text("Pay.")
    refused = cli("ingest", "docs", "--exclude", pattern, status=1)
    assert "hr/private is close" in " ".join(refused.stderr.split())
