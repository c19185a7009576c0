"""Models differ in what they take, in whether they think, and in how much they read."""

import json
from contextlib import AsyncExitStack

import pytest
from pydantic import SecretStr

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.config.settings import Settings, secret_value
from hintgate.errors import ModelUnavailable
from hintgate.graph.budget import Budget
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.model import Request
from hintgate.prompts import Prompt
from tests.hosted import Fault, Says

INVALID = "ValidationException"
PROFILE = "arn:aws:bedrock:ap-northeast-1:123456789012:application-inference-profile/abc"
ENGLISH = "Employees get twenty days of annual leave each year. " * 450
JAPANESE = "年次有給休暇は毎年四月に付与されます。" * 250
TABLE = "| a | 1 | - |\n" * 900


@pytest.fixture
async def ask(provider):
    """Asks a model for 300 tokens. The same settings get the same clients."""
    async with AsyncExitStack() as stack:
        opened = {}

        async def ask(model="m", text="Ready?", meter=None, **changed):
            hosted = opened.setdefault(repr(changed), Hosted(Settings(**changed), stack))
            request = Request(Prompt("job", "Reply."), (text,), 300)
            return await hosted.caller(model).ask(request, str, meter or Meter())

        yield ask


@pytest.fixture
def openai(provider, monkeypatch):
    monkeypatch.setenv("HINTGATE_POLICY", "openai")
    monkeypatch.setenv("HINTGATE_ANSWER_MODEL", "m")
    return provider


@pytest.mark.parametrize(
    ("policy", "model", "temperature", "effort", "cap"),
    [
        ("bedrock", "jp.anthropic.claude-haiku-5-5", None, "low", 4300),
        ("bedrock", "global.anthropic.claude-sonnet-9", None, "low", 4300),
        ("bedrock", "sa.anthropic.claude-opus-4-8", None, None, 300),
        ("bedrock", "jp.anthropic.claude-sonnet-4-6", 0, None, 300),
        ("bedrock", "us.meta.llama3-3-70b-instruct-v1:0", 0, None, 300),
        ("bedrock", PROFILE, 0, None, 4300),
        ("anthropic", "claude-sonnet-5-6", None, "low", 4300),
        ("anthropic", "claude-haiku-5-5", None, "low", 4300),
        ("anthropic", "claude-haiku-4-5", 0, None, 300),
        ("openai", "gpt-4.1", 0, None, 300),
        ("openai", "gpt-6.1-sol", None, "low", 4300),
        ("openai", "qwen3:8b", 0, None, 4300),
    ],
)
async def test_each_model_is_sent_what_suits_it(
    provider, ask, policy, model, temperature, effort, cap
):
    assert await ask(model, policy=policy, answer_model=model) == "Ready."
    (call,) = provider.calls
    assert (call.temperature, call.effort, call.cap) == (temperature, effort, cap)


async def test_thinking_does_not_eat_the_reply(either, ask):
    either.script("other", Says("Ready.", thinking=3000))
    assert (await ask("claude-sonnet-5-5", meter=(meter := Meter()))) == "Ready."
    assert (meter.usage.model_calls, meter.usage.output_tokens) == (1, 3100)


@pytest.mark.parametrize(
    ("model", "thinking", "caps"),
    [("claude-sonnet-5-5", 6000, [4300, 8300]), ("claude-sonnet-4-6", 400, [300, 600])],
)
async def test_a_reply_that_was_cut_off_is_repaired_with_more_room(
    provider, ask, caplog, model, thinking, caps
):
    provider.script("other", Says("Ready.", thinking=thinking))
    assert await ask(f"jp.anthropic.{model}") == "Ready."
    assert [call.cap for call in provider.calls] == caps
    assert "cut off" in caplog.text


async def test_unfinished_thinking_is_not_sent_back(openai, ask):
    openai.script("other", Says("<think>Let me see", stop="max_tokens"), "<think>Hm</think>Ready.")
    assert await ask() == "Ready."
    assert openai.calls[1].turns[1] == "(nothing)"


async def test_room_to_think_gives_way_to_the_budget(either, ask):
    assert await ask(meter=Meter(Budget(tokens=1500))) == "Ready."
    assert either.calls[0].cap == 1300


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0 with this model."),
        ("temperature", "Invalid request."),
        ("effort", "This model does not support the effort parameter."),
        ("effort", '"m" does not support thinking'),
        ("effort", "Extra inputs are not permitted"),
    ],
)
async def test_a_refused_field_is_left_out_from_then_on(either, ask, field, words):
    def reply(call):
        return "Ready." if getattr(call, field) is None else Fault(INVALID, words)

    either.script("other", reply)
    model = "anthropic.claude-haiku-4-5"
    await ask(model, meter=(meter := Meter()), reasoning_effort="medium")
    assert (getattr(either.calls[0], field) is not None, meter.usage.model_calls) == (True, 1)
    either.calls.clear()
    await ask(model, reasoning_effort="medium")
    assert len(either.calls) == 1


async def test_a_reasoning_model_behind_a_gateway_gets_the_newer_name_of_the_cap(openai, ask):
    words = "Unsupported parameter: 'max_tokens' is not supported with this model."
    openai.script("other", lambda call: Fault(400, words) if "max_tokens" in call.body else "Yes.")
    assert await ask() == "Yes."
    assert openai.calls[-1].body["max_completion_tokens"] == 4300


async def test_a_model_that_must_think_gets_the_least_effort_instead_of_none(openai, ask):
    refusal = Fault(400, "Unsupported value: 'reasoning_effort' does not support 'none'")
    openai.script("other", lambda call: refusal if call.effort == "none" else "Yes.")
    await ask(reasoning_effort="none")
    await ask("claude-sonnet-5-6", policy="anthropic", reasoning_effort="none")
    assert [call.effort for call in openai.calls] == ["none", "low", "low"]


@pytest.mark.parametrize(
    "words",
    [
        "The maximum tokens you requested exceeds the model limit of 2048.",
        "This model's maximum context length is 8192 tokens.",
    ],
)
async def test_room_to_think_gives_way_to_the_models_limit(either, ask, words):
    either.script("other", lambda call: Fault(INVALID, words) if call.cap > 2048 else "Ready.")
    assert await ask() == "Ready."
    assert either.calls[-1].cap == 1300


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("Input is too long for requested model.", "do not fit into the context"),
        ("max_tokens is too large for this model", "HINTGATE_ANSWER_TOKENS"),
        ("This model dislikes account 1234.", "log has the reason"),
    ],
)
async def test_a_refusal_that_no_change_fixes_is_explained(either, ask, caplog, words, said):
    either.script("other", Fault(INVALID, words))
    with pytest.raises(ModelUnavailable, match=said) as raised:
        await ask()
    assert (words in caplog.text, words in str(raised.value)) == (True, False)


def tokens_in(call):
    return sum(len(turn.encode()) for turn in call.turns) * 2 // 7


@pytest.mark.parametrize(
    ("text", "fingerprint"), [(ENGLISH, None), (JAPANESE, "fp_ollama")], ids=["gateway", "Japanese"]
)
async def test_a_prompt_that_the_server_cut_short_is_noticed(openai, ask, text, fingerprint):
    openai.fingerprint = fingerprint
    openai.script("other", lambda call: Says("Yes.", counted=min(tokens_in(call), 2050)))
    with pytest.raises(ModelUnavailable, match=r"2,050 tokens.*OLLAMA_CONTEXT_LENGTH"):
        await ask(text=text)


@pytest.mark.parametrize("text", [ENGLISH, JAPANESE, TABLE], ids=["English", "Japanese", "table"])
async def test_a_server_that_estimates_its_counts_is_not_suspected(openai, ask, text):
    def estimate(call):
        return Says("Yes.", counted=len(json.dumps(call.turns, ensure_ascii=False)) // 4)

    openai.script("other", estimate)
    assert (await ask(text=text), len(openai.calls)) == ("Yes.", 1)


async def test_a_count_that_only_looks_cut_short_is_no_alarm(openai, ask):
    openai.fingerprint = "fp_ollama"
    openai.script("other", Says("Yes.", counted=2050), Says("", counted=2074))
    assert await ask(text=JAPANESE, meter=(meter := Meter())) == "Yes."
    assert meter.usage.input_tokens == 2050 + 2074


async def test_a_server_that_leaves_cached_tokens_uncounted_is_tested_once(openai, ask):
    openai.script("other", *(Says("Yes.", counted=count) for count in (1500, 30, 1500)))
    assert [await ask(text=ENGLISH), await ask(text=ENGLISH)] == ["Yes.", "Yes."]
    assert len(openai.calls) == 3


def test_ollama_is_given_few_runs_at_once(openai):
    ollama = {"openai_base_url": "http://127.0.0.1:11434/v1"}
    limits = [Settings(**changed) for changed in ({}, ollama, ollama | {"concurrent_runs": 8})]
    assert [settings.runs_at_once for settings in limits] == [64, 2, 8]


async def test_the_environments_anthropic_credentials_are_not_sent_elsewhere(
    provider, ask, monkeypatch
):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Api-Key: private")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{provider.url}/elsewhere")
    await ask(policy="anthropic")
    await ask(policy="anthropic", anthropic_api_key="ours", anthropic_base_url=f"{provider.url}/v1")
    without, with_ours = (str(call.headers) for call in provider.calls)
    assert ("private" in without + with_ours, "ours" in with_ours) == (False, True)


def test_the_environments_anthropic_key_serves_only_for_anthropic_itself(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "private")
    assert secret_value(Settings().anthropic_key()) == "private"
    assert "private" in Settings().secrets()
    assert Settings(anthropic_api_key="ours").anthropic_key() == SecretStr("ours")
    assert Settings(anthropic_base_url="http://127.0.0.1:9").anthropic_key() is None
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")  # so the key is a gateway's
    assert Settings().anthropic_key() is None
