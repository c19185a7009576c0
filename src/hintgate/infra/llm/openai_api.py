"""Chat and embedding models behind any server that speaks OpenAI's API."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import openai
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from hintgate.errors import ModelUnavailable, RequestRefused
from hintgate.graph.policies.chat.model import Effort, Reply, Request, Tokens
from hintgate.infra.llm import truncation
from hintgate.infra.llm.chat import HostedChat, Options
from hintgate.infra.llm.embedder import ATTEMPTS, HostedEmbedder
from hintgate.infra.llm.messages import NOT_A_REPLY, messages_of, reply_of
from hintgate.infra.llm.openai_errors import ending_of, is_overlong, translate_errors


class Server:
    def __init__(self, url: str, key: SecretStr | None, timeout: float) -> None:
        self.url = url
        # Without one, the client would send this server the OPENAI_API_KEY of the environment.
        self.key = key or SecretStr("none")
        self.timeout = timeout
        self.http = openai.DefaultHttpxClient(event_hooks={"response": [_forbid_futile_retry]})
        self.async_http = openai.DefaultAsyncHttpxClient()

    async def aclose(self) -> None:
        self.http.close()
        await self.async_http.aclose()


def _forbid_futile_retry(response: Any) -> None:
    """Stop the client from retrying the 500 that llama.cpp answers to an overlong text."""
    if response.status_code == 500 and is_overlong(response.read().decode(errors="replace")):
        response.headers["x-should-retry"] = "false"


class OpenAIChat(HostedChat):
    provider = "openai"
    context_remedy = (
        "Start the server with a context of 16,384 tokens: OLLAMA_CONTEXT_LENGTH for Ollama, "
        "--ctx-size for llama.cpp, --max-model-len for vLLM."
    )

    def __init__(self, name: str, server: Server, effort: Effort | None) -> None:
        # ChatOpenAI renames max_tokens as OpenAI now demands, but some other servers ignore that.
        self._models = {
            renames: (ChatOpenAI if renames else BaseChatOpenAI)(
                model=name,
                base_url=server.url,
                api_key=server.key,
                http_client=server.http,
                http_async_client=server.async_http,
                timeout=server.timeout,
                max_retries=0,
                temperature=None,
                use_responses_api=False,
                disable_streaming=True,
            )
            for renames in (False, True)
        }
        self._counts_whole_prompts = True
        profile: dict[str, Any] = dict(self._models[True].profile or {})
        levels = profile.get("reasoning_effort_levels")
        # To a model that does not think unasked, an effort would be the request to start.
        if levels and ("none" not in levels or "reasoning_effort_default" in profile):
            effort = effort or "low"
        host = urlsplit(server.url).hostname or ""
        temperature = 0 if profile.get("temperature", True) else None
        options = Options(temperature, effort, host.endswith((".openai.com", ".azure.com")))
        thinks = profile.get("reasoning_output", True)
        super().__init__(name, options, thinks, profile.get("status") == "deprecated")

    async def _send(self, request: Request, options: Options, cache_prompt: bool) -> Reply:
        """`cache_prompt` is ignored: these servers cache a repeated prefix unasked."""
        try:
            message = await self._invoke(request, options)
        except RequestRefused as refusal:
            if ending := ending_of(refusal):
                return Reply("", ending)
            raise
        except NOT_A_REPLY:
            return Reply("", "malformed")
        reply = reply_of(message)
        from_ollama = message.response_metadata.get("system_fingerprint") == "fp_ollama"
        tokens = reply.tokens if self._counts_whole_prompts else None
        if tokens and truncation.is_suspect(request, tokens.input, from_ollama):
            return replace(reply, tokens=await self._probe_truncation(request, options, tokens))
        return reply

    async def _probe_truncation(self, request: Request, options: Options, tokens: Tokens) -> Tokens:
        """Return the call's tokens plus the probe's. Raises if the prompt was truncated."""
        try:
            longer = reply_of(await self._invoke(truncation.lengthened(request), options)).tokens
        except (ModelUnavailable, *NOT_A_REPLY):
            return tokens
        if longer is None:
            return tokens
        if longer.input == tokens.input:
            raise ModelUnavailable(
                f"The model server cut the prompt for {self.name} to {tokens.input:,} tokens, "
                "so the model did not see all of the passages.",
                self.context_remedy,
            )
        self._counts_whole_prompts = longer.input > tokens.input
        return tokens + longer

    async def _invoke(self, request: Request, options: Options) -> AIMessage:
        fields: dict[str, Any] = {"max_tokens": request.cap}
        if options.temperature is not None:
            fields["temperature"] = options.temperature
        if options.effort:
            fields["reasoning_effort"] = options.effort
        with translate_errors(self.name):
            model = self._models[options.completion_tokens]
            return await model.ainvoke(messages_of(request), **fields)


def openai_embedder(model: str, server: Server, pool: Executor) -> HostedEmbedder:
    def embeddings() -> OpenAIEmbeddings:
        return OpenAIEmbeddings(
            model=model,
            openai_api_base=server.url,
            openai_api_key=server.key,
            http_client=server.http,
            http_async_client=server.async_http,
            request_timeout=server.timeout,
            max_retries=ATTEMPTS - 1,
            check_embedding_ctx_length=False,  # which would download a tokenizer and send its ids
        )

    return HostedEmbedder(f"openai:{model}", embeddings, lambda: translate_errors(model), pool, 32)
