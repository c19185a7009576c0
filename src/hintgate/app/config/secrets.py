"""Settings from a secret in AWS Secrets Manager, so that no task or function has them in view."""

import os

from pydantic_settings import (
    AWSSecretsManagerSettingsSource,
    BaseSettings,
    PydanticBaseSettingsSource,
)

from hintgate.errors import InvalidInput, Unavailable


def from_secrets_manager(
    settings: type[BaseSettings], secret_id: str, region: str | None
) -> PydanticBaseSettingsSource:
    from botocore.exceptions import BotoCoreError, ClientError  # slow to import

    if secret_id.startswith("arn:") and secret_id.count(":") >= 6:
        region = secret_id.split(":")[3]
    try:
        return AWSSecretsManagerSettingsSource(
            settings,
            secret_id,
            region_name=region or os.environ.get("AWS_REGION"),
            case_sensitive=False,
            env_nested_delimiter=None,
        )
    except (BotoCoreError, ClientError) as error:
        code = error.response["Error"]["Code"] if isinstance(error, ClientError) else None
        raise Unavailable(
            f"The secret {secret_id} cannot be read ({code or type(error).__name__}).",
            "Check HINTGATE_SECRET_ID, the region, and the right to secretsmanager:GetSecretValue.",
        ) from None
    except (ValueError, KeyError, AttributeError):
        raise InvalidInput(
            f"The secret {secret_id} is not a JSON object.",
            'Write it as {"HINTGATE_ADMIN_KEY": "...", ...}.',
        ) from None
