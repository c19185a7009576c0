"""How Claude models differ, on Bedrock and at Anthropic. An unknown one is taken to be new."""

import re
from collections.abc import Mapping
from typing import Any

from hintgate.graph.policies.chat.model import Effort
from hintgate.infra.llm.chat import Options

_BEFORE_VERSION_5 = re.compile(r"claude-(?:instant|v2|3|[a-z]+-4)")


def thinks(model: str) -> bool:
    """Whether it thinks unasked. From version 5 on it does, and it takes no temperature."""
    return not _BEFORE_VERSION_5.search(model)


def options(model: str, profile: Mapping[str, Any], effort: Effort | None) -> Options:
    """The options to send first. Not every Claude can stop thinking, so "low" replaces "none"."""
    if effort == "none" or effort is None:
        effort = "low" if thinks(model) else None
    return Options(0 if profile.get("temperature", not thinks(model)) else None, effort)
