"""The log as JSON lines, which CloudWatch can also read as metrics."""

import json
import logging
import re
import traceback
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, Literal

from hintgate import tracing
from hintgate.app.events.telemetry.metrics import METRICS

Format = Literal["text", "json", "emf"]

NAMESPACE = "Hintgate"

_SHORTEST_SECRET = 6  # a shorter one would strike out ordinary words and figures
_CREDENTIAL = r"hg_\w+_[0-9a-f]{64}|eyJ[\w-]+\.[\w-]+\.[\w-]*|(?<=://)[^\s/@:\"]*:[^\s/@\"]+(?=@)"


def configure(form: Format, with_text: bool, secrets: Collection[str] = ()) -> None:
    handler = _Redacting(secrets)
    plain = logging.Formatter("%(levelname)s %(name)s: %(message)s")
    handler.setFormatter(plain if form == "text" else JsonLines(form == "emf", with_text))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    level = logging.WARNING if form == "text" else logging.INFO
    logging.getLogger("hintgate.events").setLevel(level)


class _Redacting(logging.StreamHandler):  # type: ignore[type-arg]
    """Removes secrets from each line, as a library's message may quote a URL or a header."""

    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__()
        forms = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
        forms |= {json.dumps(secret)[1:-1] for secret in forms}
        literal = map(re.escape, sorted(forms, key=len, reverse=True))
        self._secret = re.compile("|".join([*literal, _CREDENTIAL]))

    def format(self, record: logging.LogRecord) -> str:
        return self._secret.sub("[secret]", super().format(record))


class JsonLines(logging.Formatter):
    def __init__(self, emf: bool, with_text: bool) -> None:
        super().__init__()
        self._emf = emf
        self._with_text = with_text

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        if fields := getattr(record, "event", None):
            line |= {"event": record.getMessage(), **fields}
            if self._emf:
                line["_aws"] = _directive(fields, record.created)
        else:
            line |= {"logger": record.name, "message": record.getMessage()}
        if (context := tracing.active().get_span_context()).is_valid:
            line["trace_id"] = f"{context.trace_id:032x}"
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote whatever caused it.
            trace = traceback.format_exception(error) if self._with_text else _frames(error)
            line |= {"error": type(error).__name__, "traceback": "".join(trace)}
        return json.dumps(line)


def _frames(error: BaseException) -> list[str]:
    cause = [*_frames(error.__cause__), "which caused\n"] if error.__cause__ else []
    return [*cause, *traceback.format_tb(error.__traceback__), f"{type(error).__name__}\n"]


def _directive(fields: dict[str, Any], seconds: float) -> dict[str, Any]:
    """EMF metadata. No dimensions: each combination is billed, and Logs Insights needs none."""
    named = [name for name, value in fields.items() if name in METRICS and value is not None]
    metrics = [{"Name": name, "Unit": METRICS[name].unit} for name in named]
    return {
        "Timestamp": int(seconds * 1000),
        "CloudWatchMetrics": [{"Namespace": NAMESPACE, "Dimensions": [[]], "Metrics": metrics}],
    }
