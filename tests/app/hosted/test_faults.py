import asyncio
import threading

import pytest

from hintgate.graph.budget import Budget
from tests.hosted import GOOD, HAIKU, LEAVE, SONNET, Fault, Says, hosted_api
from tests.loopback import Answer
from tests.processes import REAL, cli
from tests.standins import QUESTION

THROTTLED = Fault("ThrottlingException")
OPENAI = {"policy": "openai", "answer_model": "m"}
ANTHROPIC = {"policy": "anthropic"}
BAD_REPLIES = {
    "no sentence ends with": Says("I'm sorry, but I can't help with that."),
    "was empty": Says(""),
    "cut off": Says(GOOD, stop="max_tokens"),
    "refused": Says(GOOD, stop="guardrail_intervened"),
    "garbled": Answer({"unexpected": "shape"}),
}


@pytest.mark.parametrize("problem", BAD_REPLIES)
async def test_a_bad_reply_gets_one_repair_and_is_never_released(either, engine, problem):
    async with hosted_api(engine) as api:
        either.script("answer", BAD_REPLIES[problem], GOOD)
        repaired = await api.ask(QUESTION)
        assert (repaired["status"], repaired["prompts"]) == ("answered", ["answer.v2", "repair.v1"])
        assert problem in either.calls[1].turns[2]

        either.script("answer", BAD_REPLIES[problem])
        run = await api.ask(QUESTION)
    assert (run["status"], run["answer"], run["usage"]["model_calls"]) == ("failed", None, 2)
    assert problem in run["reason"]
    assert (len(either.calls), LEAVE in str(run)) == (4, False)


@pytest.mark.parametrize("bad", ["Let me think about that.", THROTTLED])
async def test_without_a_usable_hint_the_free_ones_are_used(either, engine, scorer, bad):
    scorer.enough = 2
    either.script("hint", bad)
    either.script("answer", "Kestrel is headed by Marisol Quennell [@Kestrel].")
    async with hosted_api(engine) as api:
        run = await api.ask("Who heads the group that owns Beacon?")
    assert (run["status"], "Follow" in run["steps"][2]["hint"]) == ("answered", True)


@pytest.mark.parametrize(
    "code", ["ThrottlingException", "ServiceUnavailableException", "ModelTimeoutException"]
)
async def test_a_busy_model_is_tried_again_and_only_its_reply_is_counted(either, engine, code):
    either.script("answer", *[Fault(code)] * 4, GOOD)
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], run["usage"]["model_calls"], len(either.calls)) == ("answered", 1, 5)


async def test_pauses_are_drawn_at_random_from_a_growing_range(provider, engine, monkeypatch):
    ranges = []
    monkeypatch.setattr("random.uniform", lambda *between: ranges.append(between) or 0)
    provider.script("answer", THROTTLED)
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert ranges[:3] == [(0, 0.002), (0, 0.004), (0, 0.008)]
    assert (run["status"], "HINTGATE_FALLBACK_MODEL" in run["reason"]) == ("failed", True)


async def test_throttling_is_logged_and_outlasted_but_an_outage_is_not(
    either, engine, monkeypatch, caplog
):
    monkeypatch.setattr("hintgate.graph.policies.chat.caller._THROTTLED_SECONDS", 120)
    monkeypatch.setattr("random.uniform", lambda *between: 0)
    async with hosted_api(engine) as api:
        either.script("answer", *[Fault("ThrottlingException", "Too many tokens")] * 9, GOOD)
        assert (await api.ask(QUESTION))["status"] == "answered"
        either.script("answer", *[Fault("ServiceUnavailableException")] * 9, GOOD)
        assert (await api.ask(QUESTION))["status"] == "failed"
    assert "Too many tokens" in caplog.text


async def test_a_quota_for_the_day_is_not_waited_for(provider, engine, monkeypatch):
    monkeypatch.setattr("hintgate.graph.policies.chat.caller._THROTTLED_SECONDS", 120)
    provider.script("answer", *[Fault("ThrottlingException", "Too many tokens per day")] * 6, GOOD)
    async with hosted_api(engine) as api:
        assert "day's quota" in (await api.ask(QUESTION))["reason"]


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (Fault(400, "max_tokens or model output limit was reached"), "cut off"),
        (
            Fault(400, "The prompt triggered a policy.", details={"code": "content_filter"}),
            "filter",
        ),
    ],
)
async def test_a_400_that_stands_for_a_bad_reply_gets_a_repair(provider, engine, fault, problem):
    provider.script("answer", fault, GOOD)
    async with hosted_api(engine, **OPENAI) as api:
        assert (await api.ask(QUESTION))["status"] == "answered"
    assert problem in provider.calls[1].turns[2]


async def test_it_does_not_wait_for_a_retry_that_the_budget_cannot_cover(provider, engine):
    provider.script("answer", Fault("ThrottlingException", headers={"Retry-After": "600"}), GOOD)
    async with hosted_api(engine, policy="openai", answer_model="m") as api:
        assert ((await api.ask(QUESTION))["status"], len(provider.calls)) == ("failed", 1)


async def test_a_model_that_hangs_ends_the_run_and_its_cost_is_unknown(either, engine, monkeypatch):
    monkeypatch.setattr("hintgate.graph.policies.chat.caller._FIRST_DRAFT_SECONDS", 0.3)
    either.script("answer", Says(GOOD, after=2))
    async with hosted_api(engine, budget=Budget(seconds=0.1)) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], run["usage"]["cost_usd"]) == ("failed", None)
    assert "did not answer in time" in run["reason"]


@pytest.mark.parametrize("code", ["ThrottlingException", "AccessDeniedException"])
async def test_the_fallback_answers_at_its_own_price(either, engine, code):
    either.faults[SONNET] = Fault(code)
    async with hosted_api(engine, fallback_model=HAIKU) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], run["steps"][2]["models"]) == ("answered", [HAIKU])
    assert run["usage"]["cost_usd"] == pytest.approx((1000 * 0.11 + 100 * 0.55) / 1e6)


async def test_a_fallback_that_is_too_dear_does_not_end_the_retries(provider, engine):
    provider.script("answer", THROTTLED, GOOD)
    cheap = {"answer_model": HAIKU, "fallback_model": SONNET, "budget": Budget(cost_usd=0.01)}
    async with hosted_api(engine, **cheap) as api:
        assert (await api.ask(QUESTION))["status"] == "answered"


async def test_a_fault_after_the_first_draft_does_not_lose_it(provider, engine):
    provider.faults[HAIKU] = DENIED
    provider.script("answer", f"{GOOD} It rises to 45 later.", DENIED)
    async with hosted_api(engine) as api:
        assert (await api.ask(QUESTION))["status"] == "pending_review"


@pytest.mark.parametrize(
    "odd", [Answer({"output": {"message": {"content": [{}]}}}), Answer({"message": None}, 400)]
)
async def test_an_odd_reply_is_no_internal_error(provider, engine, odd):
    provider.script("answer", odd)
    async with hosted_api(engine) as api:
        assert SONNET in (await api.ask(QUESTION))["reason"]


INVALID = Fault("ValidationException", "The provided model identifier is invalid.")
DENIED = Fault("AccessDeniedException", "User arn:aws:iam::123456789012:user/x is not authorized")


@pytest.mark.parametrize(
    ("settings", "fault", "remedy"),
    [
        ({}, DENIED, "Allow bedrock:InvokeModel"),
        ({}, Fault("UnrecognizedClientException"), "Sign in again"),
        ({}, INVALID, "list-inference-profiles"),
        ({}, Fault("ResourceNotFoundException"), "list-inference-profiles"),
        ({}, Fault("ValidationException", "with on-demand throughput isn’t supported"), "global."),
        ({"aws_region": "us-east-1"}, INVALID, "Set HINTGATE_AWS_REGION"),
        ({"answer_model": "in.anthropic.claude-sonnet-5"}, INVALID, "with in. profiles"),
        ({"answer_model": "us-gov.anthropic.claude-sonnet-5"}, INVALID, "with us-gov. profiles"),
        ({}, Fault(DENIED.code, "required actions (aws-marketplace:Subscribe)"), "not subscribed"),
        ({}, Fault(DENIED.code, "A valid payment instrument must be provided"), "Billing"),
        ({}, Fault(DENIED.code, "explicit deny in a service control policy"), "organization"),
        ({}, Fault(DENIED.code, "It is not available for this account"), "Ask AWS"),
        ({}, Fault(DENIED.code, "role/legacy-payment is not authorized"), "Allow bedrock:"),
        ({}, Fault("ResourceNotFoundException", "Model use case details have not"), "form"),
        ({}, Fault("ResourceNotFoundException", "marked by provider as Legacy"), "newer model"),
        (ANTHROPIC, Fault(401), "HINTGATE_ANTHROPIC_API_KEY"),
        (ANTHROPIC, Fault(404, "model: claude-sonnet-5-6"), "Correct the name"),
        (ANTHROPIC, Fault(404, "Not found"), "HINTGATE_ANTHROPIC_BASE_URL"),
        (ANTHROPIC, Fault(400, "Your credit balance is too low"), "billing"),
        (OPENAI, Fault(404, details={"code": "DeploymentNotFound"}), "name of the deployment"),
        (OPENAI, Fault(400, '"m" does not support chat'), "Name a chat model"),
        (OPENAI, DENIED, "HINTGATE_OPENAI_API_KEY"),
        (
            {"policy": "openai", "answer_model": "m"},
            Fault("ResourceNotFoundException", "model 'm' not found"),
            "/v1/models",
        ),
    ],
)
async def test_a_fault_of_the_set_up_is_not_retried_and_gives_the_remedy(
    provider, engine, settings, fault, remedy
):
    provider.script("answer", fault)
    async with hosted_api(engine, **settings) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], len(provider.calls)) == ("failed", 1)
    assert remedy in run["reason"]
    assert "123456789012" not in run["reason"]


async def test_missing_credentials_give_the_remedy(provider, engine, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    async with hosted_api(engine) as api:
        assert "No usable AWS credentials" in (await api.ask(QUESTION))["reason"]


async def test_the_environments_openai_key_is_not_sent_elsewhere(provider, engine, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    for key, sent in ((None, "Bearer none"), ("ours", "Bearer ours")):
        async with hosted_api(engine, policy="openai", answer_model="m", openai_api_key=key) as api:
            await api.ask(QUESTION)
        assert provider.calls[-1].headers["Authorization"] == sent
    assert provider.calls[-1].body["max_tokens"]


async def test_many_calls_are_in_flight_at_once(either, engine):
    together = threading.Barrier(24, timeout=20)
    either.script("answer", lambda call: (together.wait(), GOOD)[1])
    async with hosted_api(engine) as api:
        runs = await asyncio.gather(*(api.ask(QUESTION) for _ in range(24)))
    assert {run["status"] for run in runs} == {"answered"}


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"HINTGATE_POLICY": "openai"}, "needs HINTGATE_OPENAI_BASE_URL"),
        ({"HINTGATE_WEBHOOK_URL": "http://127.0.0.1:9/"}, "needs HINTGATE_WEBHOOK_SECRET"),
        ({"HINTGATE_OPENAI_API_KEY": "hunter2\u3000x"}, "HINTGATE_OPENAI_API_KEY is wrong"),
        ({"HINTGATE_WEBHOOK_URL": "hunter2"}, "HINTGATE_WEBHOOK_URL is wrong"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_showing_a_secret(variables, said):
    complaint = cli("doctor", program=REAL, status=1, **variables).stderr
    assert said in complaint
    assert "hunter2" not in complaint
