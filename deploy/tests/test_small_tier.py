"""The Dockerfile's installation, run as the functions that Terraform makes in moto.

The models, the handlers, the runtime's client and PostgreSQL with pgvector are real. Bedrock and
Docker are stand-ins, and the test does the gateway's, the queue's and the schedule's invoking.
"""

import json
import os
import re
import stat
import subprocess
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from statistics import median
from types import SimpleNamespace

import httpx
import psycopg
import pytest

from deploy.tests.account import ACCOUNT, open_account
from deploy.tests.functions import Function
from deploy.tests.image import UNPRIVILEGED, Image
from deploy.tests.tools import DEPLOY, REGION, ROOT, running
from hintgate.reward import checkpoint
from tests.hosted import HINT, LEAVE, judge
from tests.lambda_events import SCHEDULED, body_of, http_event
from tests.processes import REAL, cli, eventually
from tests.servers import PostgreSQL, free_port

pytestmark = pytest.mark.xdist_group("running")

PAGE = f"# Leave\n\n{LEAVE}. Up to five days may be carried over to the next year.".encode()
EDITED = "Five days, until March."
_QUERY_WORDS = ["filter", "and", "in", "stats", "as", "by", "sort", "desc", "limit", "display"]


def column(url, query):
    with psycopg.connect(url) as connection:
        return [value for (value,) in connection.execute(query)]


@pytest.fixture(scope="module")
def building(tmp_path_factory):
    """In the background, as Terraform mostly waits."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(Image, tmp_path_factory.mktemp("image"))
        yield future
        future.result().remove()


@pytest.fixture(scope="module")
def image(building):
    return building.result()


@pytest.fixture(scope="module")
def tier(building, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tier")
    shipped = checkpoint.load(checkpoint.SHIPPED)
    manifest = shipped.manifest
    packed = checkpoint.pack(shipped.heads, manifest.thresholds, manifest.provenance, [])
    own = checkpoint.save(folder / "own", packed)
    with ExitStack() as stack:
        postgresql = stack.enter_context(PostgreSQL())
        if "vector" not in column(postgresql.url(), "SELECT name FROM pg_available_extensions"):
            pytest.skip("This PostgreSQL has no pgvector.")
        account = stack.enter_context(open_account(folder))

        def publish(to):
            command = ("checkpoints", "publish", to, "--folder", folder / "own", "--json")
            return json.loads(cli(*command, program=REAL, AWS_ENDPOINT_URL=account.url).stdout)

        with account.client("s3") as s3:  # only to learn the checksum, which spares a second apply
            s3.create_bucket(
                Bucket="first", CreateBucketConfiguration={"LocationConstraint": REGION}
            )
        published = publish("s3://first")
        state = account.apply(
            folder,
            checkpoint={key: published[key] for key in ("version", "sha256")},
            settings={"HINTGATE_AUDIT_RATE": "1"},
        )
        publish(state.outputs["checkpoints"])
        with account.client("secretsmanager") as client:
            place = {"SecretId": state.outputs["secret_id"]}
            secret = json.loads(client.get_secret_value(**place)["SecretString"])
            secret["HINTGATE_DATABASE_URL"] = postgresql.new_database()
            client.put_secret_value(**place, SecretString=json.dumps(secret))
        api, worker = (
            Function(f"hintgate-{name}", account, building.result(), folder / f"{name}.log")
            for name in ("api", "worker")
        )
        yield SimpleNamespace(
            **{"account": account, "state": state, "postgresql": postgresql, "folder": folder},
            **{"api": api, "worker": worker, "secret": secret, "version": own.version},
            sqs=stack.enter_context(account.client("sqs")),
        )


def request(tier, invoke, status, method, path, body=None):
    key = f"Bearer {tier.secret['HINTGATE_ADMIN_KEY']}"
    reply = invoke(http_event(method, path, body, authorization=key))
    assert reply.get("statusCode") == status, reply
    return body_of(reply)


def deliver(tier, invoke):
    """As the queue's mapping does. Returns the worker's error, if it had one."""
    queue = {"QueueUrl": tier.sqs.get_queue_url(QueueName="hintgate-work")["QueueUrl"]}
    messages = eventually(
        lambda: tier.sqs.receive_message(**queue, MaxNumberOfMessages=10).get("Messages")
    )
    error = invoke(
        {"Records": [{"eventSource": "aws:sqs", "body": received["Body"]} for received in messages]}
    )
    for message in [] if error else messages:
        tier.sqs.delete_message(**queue, ReceiptHandle=message["ReceiptHandle"])
    return error


@pytest.fixture(scope="module")
def journey(tier):
    """Every step starts both functions anew. Returns what the last one fetched."""

    def step(status, *sent):
        with tier.api.cold() as api:
            reply = request(tier, api, status, *sent)
        with tier.worker.cold() as worker:
            assert deliver(tier, worker) is None
        return reply

    tier.account.bedrock.script("restate", lambda call: call.turns[0].splitlines()[-1])
    tier.account.bedrock.script("judge", judge(["27"]))
    step(202, "PUT", "/documents/hr/leave.md", PAGE)
    question = {"question": "How many days of annual leave do employees get?", "wait": 0}
    asked = step(202, "POST", "/ask", question)
    tier.account.bedrock.script("judge", judge(["27"], question="unanswered"))
    question = {"question": "How many days may be carried over to the next year?", "wait": 0}
    doubted = step(202, "POST", "/ask", question)
    with tier.api.cold() as api:
        (review,) = request(tier, api, 200, "GET", "/reviews")["items"]
        withheld = request(tier, api, 200, "GET", f"/ask/{doubted['id']}")
    decision = {"action": "edit", "answer": EDITED, "wait": 0}
    step(202, "POST", f"/reviews/{review['id']}/decision", decision)
    with tier.api.cold() as api:
        fetched = [request(tier, api, 200, "GET", f"/ask/{run['id']}") for run in (asked, doubted)]
        yield SimpleNamespace(answered=fetched[0], withheld=withheld, edited=fetched[1], api=api)


@pytest.fixture(scope="module")
def lines(tier, journey):
    """The log, after all else that a function does with AWS or that is worth a metric."""
    api, run = journey.api, journey.answered["id"]
    tier.account.bedrock.script("answer", HINT)  # which says what is missing
    with tier.worker.cold() as worker, ThreadPoolExecutor(1) as pool:
        assert (api(SCHEDULED), worker(SCHEDULED)) == ({}, None)
        delivering, started = pool.submit(deliver, tier, worker), time.monotonic()
        request(tier, api, 200, "POST", "/ask", {"question": "Who founded Kestrel in Lisbon?"})
        tier.warm_seconds = time.monotonic() - started
        assert delivering.result() is None
        request(tier, api, 200, "POST", "/search", {"question": "Who heads the Porto office?"})
        audit = next(
            item
            for item in request(tier, api, 200, "GET", "/audits")["items"]
            if item["run_id"] == run
        )
        request(tier, api, 200, "POST", f"/audits/{audit['id']}/verdict", {"right": True})
        for helpful in (True, False):
            request(tier, api, 204, "POST", f"/ask/{run}/feedback", {"helpful": helpful})
        request(tier, api, 200, "POST", "/erasures", {"document_id": "hr/leave.md"})
        request(tier, api, 202, "PUT", "/documents/hr/leave.md", PAGE)
        tier.postgresql.stop()
        error = deliver(tier, worker)  # so SQS would send it again
        assert "HINTGATE_DATABASE_URL" in error["errorMessage"]
        tier.postgresql.start()
    text = "".join((tier.folder / f"{name}.log").read_text() for name in ("api", "worker"))
    assert not [value for value in tier.secret.values() if value in text]
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"time"')]


def test_ingest_ask_escalate_decide_and_fetch_across_cold_starts(tier, journey, record_property):
    answered, withheld, edited = journey.answered, journey.withheld, journey.edited
    assert (answered["status"], answered["short_answer"]) == ("answered", "27 days")
    assert [citation["document_id"] for citation in answered["citations"]] == ["hr/leave.md"]
    assert (withheld["status"], withheld["answer"]) == ("pending_review", None)
    assert (edited["status"], edited["answer"], edited["reviewed"]) == ("answered", EDITED, True)
    api, (_, *asking, _) = tier.api.cold_seconds, tier.worker.cold_seconds
    record_property("cold API, to its response", f"{median(api):.1f} s, median of {len(api)}")
    record_property(
        "cold worker, to a run's end", ", ".join(f"{seconds:.1f} s" for seconds in asking)
    )
    record_property("load average", f"{os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def test_it_builds_its_own_image_and_keeps_its_index_in_its_database(tier, journey):
    image = tier.state.outputs["image"]
    assert image.startswith(f"{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/hintgate-built:")
    assert f"-t {image} --push ." in (tier.folder / "calls").read_text()
    assert {function["image_uri"] for function in tier.state.all("aws_lambda_function")} == {image}
    named = "SELECT value FROM facts WHERE name = 'index'"
    (identity,) = column(tier.secret["HINTGATE_DATABASE_URL"], named)
    assert identity.startswith("pgvector-")


def test_a_request_without_a_key_is_refused(journey):
    assert journey.api(http_event("GET", "/reviews"))["statusCode"] == 401


def test_the_runs_were_scored_by_the_published_checkpoint(tier, lines, record_property):
    assert {line["checkpoint"] for line in lines if line.get("event") == "run"} == {tier.version}
    assert tier.version != checkpoint.load(checkpoint.SHIPPED).version
    record_property("warm question, abstained", f"{tier.warm_seconds:.1f} s")


def test_each_role_is_allowed_every_call_that_its_function_made(tier, lines):
    calls, statements = tier.account.calls, tier.state.statements()
    assert not [call for call in calls if not call.allowed_by(statements[call.role])]
    # The run must have used the rights too, or the check above would say little.
    granted = {
        action
        for role in statements.values()
        for statement in role
        for action in statement["Action"]
    }
    by_aws = r"(kms|ec2|logs):|s3:ListBucket|sqs:(Receive|Delete|GetQueue)"
    assert {call.action for call in calls} == {
        action for action in granted if not re.match(by_aws, action)
    }


def test_dashboard_and_alarms_use_only_metrics_that_were_emitted(tier, lines):
    directives = [
        directive
        for line in lines
        if "_aws" in line
        for directive in line["_aws"]["CloudWatchMetrics"]
    ]
    assert all(directive["Dimensions"] == [[]] for directive in directives)
    emitted = {
        (directive["Namespace"], metric["Name"])
        for directive in directives
        for metric in directive["Metrics"]
    }
    widgets = json.loads(tier.state.one("aws_cloudwatch_dashboard")["dashboard_body"])["widgets"]
    rows = [row for widget in widgets for row in widget["properties"].get("metrics", [])]
    charted = {tuple(cell for cell in row if isinstance(cell, str)) for row in rows} - {()}
    alarms = tier.state.all("aws_cloudwatch_metric_alarm")
    parts = [z for alarm in alarms for query in alarm["metric_query"] for z in query["metric"]]
    watched = [
        metric
        for metric in (*alarms, *parts)
        if metric["metric_name"] and "AWS/" not in metric["namespace"]
    ]
    assert not [metric for metric in watched if metric["dimensions"]]
    watched = {(metric["namespace"], metric["metric_name"]) for metric in watched}
    assert {("Hintgate", "hint_generated"), ("Hintgate", "run_seconds")} <= charted & watched
    assert charted | watched <= emitted


@pytest.mark.parametrize(
    "file", sorted(DEPLOY.glob("**/queries/*.txt")), ids=lambda file: file.stem
)
def test_a_query_uses_only_fields_that_were_logged(file, lines):
    query = file.read_text()
    assert query.startswith("filter ")
    if event := re.search(r'event = "(\w+)"', query):
        lines = [line for line in lines if line.get("event") == event[1]]
    words = re.findall(r"\b[a-z_]+\b(?!\()", re.sub(r'".*?"|@\w+', "", query))
    fields = set(words) - {*_QUERY_WORDS, *re.findall(r" as (\w+)", query)}
    assert any(fields <= line.keys() for line in lines), fields - {
        field for line in lines for field in line
    }


def test_the_image_is_read_only_compiled_pinned_and_without_torch(image):
    touch = (*UNPRIVILEGED, "touch", f"{image.variables['HINTGATE_HOME']}/file")
    assert subprocess.run(touch, capture_output=True).returncode == 1
    assert int(image.stated["USER"].partition(":")[0]) > 0
    files = [path for path in image.opt.rglob("*") if not path.is_symlink()]
    assert not [
        file for file in files if not file.stat().st_mode & stat.S_IROTH
    ]  # Lambda's user is another
    (packages,) = image.workdir.glob("venv/lib/*/site-packages")
    installed = {folder.stem.replace("_", "-").lower() for folder in packages.glob("*.dist-info")}
    assert not [
        package for package in installed if package.startswith(("torch", "nvidia", "pytest"))
    ]
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["uv"]
    pins = dict(pin.split("==") for pin in pins["constraint-dependencies"] if ";" not in pin)
    versions = dict(package.rsplit("-", 1) for package in installed)
    assert not {name for name in versions.keys() & pins.keys() if versions[name] != pins[name]}
    ours = packages / "hintgate"
    assert len([*ours.rglob("*.py")]) == len([*ours.rglob("*.cpython-312.pyc")])


def test_the_image_credits_every_model_that_it_holds(image):
    notice = (image.workdir / "NOTICE").read_text("utf-8")
    folders = [path.parent.name for path in image.workdir.glob("cache/models/*/*/tokenizer.json")]
    models = [name.rpartition("-")[0].replace("--", "/") for name in folders]
    assert models
    assert not [model for model in models if f"https://huggingface.co/{model}\n" not in notice]
    assert "Apache License" in (image.workdir / "LICENSE").read_text("utf-8")


def test_the_images_own_command_serves_with_no_model_hub(image, tmp_path):
    port, key = str(free_port()), "k" * 32

    def here(command):
        return [
            argument.replace("0.0.0.0", "127.0.0.1").replace("8000", port) for argument in command
        ]

    def ready():
        assert server.poll() is None, (tmp_path / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).is_success

    variables = image.variables | {"HINTGATE_HOME": str(tmp_path), "HINTGATE_ADMIN_KEY": key}
    options = {"env": variables, "cwd": image.workdir}
    command = (*UNPRIVILEGED, *here(image.json("ENTRYPOINT") + image.json("CMD")))
    check = here(image.json("HEALTHCHECK"))
    assert subprocess.run(check, capture_output=True, **options).returncode == 1
    with running(command, tmp_path / "log", **options) as server:
        eventually(ready)
        assert subprocess.run(check, **options).returncode == 0
        server.terminate()
        assert server.wait(60) == 0
