"""Exports spans by OTLP over HTTP."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Tracer


@contextmanager
def exporting(collector: str) -> Iterator[Tracer]:
    """A tracer for that collector. The OTEL_ variables still set headers, sampling and resource."""
    name = os.environ.get("OTEL_SERVICE_NAME", "hintgate")
    resource = Resource.create({"service.name": name, "service.version": version("hintgate")})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    address = collector.rstrip("/").removesuffix("/v1/traces")
    exporter = OTLPSpanExporter(f"{address}/v1/traces", timeout=3)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    try:
        yield provider.get_tracer("hintgate")
    finally:
        provider.shutdown()
