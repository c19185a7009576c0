"""Chat and embedding models on Bedrock."""

import asyncio
import logging
from concurrent.futures import Executor
from functools import cached_property, partial

from botocore.parsers import ResponseParserError
from langchain_aws import BedrockEmbeddings, ChatBedrockConverse

from hintgate.graph.policies.chat.model import Effort, Reply, Request
from hintgate.infra.aws.session import Aws
from hintgate.infra.llm.bedrock_models import BedrockModel
from hintgate.infra.llm.chat import HostedChat, Options
from hintgate.infra.llm.embedder import ATTEMPTS, HostedEmbedder
from hintgate.infra.llm.messages import NOT_A_REPLY, messages_of, reply_of

# It logs a traceback for every error that it then raises.
logging.getLogger("langchain_aws.embeddings.bedrock").setLevel(logging.CRITICAL)


class BedrockChat(HostedChat):
    provider = "aws.bedrock"

    def __init__(self, name: str, aws: Aws, pool: Executor, effort: Effort | None) -> None:
        """Calls run in `pool`: boto3 blocks, and the event loop's pool holds only a few."""
        self._model = model = BedrockModel.of(name)
        self._aws = aws
        self._pool = pool
        deprecated = model.profile.get("status") == "deprecated"
        super().__init__(name, model.options(effort), model.thinks, deprecated)

    async def _send(self, request: Request, options: Options, cache_prompt: bool) -> Reply:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._pool, self._invoke, request, options, cache_prompt)

    def _invoke(self, request: Request, options: Options, cache_prompt: bool) -> Reply:
        text = {"type": "text", "text": request.prompt.text}
        system = [text, ChatBedrockConverse.create_cache_point()] if cache_prompt else None
        with self._aws.translate_errors(self.name):
            converse = self._converse
            try:
                message = converse.invoke(
                    messages_of(request, system),
                    max_tokens=request.cap,
                    temperature=options.temperature,
                    additional_model_request_fields=self._model.effort_fields(options.effort),
                )
            except (*NOT_A_REPLY, ResponseParserError):
                return Reply("", "malformed")
        return reply_of(message)

    @cached_property
    def _converse(self) -> ChatBedrockConverse:
        return self._model.converse(self._aws.client("bedrock-runtime"))


def bedrock_embedder(model: str, aws: Aws, pool: Executor) -> HostedEmbedder:
    def embeddings() -> BedrockEmbeddings:
        return BedrockEmbeddings(model_id=model, client=aws.client("bedrock-runtime", ATTEMPTS))

    batch = 32 if "cohere" in model else 1  # Titan takes one text a request
    errors = partial(aws.translate_errors, model)
    return HostedEmbedder(f"bedrock:{model}", embeddings, errors, pool, batch)
