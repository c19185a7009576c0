import json
import logging
from contextlib import ExitStack
from dataclasses import replace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from hintgate.app.events.telemetry.logs import JsonLines
from hintgate.app.runs.worker import Worker
from hintgate.infra.otlp import exporting
from tests.app.reviewing import ask, decide
from tests.loopback import Answer, serving
from tests.standins import QUESTION, Script

ERROR = 2
TEXT = pytest.mark.parametrize("settings", [{"telemetry_text": False}, {"telemetry_text": True}])


class Collector:
    def __init__(self):
        self.spans, self.exporter = [], ExitStack()

    def __call__(self, method, path, headers, body):
        assert path == "/v1/traces"
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return Answer(b"")

    async def named(self, services):
        """Everything so far, by name and in order."""
        await services[Worker].until_idle()
        self.exporter.close()
        spans = sorted(self.spans, key=lambda span: span.start_time_unix_nano)
        return {
            name: [span for span in spans if span.name == name]
            for name in {span.name for span in spans}
        }


@pytest.fixture
def collector():
    with serving(collector := Collector()) as url, collector.exporter:
        collector.tracer = collector.exporter.enter_context(exporting(url))
        yield collector


@pytest.fixture
def engine(engine, collector):
    return replace(engine, tracer=collector.tracer)


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "hintgate.events")
    return lambda emf=False: [
        json.loads(JsonLines(emf, False).format(record)) for record in caplog.records
    ]


def attributes(span):
    return {
        attribute.key: getattr(attribute.value, attribute.value.WhichOneof("value"))
        for attribute in span.attributes
    }


async def test_a_run_its_nodes_model_calls_and_scores_are_exported(api, services, collector):
    run = await ask(api)
    spans = await collector.named(services)
    (root,), (call,), (score,) = (
        spans[name] for name in ("invoke_agent hintgate", "chat script", "score answer")
    )
    assert attributes(root)["hintgate.run_id"] == run["id"]
    assert {spans[step["node"]][0].parent_span_id for step in run["steps"]} == {root.span_id}
    assert call.parent_span_id == spans["generate"][0].span_id
    assert attributes(call)["gen_ai.usage.input_tokens"] == 100
    assert attributes(score)["gen_ai.evaluation.score.value"] == 0.95


async def test_a_pause_is_no_error_and_the_resume_links_to_it(api, services, collector, pending):
    await decide(api, pending, action="approve")
    paused, resumed = (await collector.named(services))["invoke_agent hintgate"]
    assert [(link.trace_id, link.span_id) for link in resumed.links] == [
        (paused.trace_id, paused.span_id)
    ]
    assert attributes(paused)["hintgate.status"] == "pending_review"
    assert ERROR not in {span.status.code for span in collector.spans}


async def test_a_failure_is_an_error_without_its_message(api, services, collector, scorer, logged):
    scorer.verdicts = Script(ValueError("about 27 days"))
    await ask(api)
    spans = await collector.named(services)
    assert {spans[name][0].status.code for name in ("invoke_agent hintgate", "score answer")} == {
        ERROR
    }
    assert "ValueError" in str(logged())
    assert "27 days" not in f"{collector.spans} {logged()}"


@TEXT
async def test_text_stays_out_unless_switched_on(
    api, services, collector, logged, settings, pending
):
    await decide(api, pending, action="approve")
    await collector.named(services)
    for told in (str(collector.spans), str(logged())):
        assert (QUESTION in told, "27 days" in told) == (settings["telemetry_text"],) * 2
    assert "leave" not in (await api.get("/metrics")).text


async def test_a_run_has_one_log_line_which_cloudwatch_can_read(api, scorer, logged):
    scorer.enough = 2
    run = await ask(api, "Who heads the team that owns Beacon?")
    (line,) = logged(emf=True)
    assert (line["event"], line["run_id"], line["hint_generated"]) == ("run", run["id"], 1)
    assert (line["retrieval_quality_before"], line["retrieval_quality_after"]) == (0.2, 0.9)
    (directive,) = line["_aws"]["CloudWatchMetrics"]
    names = {metric["Name"] for metric in directive["Metrics"]}
    assert {"hint_generated", "retrieval_quality_after"} <= names
    assert all(isinstance(line[name], int | float) for name in names)
    assert "_aws" not in logged()[0]


async def test_prometheus_counts_a_reviewed_run_once(api, pending):
    await decide(api, pending, action="retry", hint="look again")
    families = text_string_to_metric_families((await api.get("/metrics")).text)
    values = {
        sample.name.removeprefix("hintgate_"): sample.value
        for one in families
        for sample in one.samples
    }
    once = ("runs_total", "escalated_total", "reviews_pending", "decision_seconds_count")
    assert [values[name] for name in once] == [1] * 4
    assert (values["reviews_opened_total"], values["input_tokens_total"]) == (2, 200)
