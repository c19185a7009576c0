"""What the errors of a server that speaks OpenAI's API mean."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import openai

from hintgate.errors import ModelBusy, ModelUnavailable, RequestRefused
from hintgate.graph.policies.chat.model import Ending
from hintgate.infra.llm.messages import seconds_to_wait

log = logging.getLogger(__name__)

_CHECK_ADDRESS = (
    "Check that it is running at HINTGATE_OPENAI_BASE_URL, which usually ends in /v1, "
    "and at Azure in /openai/v1."
)
_OVERLONG = re.compile(r"too large to process|exceeds the (?:available )?context", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(r"model.{0,200}(?:not found|not exist)|(?:invalid|unknown) model")
_WRONG_KIND = re.compile(r"not a chat model|does not support (?:chat|embeddings)")


@contextmanager
def translate_errors(model: str) -> Iterator[None]:
    try:
        yield
    except openai.APIConnectionError as error:
        cause = f"The model server cannot be reached ({type(error).__name__})."
        raise ModelBusy(cause, _CHECK_ADDRESS) from error
    except openai.APIStatusError as error:
        refusal = _refusal(model, error)
        if not isinstance(refusal, RequestRefused) and error.status_code != 401:  # may echo the key
            log.warning("The model server said: %s", error.message[:500])
        raise refusal from error


def is_overlong(message: str) -> bool:
    return bool(_OVERLONG.search(message))


def ending_of(refusal: RequestRefused) -> Ending | None:
    """The ending that a 400 stands for, if any: some cut-off or filtered replies arrive as one."""
    if getattr(refusal.__cause__, "code", None) in ("content_filter", "invalid_prompt"):
        return "refused"
    return "cut off" if "output limit was reached" in refusal.detail else None


def _refusal(model: str, error: openai.APIStatusError) -> ModelUnavailable:
    status, message = error.status_code, error.message.lower()
    if error.code == "insufficient_quota" or status == 402:
        return ModelUnavailable("The model server's quota is used up.", "Check the account's plan.")
    if error.code == "DeploymentNotFound":
        cause = f"Azure has no deployment called {model}."
        return ModelUnavailable(cause, "Give the name of the deployment, not that of its model.")
    if status in (401, 403):
        cause = f"The model server refused access to {model}."
        return ModelUnavailable(cause, "Check HINTGATE_OPENAI_API_KEY.")
    names_model = error.code == "model_not_found" or error.param == "model"
    if status in (400, 404) and (names_model or _NO_SUCH_MODEL.search(message)):
        return ModelUnavailable(
            f"The model server has no model {model}, or cannot use it for this.",
            "Correct the name: the server's /v1/models lists the valid ones.",
        )
    if _WRONG_KIND.search(message):
        remedy = "Name a chat model for answers, and an embedding model as the embedder."
        return ModelUnavailable(f"{model} is not the kind of model that this needs.", remedy)
    if status in (400, 413, 422) or (status == 500 and is_overlong(message)):
        return RequestRefused(f"The model server refused the request for {model}.", error.message)
    if status in (408, 409, 429) or (status >= 500 and status != 501):
        return ModelBusy(
            f"The model server kept answering {status} for {model}.",
            "Ask again later, or set HINTGATE_FALLBACK_MODEL.",
            seconds_to_wait(error.response.headers),
            status,
        )
    return ModelUnavailable(f"The model server answered {status} for {model}.", _CHECK_ADDRESS)
