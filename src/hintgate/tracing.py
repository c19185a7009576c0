"""Spans, and every attribute name in one place, since OpenTelemetry's GenAI names still move.

Outside `traced` a span costs nothing and goes nowhere. No global provider is set, so no library
starts exporting on its own.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN, Link, Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.types import AttributeValue

OPERATION = "gen_ai.operation.name"
PROVIDER = "gen_ai.provider.name"
AGENT = "gen_ai.agent.name"
DATA_SOURCE = "gen_ai.data_source.id"
MODEL = "gen_ai.request.model"
MAX_TOKENS = "gen_ai.request.max_tokens"
FINISH_REASONS = "gen_ai.response.finish_reasons"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
CACHED_TOKENS = "gen_ai.usage.cache_read.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
PROMPT = "gen_ai.prompt.name"
SCORE_NAME = "gen_ai.evaluation.name"
SCORE = "gen_ai.evaluation.score.value"
ERROR = "error.type"

Attributes = Mapping[str, AttributeValue]

_current: ContextVar[tuple[Tracer, Span] | None] = ContextVar("span", default=None)
_W3C = TraceContextTextMapPropagator()


def namespaced(values: Mapping[str, AttributeValue | None]) -> Attributes:
    return {f"hintgate.{name}": value for name, value in values.items() if value is not None}


@contextmanager
def traced(tracer: Tracer, name: str, attributes: Attributes, after: str | None) -> Iterator[Span]:
    """Start a new trace. `after` is the `address` of one that it continues."""
    earlier = trace.get_current_span(_W3C.extract({"traceparent": after or ""})).get_span_context()
    links = [Link(earlier)] if earlier.is_valid else []
    root = tracer.start_span(name, Context(), attributes=attributes, links=links)
    with _entered(tracer, root):
        yield root


@contextmanager
def span(
    name: str,
    attributes: Attributes | None = None,
    remote: bool = False,
    harmless: tuple[type[Exception], ...] = (),
) -> Iterator[Span]:
    if (current := _current.get()) is None:
        yield INVALID_SPAN
        return
    (tracer, parent), kind = current, SpanKind.CLIENT if remote else SpanKind.INTERNAL
    started = tracer.start_span(name, trace.set_span_in_context(parent), kind, attributes)
    with _entered(tracer, started, harmless):
        yield started


def active() -> Span:
    return current[1] if (current := _current.get()) else INVALID_SPAN


def traceparent() -> str | None:
    carrier: dict[str, str] = {}
    _W3C.inject(carrier, trace.set_span_in_context(active()))
    return carrier.get("traceparent")


def fail(failed: Span, kind: str) -> None:
    """Record only the kind of error, since its message could quote a question or a document."""
    failed.set_attribute(ERROR, kind)
    failed.set_status(StatusCode.ERROR)


@contextmanager
def _entered(
    tracer: Tracer, started: Span, harmless: tuple[type[Exception], ...] = ()
) -> Iterator[Span]:
    token = _current.set((tracer, started))
    try:
        yield started
    except Exception as error:
        if not isinstance(error, harmless):
            fail(started, type(error).__name__)
        raise
    finally:
        _current.reset(token)
        started.end()
