"""AWS clients, and what Bedrock's errors mean. Askers see the messages, which name no account."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from hintgate.errors import ModelBusy, ModelUnavailable, RequestRefused

log = logging.getLogger(__name__)

_DEFAULT_REGION = "ap-northeast-1"
_PROFILE_REGIONS = {
    "jp": ("ap-northeast-1", "ap-northeast-3"),
    "au": ("ap-southeast-2", "ap-southeast-4", "ap-southeast-6"),
    "apac": ("ap-",),
    "eu": ("eu-",),
    "in": ("ap-south-",),
    "ca": ("ca-",),
    "us": ("us-", "ca-"),
    "us-gov": ("us-gov-",),
}
_BAD_CREDENTIALS = (
    "UnrecognizedClientException",
    "InvalidSignatureException",
    "ExpiredTokenException",
    "ExpiredToken",
    "InvalidAccessKeyId",
)
# Refusals that no IAM permission of the service fixes, by a phrase in their message.
_ACCOUNT_REFUSALS = {
    "payment instrument": (
        "This AWS account has no valid payment method for {model}.",
        "Add one under Billing, then call the model again after a few minutes.",
    ),
    "aws-marketplace:": (
        "This AWS account has not subscribed to {model}.",
        "Call it once as someone with aws-marketplace:Subscribe and ViewSubscriptions, "
        "for example with `hintgate doctor`, then wait a few minutes.",
    ),
    "use case": (
        "This AWS account has not sent the use case form that {model} needs.",
        "Fill it in from the model's page in the Bedrock console, then wait 15 minutes.",
    ),
    "service control policy": (
        "A service control policy of the AWS organization denies {model}.",
        "Have it allow bedrock:InvokeModel in every region that the profile routes to.",
    ),
    "as legacy": (
        "{model} is being retired, and is closed to this account.",
        "Choose a newer model.",
    ),
    "not available for this account": (
        "AWS does not offer {model} to this account.",
        "Ask AWS for access, or choose another model.",
    ),
}
_SIGN_IN = "Sign in again, or set AWS_PROFILE or AWS_ACCESS_KEY_ID, or give the service a role."


def bucket_and_folder(address: str) -> tuple[str, str]:
    """Split an s3:// address. The folder ends in a slash, so "hr" does not match "hr-private"."""
    bucket, _, prefix = address.removeprefix("s3://").partition("/")
    return bucket, f"{prefix.rstrip('/')}/" if prefix.rstrip("/") else ""


class Aws:
    """Makes and caches boto3 clients. Credentials are looked up at the first call, not before."""

    def __init__(self, region: str | None, timeout: float, connections: int) -> None:
        self._configured_region = region or os.environ.get("AWS_REGION")
        self._timeout = timeout
        self._connections = connections
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        self.region = self._configured_region or _DEFAULT_REGION

    def client(self, service: str, attempts: int = 1) -> Any:
        """A client that by default does not retry: the caller does, as it knows the budget."""
        with self._lock:
            if (key := f"{service} {attempts}") not in self._clients:
                session = boto3.session.Session()
                self.region = self._configured_region or session.region_name or _DEFAULT_REGION
                config = Config(
                    retries={"mode": "standard", "total_max_attempts": attempts},
                    max_pool_connections=self._connections,
                    connect_timeout=5,
                    read_timeout=self._timeout,
                )
                self._clients[key] = session.client(service, self.region, config=config)
            return self._clients[key]

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    @contextmanager
    def translate_errors(self, model: str) -> Iterator[None]:
        try:
            yield
        except exceptions.ClientError as error:
            refusal = self._refusal(model, error)
            if not isinstance(refusal, RequestRefused):
                log.warning("AWS said: %s", error)
            raise refusal from error
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise ModelBusy(
                f"Bedrock in {self.region} cannot be reached ({type(error).__name__}).",
                "Check the network, and that HINTGATE_AWS_REGION names a region with Bedrock.",
            ) from error
        except exceptions.InvalidRegionError as error:
            remedy = f"Set HINTGATE_AWS_REGION={_DEFAULT_REGION}."
            raise ModelUnavailable(f"{self.region!r} is not a region.", remedy) from error
        except exceptions.ParamValidationError as error:
            cause = f"Bedrock's client refused the request for {model}."
            raise ModelUnavailable(cause, "Check the Bedrock settings.") from error
        except exceptions.BotoCoreError as error:
            cause = f"No usable AWS credentials were found ({type(error).__name__})."
            raise ModelUnavailable(cause, _SIGN_IN) from error

    def _refusal(self, model: str, error: exceptions.ClientError) -> ModelUnavailable:
        details = error.response.get("Error", {})
        code, message = details.get("Code", ""), str(details.get("Message")).lower()
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        if status == 429 and "per day" in message:
            cause = f"The day's quota of tokens for {model} is used up."
            return ModelBusy(cause, "Raise it in Service Quotas, or set HINTGATE_FALLBACK_MODEL.")
        if status in (408, 424, 429) or status >= 500:
            return ModelBusy(
                f"Bedrock kept answering {code or status} for {model}.",
                "Ask again later, raise the model's quota, or set HINTGATE_FALLBACK_MODEL.",
                answered=status,
            )
        if code in _BAD_CREDENTIALS:
            return ModelUnavailable(f"AWS did not accept the credentials ({code}).", _SIGN_IN)
        regions = _PROFILE_REGIONS.get(prefix := model.partition(".")[0])
        if regions and not self.region.startswith(regions):
            remedy = f"Set HINTGATE_AWS_REGION to one with {prefix}. profiles, or use a global. id."
            return ModelUnavailable(f"{model} is not offered in the region {self.region}.", remedy)
        for phrase, (cause, remedy) in _ACCOUNT_REFUSALS.items():
            if phrase in message:
                return ModelUnavailable(cause.format(model=model), remedy)
        if status == 403:
            return ModelUnavailable(
                f"This AWS identity has no access to {model} in {self.region}.",
                "Allow bedrock:InvokeModel on the inference profile and on its foundation model in "
                "every region that it routes to.",
            )
        if "on-demand throughput" in message:
            cause = f"{model} can be called only through an inference profile."
            return ModelUnavailable(cause, f"Use an id such as global.{model}.")
        if status == 404 or "model identifier" in message:
            return ModelUnavailable(
                f"Bedrock has no model {model} in {self.region}, or has retired it.",
                "Correct the id: `aws bedrock list-inference-profiles` shows the valid ones.",
            )
        return RequestRefused(f"Bedrock refused the request for {model} ({code}).", str(error))
