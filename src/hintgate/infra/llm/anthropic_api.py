"""Chat models behind Anthropic's API."""

import logging
from typing import Any

import anthropic
from langchain_anthropic import ChatAnthropic
from pydantic import SecretStr

from hintgate.errors import ModelBusy, ModelUnavailable, RequestRefused
from hintgate.graph.policies.chat.model import Effort, Reply, Request
from hintgate.infra.llm import claude
from hintgate.infra.llm.chat import HostedChat, Options
from hintgate.infra.llm.messages import NOT_A_REPLY, messages_of, reply_of, seconds_to_wait

log = logging.getLogger(__name__)

_CHECK_ADDRESS = "Check the network and any HINTGATE_ANTHROPIC_BASE_URL, which has no /v1."


def anthropic_client(url: str, key: SecretStr | None, timeout: float) -> anthropic.AsyncAnthropic:
    """A client that takes no address, credential or header from the environment."""
    client = anthropic.AsyncAnthropic(
        base_url=url,
        api_key=key.get_secret_value() if key else "none",
        timeout=timeout,
        max_retries=0,
        open_telemetry=False,  # the call has a span already
    )
    client._custom_headers = {}  # those of ANTHROPIC_CUSTOM_HEADERS, which no option turns off
    return client


class AnthropicChat(HostedChat):
    provider = "anthropic"

    def __init__(self, name: str, client: anthropic.AsyncAnthropic, effort: Effort | None) -> None:
        self._model = ChatAnthropic(model=name, async_client=client, disable_streaming=True)
        profile = self._model.profile or {}
        options = claude.options(name, profile, effort)
        super().__init__(name, options, claude.thinks(name), profile.get("status") == "deprecated")

    async def _send(self, request: Request, options: Options, cache_prompt: bool) -> Reply:
        system: dict[str, Any] = {"type": "text", "text": request.prompt.text}
        if cache_prompt:
            system["cache_control"] = {"type": "ephemeral"}
        fields: dict[str, Any] = {"max_tokens": request.cap}
        if options.temperature is not None:
            fields["temperature"] = options.temperature
        if options.effort:
            fields["output_config"] = {"effort": options.effort}
        try:
            return reply_of(await self._model.ainvoke(messages_of(request, [system]), **fields))
        except anthropic.APIConnectionError as error:
            cause = f"Anthropic's API cannot be reached ({type(error).__name__})."
            raise ModelBusy(cause, _CHECK_ADDRESS) from error
        except anthropic.APIStatusError as error:
            refusal = _refusal(self.name, error)
            if not isinstance(refusal, RequestRefused) and error.status_code != 401:
                log.warning("Anthropic said: %s", error.message[:500])
            raise refusal from error
        except NOT_A_REPLY:
            return Reply("", "malformed")


def _refusal(model: str, error: anthropic.APIStatusError) -> ModelUnavailable:
    status, message = error.status_code, error.message.lower()
    if status == 402 or any(phrase in message for phrase in ("credit balance", "usage limits")):
        cause = "The Anthropic account has no credit left, or has reached its spending limit."
        return ModelUnavailable(cause, "Check its billing and limits in the Claude Console.")
    if status in (408, 409, 429) or status >= 500:
        return ModelBusy(
            f"Anthropic kept answering {status} for {model}.",
            "Ask again later, raise the account's rate limit, or set HINTGATE_FALLBACK_MODEL.",
            seconds_to_wait(error.response.headers),
            status,
        )
    if status == 401:
        cause = "Anthropic's API got no key that it accepts."
        return ModelUnavailable(cause, "Set HINTGATE_ANTHROPIC_API_KEY to one.")
    if status == 403:
        remedy = "Check its workspace in the Claude Console, or choose another model."
        return ModelUnavailable(f"This Anthropic key has no access to {model}.", remedy)
    if status == 404 and "model" in message:
        return ModelUnavailable(
            f"Anthropic has no model {model}, or has retired it.",
            "Correct the name: its /v1/models lists the valid ones, which differ from Bedrock's.",
        )
    if status in (400, 413, 422):
        return RequestRefused(f"Anthropic refused the request for {model}.", error.message)
    return ModelUnavailable(f"Anthropic's API answered {status} for {model}.", _CHECK_ADDRESS)
