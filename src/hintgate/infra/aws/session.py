"""AWS clients, and what Bedrock's errors mean. Askers read these, so they quote no account."""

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
# Refusals that no IAM right of the service mends, by a sign in their words.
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
    """A folder ends in a slash, so that "hr" does not take in "hr-private"."""
    bucket, _, prefix = address.removeprefix("s3://").partition("/")
    return bucket, f"{prefix.rstrip('/')}/" if prefix.rstrip("/") else ""


class Aws:
    """Credentials are looked for at the first call, not before."""

    def __init__(self, region: str | None, timeout: float, connections: int) -> None:
        self._chosen = region or os.environ.get("AWS_REGION")
        self._timeout = timeout
        self._connections = connections
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        self.region = self._chosen or _DEFAULT_REGION

    def client(self, service: str, attempts: int = 1) -> Any:
        """By default it does not retry: the caller does, since it knows the run's budget."""
        with self._lock:
            if (key := f"{service} {attempts}") not in self._clients:
                session = boto3.session.Session()
                self.region = self._chosen or session.region_name or _DEFAULT_REGION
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
    def explained(self, model: str) -> Iterator[None]:
        try:
            yield
        except exceptions.ClientError as error:
            explained = self._refusal(model, error)
            if not isinstance(explained, RequestRefused):
                log.warning("AWS said: %s", error)
            raise explained from error
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise ModelBusy(
                f"Bedrock in {self.region} cannot be reached ({type(error).__name__}).",
                "Check the network, and that HINTGATE_AWS_REGION names a region with Bedrock.",
            ) from error
        except exceptions.InvalidRegionError as error:
            raise ModelUnavailable(
                f"{self.region!r} is not a region.", f"Set HINTGATE_AWS_REGION={_DEFAULT_REGION}."
            ) from error
        except exceptions.ParamValidationError as error:
            raise ModelUnavailable(
                f"Bedrock's client refused the request for {model}.", "Check the Bedrock settings."
            ) from error
        except exceptions.BotoCoreError as error:
            cause = f"No usable AWS credentials were found ({type(error).__name__})."
            raise ModelUnavailable(cause, _SIGN_IN) from error

    def _refusal(self, model: str, error: exceptions.ClientError) -> ModelUnavailable:
        stated = error.response.get("Error", {})
        code, message = stated.get("Code", ""), str(stated.get("Message")).lower()
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        if status == 429 and "per day" in message:
            return ModelBusy(
                f"The day's quota of tokens for {model} is used up.",
                "Raise it in Service Quotas, or set HINTGATE_FALLBACK_MODEL.",
            )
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
            return ModelUnavailable(
                f"{model} is not offered in the region {self.region}.",
                f"Set HINTGATE_AWS_REGION to one with {prefix}. profiles, or use a global. id.",
            )
        for sign, (cause, remedy) in _ACCOUNT_REFUSALS.items():
            if sign in message:
                return ModelUnavailable(cause.format(model=model), remedy)
        if status == 403:
            return ModelUnavailable(
                f"This AWS identity has no access to {model} in {self.region}.",
                "Allow bedrock:InvokeModel on the inference profile and on its foundation model in "
                "every region that it routes to.",
            )
        if "on-demand throughput" in message:
            return ModelUnavailable(
                f"{model} can be called only through an inference profile.",
                f"Use an id such as global.{model}.",
            )
        if status == 404 or "model identifier" in message:
            return ModelUnavailable(
                f"Bedrock has no model {model} in {self.region}, or has retired it.",
                "Correct the id: `aws bedrock list-inference-profiles` shows the valid ones.",
            )
        return RequestRefused(f"Bedrock refused the request for {model} ({code}).", str(error))
