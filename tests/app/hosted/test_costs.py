import asyncio
import json
import re
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import boto3
import pytest
from botocore.validate import validate_parameters
from moto import mock_aws

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.cli import batch
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.runs.spending import DailyLedger
from hintgate.app.web.client import Client
from hintgate.errors import InvalidInput
from hintgate.graph.budget import Budget
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policies.chat.prices import Prices
from hintgate.infra.llm.bedrock_batch import BedrockBatches
from hintgate.infra.sqlite_hints import SqliteHints
from hintgate.prompts import Prompt
from tests.hosted import GOOD, HAIKU, HINT, SONNET, Says, converse_reply, hosted_api, operation
from tests.loopback import Answer
from tests.standins import DOCUMENTS, QUESTION

ONE_ANSWER = (1000 * 2.2 + 100 * 11) / 1e6
ONE_HINT = (1000 * 0.11 + 100 * 0.55) / 1e6
HEAD = "Who heads the group that owns Beacon?"
ROLE = "arn:aws:iam::123456789012:role/batch"


@pytest.fixture
def hinting(provider, scorer):
    nothing_relevant = scorer.info.thresholds.model_copy(update={"relevant": 1})
    scorer.info = scorer.info.model_copy(update={"thresholds": nothing_relevant})
    provider.script("answer", "Kestrel is headed by Marisol Quennell [@Kestrel].")
    return provider


@pytest.mark.parametrize("policy", ["bedrock", "anthropic"])
async def test_cached_tokens_are_counted_and_charged_once(provider, engine, policy):
    provider.script("answer", Says(GOOD, cache_read=2000, cache_write=400))
    async with hosted_api(engine, policy=policy, answer_model=SONNET) as api:
        usage = (await api.ask(QUESTION))["usage"]
    assert (usage["input_tokens"], usage["cached_tokens"]) == (3400, 2000)
    assert usage["cost_usd"] == pytest.approx(ONE_ANSWER + (2000 * 0.22 + 400 * 2.75) / 1e6)


async def test_each_step_has_its_cost_and_the_run_their_sum(hinting, engine):
    async with hosted_api(engine) as api:
        run = await api.ask(HEAD)
        today = await DailyLedger(api.services[Database], None).today()
    costs = {step["node"]: step["usage"]["cost_usd"] for step in run["steps"]}
    assert (costs["hint_search"], costs["generate"], costs["grade"]) == pytest.approx(
        (ONE_HINT, ONE_ANSWER, 0)
    )
    assert run["usage"]["cost_usd"] == pytest.approx(ONE_HINT + ONE_ANSWER) == today


async def test_an_unknown_price_is_shown_as_unknown_until_it_is_given(provider, engine):
    own = {"policy": "openai", "answer_model": "llama3.1:8b"}
    provider.script("answer", Says(GOOD, cache_read=500))
    async with hosted_api(engine, **own) as api:
        usage = (await api.ask(QUESTION))["usage"]
    assert (usage["cost_usd"], usage["input_tokens"], usage["cached_tokens"]) == (None, 1500, 500)
    with pytest.raises(InvalidInput, match="8b has no known price"):
        await hosted_api(engine, daily_cost_usd=5, **own).__aenter__()

    Path("prices.toml").write_text('["llama3.1:8b"]\ninput = 2\noutput = 10')
    async with hosted_api(engine, prices="prices.toml", **own) as api:
        assert (await api.ask(QUESTION))["usage"]["cost_usd"] == pytest.approx(0.004)


@pytest.mark.parametrize(
    "written",
    ["[m]\ninput = 1", "[m]\ninput = -1\noutput = 1", "[m]\ninptu = 1", "[a.b]\ninput = 1", "m ="],
)
def test_a_wrong_price_table_is_refused(written):
    Path("prices.toml").write_text(written)
    with pytest.raises(InvalidInput, match=r"prices\.toml"):
        Prices(Path("prices.toml"))


@pytest.mark.parametrize(
    ("model", "cached"), [("jp.anthropic.claude-sonnet-4-6", False), (SONNET, True)]
)
async def test_a_cache_point_is_set_only_after_a_prefix_long_enough(
    provider, engine, model, cached
):
    Path("answer.long.txt").write_text("Be exact. " * 250)  # between the two models' minimums
    async with hosted_api(engine, answer_model=model, prompts=".") as api:
        await api.ask(QUESTION)
    assert provider.calls[0].body["system"][1:] == [{"cachePoint": {"type": "default"}}] * cached
    async with hosted_api(engine, policy="anthropic", answer_model=model, prompts=".") as api:
        await api.ask(QUESTION)
    assert ("cache_control" in provider.calls[-1].body["system"][0]) == cached


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-sonnet-5-6", 2),
        ("claude-haiku-4-5-20251001", 1),
        ("global.anthropic.claude-haiku-5-5", 0.1),
        ("eu.anthropic.claude-sonnet-5-5", 2.2),
        ("jp.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-6", 3),
        ("us-gov.anthropic.claude-sonnet-5-5", None),
        ("claude-sonnet-5-9", None),
    ],
)
def test_claude_is_priced_under_each_of_its_ids(model, dollars):
    assert Prices().of(model).input == dollars


@pytest.mark.parametrize("policy", ["bedrock", "anthropic"])
def test_the_default_models_have_prices_and_terraform_names_the_same(policy):
    models = set(Settings(policy=policy).chat_models().values())
    assert all(Prices().of(model).known for model in models)
    terraform = Path(__file__).parents[3] / "deploy/terraform/modules/foundation/settings.tf"
    if policy == "bedrock":
        assert set(re.findall(r'_MODEL += "(.+)"', terraform.read_text())) == models


async def test_the_default_budget_covers_two_long_drafts_and_their_checks(provider):
    provider.script("other", Says("Yes.", counted=3800, thinking=2000))
    request = Request(Prompt("job", "Reply."), ("休" * 3800,), 1500)  # all that a writer reads
    async with AsyncExitStack() as stack:
        caller, meter = Hosted(Settings(), stack).caller(SONNET), Meter()
        for _ in range(4):
            await caller.ask(request, str, meter)
    assert [call.cap for call in provider.calls] == [5500] * 4


@pytest.mark.parametrize("limit", [{"cost_usd": 0.01}, {"tokens": 1000}])
async def test_no_call_is_made_that_could_pass_the_runs_cap(provider, engine, limit):
    async with hosted_api(engine, budget=Budget(**limit)) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], provider.calls) == ("failed", [])
    assert f"HINTGATE_BUDGET_{next(iter(limit)).upper()}" in run["reason"]


async def test_hints_leave_the_last_call_to_the_answer(hinting, engine):
    hinting.script("hint", "Nonsense")
    async with hosted_api(engine, budget=Budget(model_calls=2)) as api:
        assert (await api.ask(HEAD))["status"] == "answered"
    assert [call.job for call in hinting.calls] == ["hint", "answer"]


async def test_the_days_cap_holds_for_runs_at_once_and_across_restarts(
    provider, engine, monkeypatch
):
    capped = {"daily_cost_usd": 0.03, "answer_tokens": 200}
    async with hosted_api(engine, **capped) as api:
        runs = await asyncio.gather(*(api.ask(QUESTION) for _ in range(12)))
        while (await api.ask(QUESTION))["status"] == "answered":
            pass
    assert {run["status"] for run in runs} == {"answered", "failed"}
    assert 0.02 < len(provider.calls) * ONE_ANSWER <= 0.03
    async with hosted_api(engine, **capped) as api:
        assert "HINTGATE_DAILY_COST_USD" in (await api.ask(QUESTION))["reason"]
        monkeypatch.setattr("hintgate.app.runs.spending.now", lambda: now() + timedelta(days=1))
        assert (await api.ask(QUESTION))["status"] == "answered"


async def test_a_hint_is_reused_only_for_the_same_question_evidence_prompt_and_groups(
    hinting, engine
):
    async def hits(api, question=HEAD, **more):
        return (await api.ask(question, **more))["usage"]["hint_cache_hits"]

    async with hosted_api(engine) as api:
        assert await hits(api) == 0
        assert await hits(api, " who heads the  group that owns ＢＥＡＣＯＮ") == 1
        assert await hits(api, HEAD.replace("Beacon?", "Beacon now?")) == 0
        assert await hits(api, groups=["hr"]) == 0
    async with hosted_api(engine) as api:
        assert await hits(api, groups=["hr"]) == 1
    edited = [replace(document, text=f"{document.text} ") for document in DOCUMENTS]
    async with hosted_api(engine, edited) as api:
        assert await hits(api) == 0
    Path("hint.v2.txt").write_text("Hint.")
    hinting.script("other", HINT)
    async with hosted_api(engine, edited, prompts=".") as api:
        assert [await hits(api), await hits(api)] == [0, 1]


async def test_the_hint_cache_forgets_after_its_time_and_survives_damage(home):
    clock = [0]
    cache = SqliteHints(home / "hints", lambda: clock[0])
    await cache.put("key", "hint", 86_400)
    for clock[0], found in ((86_399, "hint"), (86_400, None)):
        assert await cache.get("key") == found
    (home / "hints").write_bytes(b"not a database" * 100)
    assert await cache.get("key") is None
    await cache.put("key", "again", 1)
    assert await cache.get("key") == "again"


class BatchJobs:
    """Ends a job at the second look. Its first record fails and its second is nonsense."""

    def __init__(self, s3):
        self.s3, self.jobs, self.looks = s3, [], 0
        self.arn = "arn:aws:bedrock:ap-northeast-1:123456789012:model-invocation-job/abcdefabcdef"

    def __call__(self, method, path, sent):
        assert path.startswith("/model-invocation-job")
        if method == "POST":
            self.jobs.append(job := json.loads(sent))
            shape = operation("CreateModelInvocationJob", "bedrock").input_shape
            validate_parameters(job, shape)
            for name in ("jobName", "clientRequestToken", "roleArn"):
                assert re.fullmatch(shape.members[name].metadata["pattern"], job[name])
            return Answer({"jobArn": self.arn})
        self.looks += 1
        if self.looks == 2:
            self.work(self.jobs[0])
        kept = ("modelId", "roleArn", "inputDataConfig", "outputDataConfig")
        job = {name: self.jobs[0][name] for name in kept} | {"jobArn": self.arn}
        job |= {"submitTime": "2026-01-01T00:00:00Z"}
        job["status"] = "InProgress" if self.looks < 2 else "PartiallyCompleted"
        validate_parameters(job, operation("GetModelInvocationJob", "bedrock").output_shape)
        return Answer(job)

    def work(self, job):
        source = job["inputDataConfig"]["s3InputDataConfig"]["s3Uri"].removeprefix("s3://jobs/")
        target = job["outputDataConfig"]["s3OutputDataConfig"]["s3Uri"].removeprefix("s3://jobs/")
        lines = self.s3.get_object(Bucket="jobs", Key=source)["Body"].read().splitlines()
        rows = [json.loads(line) for line in lines]
        for at, row in enumerate(rows):
            request = {**row["modelInput"], "modelId": job["modelId"]}
            validate_parameters(request, operation("Converse").input_shape)
            assert request["inferenceConfig"]["maxTokens"] > 4000  # room to think
            assert request["additionalModelRequestFields"] == {"output_config": {"effort": "low"}}
            reply = {"modelOutput": converse_reply(Says("Hm" if at == 1 else HINT))}
            row |= reply if at else {"error": {"errorCode": 400, "errorMessage": "bad request"}}
        written = "\n".join(map(json.dumps, reversed(rows)))
        self.s3.put_object(Bucket="jobs", Key=f"{target}abc/requests.jsonl.out", Body=written)


async def test_first_hints_are_prepared_by_one_batch_job_at_half_price(
    hinting, engine, monkeypatch, capsys
):
    monkeypatch.setattr(BedrockBatches, "fewest", 5)
    monkeypatch.setattr(batch, "_POLL_SECONDS", (0,))
    monkeypatch.delenv("AWS_ENDPOINT_URL")  # moto answers for S3, inside this process
    for service in ("BEDROCK", "BEDROCK_RUNTIME"):
        monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", hinting.url)
    asked = [{"question": HEAD.replace("?", f" in 202{n}?")} for n in range(6)]
    with mock_aws():
        s3 = boto3.client("s3", "us-east-1")
        s3.create_bucket(Bucket="jobs")
        hinting.other = jobs = BatchJobs(s3)
        async with hosted_api(engine, batch_s3_uri="s3://jobs/hg", batch_role_arn=ROLE) as api:
            few = await api.post("/hint-batches", json={"questions": asked[:4]})
            assert (few.json()["status"], jobs.jobs) == ("skipped", [])
            await api.post("/hint-batches", json={"questions": asked})
            await batch._prepare_hints(Client(api), asked)  # finds the job that is under way
            spent = await DailyLedger(api.services[Database], None).today()
            runs = [await api.ask(**question) for question in asked]
        assert "Contents" not in s3.list_objects_v2(Bucket="jobs")
    assert [job["modelId"] for job in jobs.jobs] == [HAIKU]
    assert "4 of 6 hints prepared" in capsys.readouterr().err
    assert spent == pytest.approx(5 * ONE_HINT / 2)
    assert [run["usage"]["hint_cache_hits"] for run in runs] == [0, 0, 1, 1, 1, 1]
