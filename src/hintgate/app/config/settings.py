"""Settings, from HINTGATE_* variables or a .env file."""

import base64
import codecs
import os
import re
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from dotenv import dotenv_values
from platformdirs import user_cache_path, user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError
from pydantic_settings import PydanticBaseSettingsSource as Source

from hintgate.app.config.fields import Name, Secret
from hintgate.app.config.home import Home
from hintgate.app.config.issuers import Issuer
from hintgate.app.config.loopback import is_loopback
from hintgate.app.config.owners import OwnerSettings
from hintgate.app.config.secrets import from_secrets_manager
from hintgate.app.config.slack import SlackSettings
from hintgate.app.config.sources import SourceSettings
from hintgate.app.config.widgets import WidgetSettings
from hintgate.corpus.decoding import ENCODINGS
from hintgate.errors import InvalidInput
from hintgate.graph.budget import Budget
from hintgate.graph.policies.chat.model import Effort
from hintgate.graph.state import Strategy
from hintgate.reward.scorer import Probability

HOSTED_EMBEDDER = r"(?:bedrock|openai):[!-~]{1,200}"

_PREFIX = "HINTGATE_"
_DEFAULT_MODELS = {  # for hints, and for answers
    "bedrock": ("jp.anthropic.claude-haiku-5-5", "jp.anthropic.claude-sonnet-5-5"),
    "anthropic": ("claude-haiku-5-5", "claude-sonnet-5-6"),
}
_ANTHROPIC_URL = "https://api.anthropic.com"
_OLLAMA_PORT = 11434
_SECRETS = (
    "secret",
    "key",
    "token",
    "url",
    "endpoint",
)  # an address may hold a password or a token

RoleName = Literal["asker", "reviewer", "admin"]
IndexKind = Literal["embedded", "pgvector", "qdrant"]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _encodings(names: str | tuple[str, ...]) -> list[str]:
    entries = names.replace(",", " ").split() if isinstance(names, str) else names
    try:
        return [codecs.lookup(name).name.replace("shift_jis", "cp932") for name in entries]
    except LookupError as error:
        raise ValueError(str(error)) from None


def signing_key(secret: str) -> bytes:
    """The key's bytes: base64-decoded if in the form of Standard Webhooks, or else as it is."""
    if secret.startswith("whsec_"):
        return base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    return secret.encode()


def _check_signing_key(secret: SecretStr) -> SecretStr:
    if not signing_key(secret.get_secret_value()):
        raise ValueError("it is empty")
    return secret


def _check_http_url(secret: SecretStr) -> SecretStr:
    return SecretStr(str(HttpUrl(secret.get_secret_value())))


def _address_of(*schemes: str) -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        address = urlsplit(value := secret.get_secret_value().strip())
        if (scheme := address.scheme.partition("+")[0]) not in schemes:
            raise ValueError(f"it must start with {schemes[0]}://")
        try:
            _ = address.port
        except ValueError:  # whose message would quote a part of the password
            raise ValueError("its port is no number, or its password is not %-encoded") from None
        return SecretStr(f"{scheme}:{value.partition(':')[2]}")

    return AfterValidator(check)


def _role_names(text: str | dict[str, str]) -> dict[str, str]:
    if not isinstance(text, str):
        return text
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    if not all(value.strip() for value, _, _ in pairs):
        raise ValueError("write it as VALUE=ROLE,VALUE=ROLE")
    return {value.strip(): role.strip() for value, _, role in pairs}


def _check_issuer_url(url: str) -> str:
    address = urlsplit(url)
    is_local = address.scheme == "http" and is_loopback(address.hostname)
    if not (address.scheme == "https" or is_local):
        raise ValueError("it must start with https://")
    return url


SigningSecret = Annotated[SecretStr, AfterValidator(_check_signing_key)]
SecretUrl = Annotated[SecretStr, AfterValidator(_check_http_url)]


class Settings(BaseSettings, SourceSettings, SlackSettings, WidgetSettings, OwnerSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        extra="ignore",
    )

    secret_id: Name | None = None
    home: Folder = Field(default_factory=lambda: user_data_path("hintgate"))
    cache: Folder = Field(default_factory=lambda: user_cache_path("hintgate"))
    database_url: Annotated[SecretStr, _address_of("postgresql", "postgres")] | None = None
    redis_url: Annotated[SecretStr, _address_of("redis", "rediss", "unix")] | None = None
    index: IndexKind | None = None
    qdrant_url: SecretUrl | None = None
    qdrant_api_key: Secret | None = None
    hint_table: Name | None = None
    documents_s3_uri: str | None = Field(None, pattern=r"^s3://[^/]")
    sqs_url: HttpUrl | None = None
    lease_seconds: float = Field(30, ge=1, le=3600)
    drain_seconds: float = Field(25, ge=0, le=3600)
    queue_limit: int = Field(500, ge=1)
    rate_limit: int | None = Field(None, ge=0)
    retention_days: float | None = Field(None, gt=0, le=36_500)
    admin_key: Annotated[Secret, Field(min_length=32)] | None = None
    oidc_issuer: Annotated[Name, AfterValidator(_check_issuer_url)] | None = None
    oidc_audience: Name | None = None
    oidc_client_id: Name | None = None
    oidc_client_secret: Secret | None = None
    oidc_scopes: Name = "openid profile email"
    oidc_name_claim: Name = "sub"
    oidc_roles_claim: Name = "roles"
    oidc_groups_claim: Name = "groups"
    oidc_collections_claim: Name | None = None
    # No other name may begin with a mapping's, or it would be read as one of its entries.
    oidc_role_map: Annotated[dict[str, RoleName], NoDecode, BeforeValidator(_role_names)] = {}
    session_hours: float = Field(8, gt=0, le=8760)
    server_url: HttpUrl | None = None
    api_key: Secret | None = None
    checkpoint: Folder | None = None
    checkpoint_s3_uri: str | None = Field(None, pattern=r"^s3://[^/]")
    checkpoint_sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")
    scorer_url: HttpUrl | None = None
    scorer_secret: Secret | None = None
    scorer_seconds: float = Field(30, gt=0)
    policy: Literal["local", "bedrock", "anthropic", "openai"] = "local"
    hint_model: Name | None = None
    answer_model: Name | None = None
    judge_model: Name | None = None
    fallback_model: Name | None = None
    writer_model: Folder | None = None
    rubric_model: Folder | None = None
    step_judge_model: Name | None = None
    answer_tokens: int = Field(1500, ge=16)
    reasoning_effort: Effort | None = None
    embedder: str = Field("english", pattern=f"^(english|multilingual|{HOSTED_EMBEDDER})$")
    aws_region: Name | None = None
    anthropic_base_url: HttpUrl | None = None
    anthropic_api_key: Secret | None = None
    openai_base_url: HttpUrl | None = None
    openai_api_key: Secret | None = None
    prompts: Folder | None = None
    prices: Folder | None = None
    daily_cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    batch_s3_uri: str | None = Field(None, pattern=r"^s3://[^/]")
    batch_role_arn: str | None = Field(None, pattern=r"^arn:")
    webhook_url: SecretUrl | None = None
    webhook_secret: SigningSecret | None = None
    review_webhook_url: SecretUrl | None = None
    review_webhook_format: Literal["json", "slack"] = "json"
    public_url: HttpUrl | None = None
    review_hours: float = Field(72, gt=0, le=87_600)
    review_overdue: Literal["keep", "abstain", "reject"] = "keep"
    review_claim_minutes: float = Field(15, gt=0, le=10_080)
    audit_rate: Probability = 0.05
    reuse_days: float = Field(90, ge=0, le=36_500)
    otlp_endpoint: SecretUrl | None = None
    log_format: Literal["text", "json", "emf"] | None = None
    telemetry_text: bool = False
    strategy: Strategy = "hint"
    sufficiency_threshold: Probability = 0.5
    release_threshold: Probability | None = None
    entropy_threshold: float | None = Field(None, ge=0, allow_inf_nan=False)
    budget: Budget = Budget()
    encodings: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_encodings)] = ENCODINGS
    parse_seconds: float = Field(300, gt=0, le=86_400)
    concurrent_runs: int | None = Field(None, ge=1)
    threads: int | None = Field(None, ge=1)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: Source,
        env_settings: Source,
        dotenv_settings: Source,
        file_secret_settings: Source,
    ) -> tuple[Source, ...]:
        sources = (init_settings, env_settings, dotenv_settings)
        values = dotenv_settings() | env_settings() | init_settings()
        if secret_id := values.get("secret_id"):
            region = values.get("aws_region")
            return (*sources, from_secrets_manager(settings_cls, secret_id, region))
        return sources

    def model_post_init(self, _: object) -> None:
        if self.checkpoint and self.checkpoint_s3_uri:
            raise InvalidInput(
                "HINTGATE_CHECKPOINT and HINTGATE_CHECKPOINT_S3_URI are both set.", "Unset one."
            )
        if "*" in self.oidc_role_map and Issuer(self.oidc_issuer or "").is_public:
            raise InvalidInput(
                f"Anyone can get a token from {self.oidc_issuer}, so the * in "
                "HINTGATE_OIDC_ROLE_MAP would admit the whole internet.",
                "Name who may enter instead. With Google, give your domain: example.com=asker.",
            )
        needs = {
            "checkpoint_sha256": self.checkpoint_s3_uri and "checkpoint_s3_uri",
            "checkpoint_s3_uri": self.checkpoint_sha256 and "checkpoint_sha256",
            "webhook_secret": self.webhook_url and "webhook_url",
            "batch_role_arn": self.batch_s3_uri and "batch_s3_uri",
            "batch_s3_uri": self.batch_role_arn and "batch_role_arn",
            "openai_base_url": (self.policy == "openai" and "policy=openai")
            or (self.policy == "local" and self.step_judge_model and "step_judge_model"),
            "answer_model": self.policy == "openai" and "policy=openai",
            "database_url": (self.sqs_url and "sqs_url")
            or (self.index == "pgvector" and "index=pgvector"),
            "qdrant_url": self.index == "qdrant" and "index=qdrant",
            "oidc_issuer": (self.oidc_audience and "oidc_audience")
            or (self.oidc_client_id and "oidc_client_id"),
            "oidc_audience": not self.oidc_client_id and self.oidc_issuer and "oidc_issuer",
            "public_url": self.oidc_client_id and "oidc_client_id",
        }
        for needed, dependent in needs.items():
            if dependent and getattr(self, needed) is None:
                name, equals, value = str(dependent).partition("=")
                cause = f"{_PREFIX}{name.upper()}{equals}{value} needs {_PREFIX}{needed.upper()}."
                raise InvalidInput(cause, "Set that too.")

    def chat_models(self) -> dict[str, str]:
        """The name of the hosted model for each role."""
        default_hint, default_answer = _DEFAULT_MODELS.get(self.policy, ("", ""))
        answer = self.answer_model or default_answer
        hint = self.hint_model or default_hint or answer
        fallback = {"fallback": self.fallback_model} if self.fallback_model else {}
        return {"hint": hint, "answer": answer, "judge": self.judge_model or hint, **fallback}

    def required_openai_url(self) -> str:
        if self.openai_base_url is None:
            raise InvalidInput("An openai: model needs HINTGATE_OPENAI_BASE_URL.", "Set that too.")
        return str(self.openai_base_url)

    @property
    def anthropic_url(self) -> str:
        """The base URL without /v1, which the client adds itself."""
        return str(self.anthropic_base_url or _ANTHROPIC_URL).rstrip("/").removesuffix("/v1")

    def anthropic_key(self) -> SecretStr | None:
        """The setting, or else ANTHROPIC_API_KEY if that is for Anthropic and would go there."""
        meant_for = (os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC_URL).rstrip("/")
        if self.anthropic_api_key or not self.anthropic_url == meant_for == _ANTHROPIC_URL:
            return self.anthropic_api_key
        ambient = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        return SecretStr(ambient) if re.fullmatch(r"[ -~]+", ambient) else None

    def secrets(self) -> set[str]:
        """The strings that no log may show: keys, URLs' passwords, and whole webhook URLs."""
        values = {name: raw.get_secret_value() for name, raw in self if isinstance(raw, SecretStr)}
        urls = [values[name] for name in values if name.endswith(("url", "endpoint"))]
        passwords = {urlsplit(url).password or "" for url in urls}
        hidden = ("secret", "key", "token", "webhook_url")
        whole = {values[name] for name in values if name.endswith(hidden)}
        whole.add(secret_value(self.anthropic_key()) or "")
        return {*whole, *passwords, *map(unquote, passwords)} - {""}

    @property
    def database(self) -> Path | str:
        return secret_value(self.database_url) or Home(self.home).database

    @property
    def replicable(self) -> bool:
        """Whether other processes may be at work too. If not, this one holds the home.

        The database may say that its index is the embedded one. The services' settings know that.
        """
        return self.database_url is not None and self.index != "embedded"

    def with_index(self, kind: IndexKind) -> "Settings":
        return self.model_copy(update={"index": kind})

    @property
    def embedder_chosen(self) -> bool:
        """Whether HINTGATE_EMBEDDER was given, even as the default."""
        return "embedder" in self.model_fields_set

    @property
    def review_timeout(self) -> timedelta:
        return timedelta(hours=self.review_hours)

    @property
    def runs_at_once(self) -> int:
        """The limit on concurrent runs. A hosted model's mostly wait; local ones need cores."""
        address = self.openai_base_url
        if self.policy == "openai" and address and address.port == _OLLAMA_PORT:
            return self.concurrent_runs or 2  # more would spend their time in Ollama's queue
        return self.concurrent_runs or (4 if self.policy == "local" else 64)


def secret_value(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        where = problem["loc"][: 2 if problem["loc"][0] == "budget" else 1]
        name = _PREFIX + "_".join(map(str, where)).upper()
        value = "wrong" if name.lower().endswith(_SECRETS) else repr(problem["input"])
        raise InvalidInput(
            f"{name} is {value}: {problem['msg']}.", "Correct it or unset it."
        ) from None
    except (SettingsError, UnicodeDecodeError) as error:
        raise InvalidInput(
            f"The settings cannot be read: {error}.",
            "Check the HINTGATE_* variables, and that .env is saved as UTF-8.",
        ) from None


def variables() -> list[str]:
    names = [name for name in Settings.model_fields if name != "budget"]
    names += [f"budget_{name}" for name in Budget.model_fields]
    return [_PREFIX + name.upper() for name in names]


def unknown_variables() -> list[str]:
    """The HINTGATE_* variables that are no setting. One that nearly is one is refused.

    Continuing without it could keep the data in another place, or leave a limit off.
    """
    defined = {name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))}
    unknown = sorted(name for name in defined - set(variables()) if name.startswith(_PREFIX))
    unset = [name.removeprefix(_PREFIX) for name in set(variables()) - defined]
    for name in unknown:
        for meant in get_close_matches(name.removeprefix(_PREFIX), unset, 1, cutoff=0.88):
            raise InvalidInput(
                f"{name} is not a setting.", f"Rename it to {_PREFIX}{meant}, or unset it."
            )
    return unknown
