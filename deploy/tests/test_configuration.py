"""Terraform, the chart and the Compose file, by their own tools and against the code."""

import json
import re
import subprocess

import pytest
import typer
import yaml

from deploy.tests.kubernetes import api_server, dry_run
from deploy.tests.tools import DEPLOY, ROOT, TIERS, recorders, run
from hintgate.app.cli import batch
from hintgate.app.cli.main import app
from hintgate.app.config.settings import Settings, variables
from hintgate.app.runs.schemas import DEFAULT_WAIT
from hintgate.app.serverless.gateway import LONGEST_WAIT
from hintgate.app.web.api.runs import HEARTBEAT_SECONDS
from hintgate.app.web.chat import routes as chat

pytestmark = pytest.mark.xdist_group("configuration")

EKS_ONLY = {"NodePool", "IngressClassParams"}
# Each with its reason. Terraform's are beside their resources.
KUBERNETES_EXCEPTIONS = {
    "CKV_K8S_11": "A limit on the processor would throttle inference while cores are idle.",
    "CKV_K8S_15": "An image's name never comes to mean another, so it need not be pulled again.",
    "CKV_K8S_43": "The operator names the image, by a digest or an immutable tag.",
    "CKV2_K8S_6": "The cluster is Hintgate's alone, and the API and the scorer each ask for a key.",
}


def compose(folder, *more, status=0, **given):
    """Outside the repository, whose .env is the developer's."""
    options = ("--file", ROOT / "docker-compose.yml", *more, "--project-directory", folder)
    return run("docker-compose", *options, "config", "--format", "json", status=status, **given)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    given = {"HINTGATE_ADMIN_KEY": "k" * 48, "STORES_PASSWORD": "p" * 48}
    return json.loads(compose(tmp_path_factory.mktemp("compose"), **given))["services"]


@pytest.fixture(scope="module")
def processes(states, manifests, services):
    """The arguments and variables of everything that runs Hintgate, with its secret's."""
    found = {}

    def add(name, arguments, stated, state=None):
        if isinstance(stated, list):
            stated = {variable["name"]: variable["value"] for variable in stated}
        if state:
            stated, wanted = dict(stated), stated["HINTGATE_SECRET_ID"]
            (secret,) = (
                entry for entry in state.all("aws_secretsmanager_secret") if entry["arn"] == wanted
            )
            versions = state.all("aws_secretsmanager_secret_version")
            (text,) = (
                version["secret_string"]
                for version in versions
                if version["secret_id"] == secret["id"]
            )
            assert not [value for value in json.loads(text).values() if value in json.dumps(stated)]
            stated |= json.loads(text) | {"HINTGATE_SECRET_ID": ""}
        found[name] = arguments, stated

    for function in states["small"].all("aws_lambda_function"):
        add(
            f"small {function['function_name']}",
            None,
            function["environment"][0]["variables"],
            states["small"],
        )
    for definition in states["medium"].all("aws_ecs_task_definition"):
        (task,) = json.loads(definition["container_definitions"])
        add(
            f"medium {definition['family']}", task["command"], task["environment"], states["medium"]
        )
    for deployment in (manifest for manifest in manifests if manifest["kind"] == "Deployment"):
        (pod,) = deployment["spec"]["template"]["spec"]["containers"]
        add(f"large {deployment['metadata']['name']}", pod["args"], pod["env"], states["large"])
    for name in ("api", "worker", "scorer"):
        add(f"compose {name}", services[name]["command"], services[name]["environment"])
    assert len(found) == 11
    return found


def test_terraform_is_formatted_and_linted():
    run("terraform", "fmt", "-check", "-diff", "-recursive", DEPLOY / "terraform")
    folders = [
        *(DEPLOY / "terraform" / tier for tier in TIERS),
        *DEPLOY.glob("terraform/modules/*"),
    ]
    for folder in folders:
        run("tflint", "--call-module-type=none", cwd=folder)


def test_checkov_finds_nothing_but_exceptions_with_reasons(manifests, tmp_path):
    (tmp_path / "chart.yaml").write_text(yaml.safe_dump_all(manifests))
    options = ("--skip-download", "--skip-results-upload", "--soft-fail", "--output", "json")
    options += ("--framework", "terraform", "dockerfile", "kubernetes")
    options += ("--skip-check", ",".join(KUBERNETES_EXCEPTIONS))
    reports = []
    for place in (DEPLOY, tmp_path):
        said = run("checkov", "--directory", place, *options, CKV_SKIP_PACKAGE_UPDATE_CHECK="true")
        reports += found if isinstance(found := json.loads(said), list) else [found]
    assert {report["check_type"] for report in reports if report["summary"]["passed"]} == {
        *options[6:9]
    }
    assert not any(report["summary"]["parsing_errors"] for report in reports)
    failed = [check for report in reports for check in report["results"]["failed_checks"]]
    assert not sorted(
        {(check["check_id"], check["resource"], check["check_name"]) for check in failed}
    )
    for skipped in (check for report in reports for check in report["results"]["skipped_checks"]):
        assert skipped["check_result"]["suppress_comment"].endswith("."), skipped["check_id"]


@pytest.mark.parametrize("tier", TIERS)
def test_the_data_is_private_encrypted_and_recoverable(states, tier):
    state = states[tier]
    key, database = state.one("aws_kms_key")["arn"], state.one("aws_db_instance")
    assert (database["kms_key_id"], database["publicly_accessible"]) == (key, False)
    assert (database["multi_az"], database["deletion_protection"]) == (tier != "small", True)
    assert database["backup_retention_period"] >= 7
    private = {
        subnet["id"] for subnet in state.all("aws_subnet") if "private" in subnet["tags"]["Name"]
    }
    assert set(state.one("aws_db_subnet_group")["subnet_ids"]) == private
    for group in state.all("aws_cloudwatch_log_group"):
        assert (group["kms_key_id"], group["retention_in_days"] > 0) == (key, True)
    caches = state.all("aws_elasticache_replication_group")
    assert [cache["transit_encryption_enabled"] for cache in caches] == [True] * (tier != "small")


@pytest.mark.parametrize("tier", TIERS)
def test_no_role_has_a_wildcard_that_aws_does_not_require(states, tier):
    statements = [
        statement for policy in states[tier].statements().values() for statement in policy
    ]
    assert not [
        action for statement in statements for action in statement["Action"] if "*" in action
    ]
    unscoped = [
        action
        for statement in statements
        if "*" in statement["Resource"]
        for action in statement["Action"]
    ]
    assert all(action.startswith(("ec2:", "ecr:GetAuthorizationToken")) for action in unscoped)


@pytest.mark.parametrize("tier", TIERS)
def test_every_alarm_reaches_somebody_and_has_a_remedy(states, tier):
    page, state = (ROOT / "docs/deployment.md").read_text("utf-8"), states[tier]
    subscriptions = state.all("aws_sns_topic_subscription")
    topics = {one["region"] == "us-east-1": one["topic_arn"] for one in subscriptions}
    for alarm in state.all("aws_cloudwatch_metric_alarm"):
        assert alarm["alarm_actions"] == [topics[alarm["region"] == "us-east-1"]]
        assert f"\n| `{alarm['alarm_name'].removeprefix('hintgate-')}` " in page
    budget = state.one("aws_budgets_budget")["limit_amount"]
    assert budget == {"small": "200", "medium": "1000", "large": "6000"}[tier]
    assert "hintgate/hint-gain" in [
        query["name"] for query in state.all("aws_cloudwatch_query_definition")
    ]


def test_fargate_runs_in_private_and_scales(states):
    state = states["medium"]
    networks = [service["network_configuration"][0] for service in state.all("aws_ecs_service")]
    private = state.one("aws_db_subnet_group")["subnet_ids"]
    assert [(network["assign_public_ip"], network["subnets"]) for network in networks] == [
        (False, private)
    ] * 3
    targets = state.all("aws_appautoscaling_target")
    assert [0 < target["min_capacity"] < target["max_capacity"] for target in targets] == [True] * 3


def test_every_variable_that_is_named_anywhere_is_a_setting():
    kinds = ("**/*.tf", "**/*.hcl", "helm/**/*.yaml", "Dockerfile")
    files = [file for kind in kinds for file in DEPLOY.glob(kind)]
    files += [*ROOT.glob("docker-compose*.yml"), ROOT / "docs/deployment.md"]
    named = {
        name
        for file in files
        for name in re.findall(r"HINTGATE_[A-Z0-9_]+", file.read_text("utf-8"))
    }
    assert "HINTGATE_SQS_URL" in named
    assert named <= set(variables())


def test_every_process_has_valid_arguments_and_settings_and_is_closed(processes, tmp_path):
    commands = typer.main.get_command(app).commands
    for name, (arguments, stated) in processes.items():
        assert stated.keys() <= set(variables()), name
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path)
            for variable, value in stated.items():
                patch.setenv(variable, value)
            settings = Settings()
        if name.endswith("scorer"):
            assert (bool(settings.scorer_secret), settings.database_url) == (True, None), name
        else:
            assert (bool(settings.admin_key), settings.replicable) == (True, True), name
            assert bool(settings.scorer_url and settings.redis_url) == ("small" not in name)
            assert bool(settings.qdrant_url) == ("large" in name)
        assert (settings.log_format == "emf") == ("compose" not in name)
        if arguments:
            parsed = commands[arguments[0]].make_context(arguments[0], arguments[1:]).params
            assert (parsed["host"], parsed["port"]) == ("0.0.0.0", 8000), name


def test_compose_checks_every_service_and_keeps_its_data(services, tmp_path):
    assert services.keys() == {"api", "worker", "scorer", "postgres", "redis"}
    assert [name for name in services if "healthcheck" not in services[name]] == [
        "scorer"
    ]  # the image's
    assert {name for name in services if services[name].get("volumes")} == {"postgres", "redis"}
    assert [
        port["host_ip"] for service in services.values() for port in service.get("ports", [])
    ] == ["127.0.0.1"]
    assert "openssl rand" in compose(tmp_path, status=1)


def test_compose_keeps_the_postgresql_of_its_volume_and_may_keep_qdrant(services, tmp_path):
    assert re.fullmatch(r"pgvector/pgvector:0\.8\.\d+-pg17-trixie", services["postgres"]["image"])
    given = {"HINTGATE_ADMIN_KEY": "k", "STORES_PASSWORD": "p"}
    found = json.loads(compose(tmp_path, "--file", ROOT / "docker-compose.qdrant.yml", **given))
    assert found["volumes"]["qdrant"]["name"] == "hintgate_qdrant"
    for service in (found["services"]["api"], found["services"]["worker"]):
        assert service["environment"]["HINTGATE_QDRANT_URL"] == "http://qdrant:6333"
        assert service["depends_on"].keys() == {"qdrant", "postgres", "redis", "scorer"}


def test_compose_gives_the_operators_settings_to_the_scorer_too(tmp_path):
    stated = "HINTGATE_ADMIN_KEY=k\nSTORES_PASSWORD=p\nHINTGATE_CHECKPOINT_S3_URI=s3://own/1\n"
    (tmp_path / ".env").write_text(stated)
    found = json.loads(compose(tmp_path))["services"]
    given = [found[name]["environment"] for name in ("api", "worker", "scorer")]
    assert [environment.get("HINTGATE_CHECKPOINT_S3_URI") for environment in given] == [
        "s3://own/1"
    ] * 3
    assert [environment["HINTGATE_ADMIN_KEY"] for environment in given] == ["k", "k", ""]


def test_the_load_balancers_outlast_a_commands_wait(manifests, states):
    (ingress,) = (manifest for manifest in manifests if manifest["kind"] == "Ingress")
    stated = ingress["metadata"]["annotations"][
        "alb.ingress.kubernetes.io/load-balancer-attributes"
    ]
    seconds = int(re.search(r"idle_timeout\.timeout_seconds=(\d+)", stated)[1])
    assert batch._WAIT < seconds == states["medium"].one("aws_lb")["idle_timeout"]
    assert max(DEFAULT_WAIT, chat._WAIT_SECONDS, HEARTBEAT_SECONDS) < seconds
    (origin,) = states["medium"].one("aws_cloudfront_distribution")["origin"]
    (limits,) = origin["vpc_origin_config"]
    assert limits["origin_keepalive_timeout"] < seconds < limits["origin_read_timeout"] <= 120
    gateway = states["small"].one("aws_apigatewayv2_integration")
    assert gateway["timeout_milliseconds"] > 1000 * LONGEST_WAIT


def test_cloudfront_takes_only_https_from_the_allowed_networks(states):
    state = states["medium"]
    distribution, firewall = map(state.one, ("aws_cloudfront_distribution", "aws_wafv2_web_acl"))
    assert distribution["default_cache_behavior"][0]["viewer_protocol_policy"] == "https-only"
    assert (distribution["web_acl_id"], bool(firewall["default_action"][0]["block"])) == (
        firewall["arn"],
        True,
    )
    assert state.one("aws_wafv2_ip_set")["addresses"] == ["203.0.113.0/24"]
    alarms = [alarm["alarm_name"] for alarm in state.all("aws_cloudwatch_metric_alarm")]
    assert "hintgate-cloudfront-errors" in alarms


def test_nothing_restarts_a_process_for_not_being_ready(manifests, states):
    """Or every process would be replaced while the database fails over."""
    state = states["medium"]
    checks = [state.one("aws_lb_target_group")["health_check"]]
    for definition in state.all("aws_ecs_task_definition"):
        checks += [task["healthCheck"] for task in json.loads(definition["container_definitions"])]
    for deployment in (manifest for manifest in manifests if manifest["kind"] == "Deployment"):
        (pod,) = deployment["spec"]["template"]["spec"]["containers"]
        checks += [pod["livenessProbe"], pod["startupProbe"]]
    assert [re.findall(r"/\w+z\b", str(check)) for check in checks] == [["/healthz"]] * 10


def test_an_image_that_is_there_already_is_not_pushed_again(tmp_path):
    stated = {"PATH": recorders(tmp_path, has_image=True), "IMAGE": "registry.example/built:abc"}
    subprocess.run([DEPLOY / "push-image"], env=stated, check=True)
    asked = "aws ecr describe-images --repository-name built --image-ids imageTag=abc\n"
    assert (tmp_path / "calls").read_text() == asked


def test_the_chart_lints_and_refuses_what_cannot_work(chart):
    run("helm", "lint", "--strict", *chart)
    assert "Use those names" in run("helm", "template", "other", *chart, status=1)
    assert "helm_values" in run("helm", "template", "hintgate", *chart, "--set", "image=", status=1)


def test_kubernetes_accepts_the_manifests_and_finds_our_pods_restricted(manifests, tmp_path):
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    with api_server(tmp_path) as client:
        namespace = {"metadata": {"name": "hintgate", "labels": labels}}
        client.post("/api/v1/namespaces", json=namespace).raise_for_status()
        replies = [(manifest["kind"], dry_run(client, manifest)) for manifest in manifests]
    assert {kind for kind, reply in replies if reply is None} == EKS_ONLY
    assert not [reply.text for _, reply in replies if reply and reply.status_code != 201]
    assert [kind for kind, reply in replies if reply and "warning" in reply.headers] == [
        "DaemonSet"
    ]


def test_the_chart_fits_the_cluster_and_survives_spot(manifests, states):
    def of(kind):
        return {
            manifest["metadata"]["name"]: manifest
            for manifest in manifests
            if manifest["kind"] == kind
        }

    identities = states["large"].all("aws_eks_pod_identity_association")
    assert {identity["service_account"] for identity in identities} == of("ServiceAccount").keys()
    (pool,) = of("NodePool").values()
    required = {
        requirement["key"]: requirement["values"]
        for requirement in pool["spec"]["template"]["spec"]["requirements"]
    }
    assert "spot" in required["karpenter.sh/capacity-type"]
    assert of("Deployment")["hintgate-api"]["spec"]["minReadySeconds"] >= 30
    for name, deployment in of("Deployment").items():
        pod = deployment["spec"]["template"]["spec"]
        assert pod["nodeSelector"] == {"karpenter.sh/nodepool": pool["metadata"]["name"]}
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= pod["containers"][0].keys()
        assert of("HorizontalPodAutoscaler")[name]["spec"]["minReplicas"] > 1
        assert of("PodDisruptionBudget")[name]["spec"]["selector"] == deployment["spec"]["selector"]
