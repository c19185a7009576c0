"""What a call costs."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from hintgate.errors import InvalidInput
from hintgate.graph.budget import Usage
from hintgate.graph.policies.chat.model import Tokens
from hintgate.reward.scorer import Value

_SHIPPED = Path(__file__).with_name("prices.toml")
_REMEDY = 'Give each model a table such as ["its.id"], with input and output in dollars a million.'
_CLAUDE = re.compile(
    r"(?:(?:.*/)?(?:(?P<geography>[a-z]+)\.)?(?P<bedrock>anthropic\.))?"
    r"(?P<name>claude-.+?)(?:-\d{8})?(?:-v\d(?::\d)?)?"
)
_REGIONAL_PREMIUM = 1.1

Rate = Annotated[float | None, Field(ge=0)]


class Price(Value):
    model_config = ConfigDict(extra="forbid")

    input: Rate = None
    output: Rate = None
    cache_read: Rate = None
    cache_write: Rate = None
    cache_from: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.input is None) != (self.output is None):
            raise ValueError("it needs both input and output")
        return self

    @property
    def known(self) -> bool:
        return self.input is not None

    def times(self, factor: float) -> Self:
        rates = self.model_dump(exclude={"cache_from"}, exclude_none=True)
        scaled = {name: round(rate * factor, 6) for name, rate in rates.items()}
        return self.model_copy(update=scaled)

    def of_call(self, tokens: Tokens) -> Usage:
        """A call's usage. An input token is charged once: as a cache read, a write, or neither."""
        charged = (
            (max(0, tokens.input - tokens.cache_read - tokens.cache_write), self.input),
            (tokens.cache_read, self.input if self.cache_read is None else self.cache_read),
            (tokens.cache_write, self.input if self.cache_write is None else self.cache_write),
            (tokens.output, self.output),
        )
        return Usage(
            model_calls=1,
            input_tokens=tokens.input,
            cached_tokens=tokens.cache_read,
            output_tokens=tokens.output,
            priced_usd=self.known * sum(count * (rate or 0) for count, rate in charged) / 1e6,
            unpriced_calls=int(not self.known),
        )


class Prices:
    def __init__(self, own: Path | None = None) -> None:
        self._table = _read(_SHIPPED)
        for model, price in (_read(own) if own else {}).items():
            kept = {"cache_from": self.of(model).cache_from}
            self._table[model] = Price(**kept | price.model_dump(exclude_unset=True))

    def of(self, model: str) -> Price:
        """The model's price. A Claude id with no entry is priced under Anthropic's name for it."""
        if model in self._table or not (claude := _CLAUDE.fullmatch(model)):
            return self._table.get(model, Price())
        regional = claude["bedrock"] and claude["geography"] != "global"
        return self._table.get(claude["name"], Price()).times(_REGIONAL_PREMIUM if regional else 1)


def _read(path: Path) -> dict[str, Price]:
    try:
        entries: Mapping[str, object] = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidInput(f"The prices in {path} cannot be read: {error}.", _REMEDY) from None
    table = {}
    for model, entry in entries.items():
        try:
            table[model] = Price.model_validate(entry)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, (model, *problem["loc"])))
            raise InvalidInput(f"In {path}, {where} is wrong: {problem['msg']}.", _REMEDY) from None
    return table
