"""Settings, from HINTGATE_* variables or a .env file."""

import codecs
import os
from pathlib import Path
from typing import Annotated, Literal

from dotenv import dotenv_values
from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from hintgate.corpus.decoding import ENCODINGS
from hintgate.errors import InvalidInput
from hintgate.graph.budget import Budget
from hintgate.graph.state import Strategy
from hintgate.reward.scorer import Probability

_PREFIX = "HINTGATE_"

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _encodings(names: str | tuple[str, ...]) -> list[str]:
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    try:
        return [codecs.lookup(name).name.replace("shift_jis", "cp932") for name in listed]
    except LookupError as error:
        raise ValueError(str(error)) from None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        extra="ignore",
    )

    home: Folder = Field(default_factory=lambda: user_data_path("hintgate"))
    cache: Folder = Field(default_factory=lambda: user_cache_path("hintgate"))
    checkpoint: Folder | None = None
    scorer_url: HttpUrl | None = None
    scorer_secret: SecretStr | None = None
    scorer_timeout: float = Field(30, gt=0)
    policy: Literal["local"] = "local"
    strategy: Strategy = "hint"
    sufficiency_threshold: Probability = 0.5
    release_threshold: Probability | None = None
    budget: Budget = Budget()
    encodings: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_encodings)] = ENCODINGS
    parse_seconds: float = Field(300, gt=0, le=86_400)
    concurrent_runs: int = Field(4, ge=1)
    threads: int | None = Field(None, ge=1)

    def revealed_scorer_secret(self) -> str | None:
        return self.scorer_secret.get_secret_value() if self.scorer_secret else None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name = _PREFIX + "_".join(map(str, problem["loc"])).upper()
        raise InvalidInput(
            f"{name} is {problem['input']!r}: {problem['msg']}.", "Correct it or unset it."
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
    """Set, but without effect: most likely misspelt."""
    given = {name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))}
    return sorted(name for name in given - set(variables()) if name.startswith(_PREFIX))
