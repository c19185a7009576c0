"""What is known of a Bedrock model from its id, without asking AWS."""

from dataclasses import dataclass
from typing import Any, Self

from langchain_aws import ChatBedrockConverse
from langchain_aws.utils import MODEL_ID_GEO_PREFIXES, reasoning_effort_additional_fields

from hintgate.graph.policies.chat.model import Effort
from hintgate.infra.llm import claude
from hintgate.infra.llm.chat import Options


@dataclass(frozen=True)
class BedrockModel:
    id: str
    base_id: str
    """The id without an ARN's first part or a profile's geography."""

    @classmethod
    def of(cls, model_id: str) -> Self:
        last = model_id.rpartition("/")[2]
        geography, _, rest = last.partition(".")
        return cls(model_id, rest if geography in MODEL_ID_GEO_PREFIXES else last)

    def converse(self, runtime: Any) -> ChatBedrockConverse:
        # Given an ARN alone, the client would refuse it or ask AWS what stands behind it.
        return ChatBedrockConverse(
            model_id=self.id,
            base_model_id=self.base_id,
            provider=self.base_id.partition(".")[0] if "." in self.base_id else "unknown",
            client=runtime,
            bedrock_client=runtime,  # unused, but it would otherwise build one of its own
            disable_streaming=True,
        )

    @property
    def profile(self) -> dict[str, Any]:
        """LangChain's record of the model, which is empty for one that it does not list."""
        return dict(self.converse(object()).profile or {})

    @property
    def thinks(self) -> bool:
        if "claude" in self.base_id:
            return claude.thinks(self.base_id)
        return bool(self.profile.get("reasoning_output", True))

    def options(self, effort: Effort | None) -> Options:
        if "claude" in self.base_id:
            return claude.options(self.base_id, self.profile, effort)
        temperature = 0 if self.profile.get("temperature", True) else None
        return Options(temperature, None if effort == "none" else effort)

    def effort_fields(self, effort: Effort | None) -> dict[str, Any]:
        fields = reasoning_effort_additional_fields(self.base_id, effort) if effort else {}
        fields.pop("thinking", None)  # which would make an older Claude start to think
        return fields
