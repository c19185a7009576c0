import json
import os

import pytest
import yaml

from deploy.tests.tools import DEPLOY, TIERS, TOOLS, State, Terraform, run
from tests.conftest import NO_CLOUD


@pytest.fixture(scope="session", autouse=True)
def _no_cloud():
    if not TOOLS.exists():
        pytest.exit("Run these with deploy/check, which installs their tools.", 1)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("HINTGATE_", "AWS_", "OTEL_", "TF_")) and name != "HINTGATE_CACHE":
                patch.delenv(name)
        for name, value in (NO_CLOUD | {"KUBECONFIG": os.devnull}).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def states(tmp_path_factory):
    """Each tier as its `terraform test` leaves it, on the mock provider."""
    found = {}
    for tier in TIERS:
        terraform = Terraform(tmp_path_factory.mktemp(tier), tier)
        terraform("init", "-backend=false")
        terraform("validate")
        lines = [json.loads(line) for line in terraform("test", "-json", "-verbose").splitlines()]
        *_, state = (line["test_state"] for line in lines if "test_state" in line)
        found[tier] = State(state)
    return found


@pytest.fixture(scope="session")
def chart(states, tmp_path_factory):
    """What follows a helm command, with the values that Terraform outputs."""
    values = tmp_path_factory.mktemp("helm") / "values.yaml"
    values.write_text(states["large"].outputs["helm_values"])
    return DEPLOY / "helm", "--namespace", "hintgate", "--values", values


@pytest.fixture(scope="session")
def manifests(chart):
    return [
        manifest
        for manifest in yaml.safe_load_all(run("helm", "template", "hintgate", *chart))
        if manifest
    ]


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("passed", []):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"{name}: {value}")
