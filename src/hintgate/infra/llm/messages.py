"""Converts between the chat policy's requests and replies and LangChain's messages."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from hintgate.graph.policies.chat.model import Ending, Reply, Request, Tokens

# What the clients raise for a 200 whose body is something else.
NOT_A_REPLY = (KeyError, TypeError, AttributeError, ValueError, IndexError)

_ENDINGS: dict[str | None, Ending] = {
    **dict.fromkeys((None, "end_turn", "stop_sequence", "stop", "eos", "eos_token"), "complete"),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded", "length"), "cut off"),
    **dict.fromkeys(
        ("guardrail_intervened", "content_filtered", "content_filter", "refusal"), "refused"
    ),
}


def messages_of(request: Request, blocks: list[Any] | None = None) -> list[BaseMessage]:
    """`blocks` is the system text in the provider's own form, if it is to be cached."""
    turns = [(AIMessage if n % 2 else HumanMessage)(text) for n, text in enumerate(request.turns)]
    return [SystemMessage(blocks or request.prompt.text), *turns]


def seconds_to_wait(headers: Mapping[str, str]) -> float:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0


def reply_of(message: AIMessage) -> Reply:
    meta, usage, tokens = message.response_metadata, message.usage_metadata, None
    reason = meta.get("stopReason") or meta.get("stop_reason") or meta.get("finish_reason")
    ending = _ENDINGS.get(reason, "malformed")
    if usage and usage["input_tokens"]:
        details: dict[str, Any] = dict(usage.get("input_token_details", {}))
        # Where cache writes are itemised by their lifetime, cache_creation is left at zero.
        write_keys = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
        tokens = Tokens(
            input=usage["input_tokens"],
            output=usage["output_tokens"],
            cache_read=details.get("cache_read") or 0,
            cache_write=sum(details.get(name) or 0 for name in write_keys),
        )
    if tokens and min(vars(tokens).values()) < 0:
        tokens = None
    refused = message.additional_kwargs.get("refusal")
    return Reply(str(message.text), "refused" if refused else ending, tokens)
