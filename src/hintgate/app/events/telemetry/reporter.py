"""Sends each event to Prometheus, the log and the current span."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry.trace import NoOpTracer, Span, Tracer
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from hintgate import tracing
from hintgate.app.events.telemetry.events import Event
from hintgate.app.events.telemetry.metrics import METRICS

log = logging.getLogger("hintgate.events")


class Reporter:
    def __init__(self, tracer: Tracer | None, with_text: bool) -> None:
        self._tracer = tracer or NoOpTracer()
        self._with_text = with_text
        self._registry = CollectorRegistry()
        self._series = {name: self._declare(name) for name in METRICS}

    def report(self, event: Event) -> None:
        for name, value in event.metrics.items():
            if value is not None:
                self._observe(name, event.collection, value)
        fields = {**event.about, **event.metrics, **(event.text if self._with_text else {})}
        log.info(event.name, extra={"event": {"collection": event.collection, **fields}})
        if "status" in event.about:
            tracing.active().set_attributes(tracing.namespaced(fields))
            if event.about["status"] == "failed":
                tracing.fail(tracing.active(), "run_failed")

    def prometheus_text(self, gauges: Mapping[str, float]) -> bytes:
        for name, value in gauges.items():
            self._observe(name, None, value)
        return generate_latest(self._registry)

    @contextmanager
    def trace(self, collection: str, after: str | None = None) -> Iterator[Span]:
        attributes = {
            tracing.OPERATION: "invoke_agent",
            tracing.AGENT: "hintgate",
            tracing.DATA_SOURCE: collection,
        }
        with tracing.traced(self._tracer, "invoke_agent hintgate", attributes, after) as span:
            yield span

    def _declare(self, name: str) -> Counter | Gauge | Histogram:
        metric = METRICS[name]
        args = (f"hintgate_{name}", metric.description)
        if metric.kind == "gauge":
            return Gauge(*args, registry=self._registry)
        if metric.kind == "counter":
            return Counter(*args, ["collection"], registry=self._registry)
        return Histogram(*args, ["collection"], registry=self._registry, buckets=metric.buckets)

    def _observe(self, name: str, collection: str | None, value: float) -> None:
        match self._series[name]:
            case Gauge() as gauge:
                gauge.set(value)
            case Counter() as counter:
                counter.labels(collection).inc(value)
            case Histogram() as histogram:
                histogram.labels(collection).observe(value)
