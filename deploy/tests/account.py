"""An AWS account on loopback: moto, and a stand-in for Bedrock, behind a recorder of every call."""

import json
import re
import sys
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

import boto3
import httpx

from deploy.tests.tools import REGION, State, Terraform, recorders, running
from tests.hosted import Provider
from tests.loopback import Answer, serving
from tests.processes import eventually
from tests.servers import free_port

ACCOUNT = "123456789012"

# moto has no TLS here, and neither saved queries nor budgets as the provider makes them.
# Given the queue's mapping, it would try to start the worker itself, in Docker.
_OVERRIDES = {
    "moto_override.tf": """
        terraform {
          backend "local" {}
        }
        provider "aws" {
          skip_metadata_api_check = true
          s3_use_path_style       = true
        }
        resource "aws_lambda_event_source_mapping" "work" { count = 0 }""",
    "../modules/foundation/moto_override.tf": """
        resource "aws_s3_bucket_policy" "this" { count = 0 }""",
    "../modules/monitoring/moto_override.tf": """
        resource "aws_budgets_budget" "monthly" { count = 0 }
        resource "aws_cloudwatch_query_definition" "saved" { for_each = {} }""",
}


@dataclass(frozen=True)
class Call:
    role: str
    action: str
    resource: str
    profile: str | None = None

    def allowed_by(self, statements):
        """A condition that is not understood allows nothing."""
        known = (None, {"StringEquals": {"bedrock:InferenceProfileArn": self.profile}})
        return any(
            statement["Effect"] == "Allow"
            and self.action in statement["Action"]
            and any(fnmatchcase(self.resource, pattern) for pattern in statement["Resource"])
            and statement.get("Condition") in known
            for statement in statements
        )


class Account:
    def __init__(self, url, http):
        self.url, self._http = url, http
        self.bedrock, self.calls = Provider(), set()

    def client(self, service):
        return closing(boto3.session.Session().client(service, REGION, endpoint_url=self.url))

    def apply(self, folder, **variables):
        terraform = Terraform(folder, "small")
        # The provider puts the account's id before some hosts. As a proxy, moto gets those too.
        terraform.variables |= {"AWS_ENDPOINT_URL": self.url, "HTTP_PROXY": self.url}
        terraform.variables["PATH"] = recorders(folder)
        for name, text in _OVERRIDES.items():
            (terraform.folder / name).write_text(text)
        (terraform.folder / "terraform.tfvars.json").write_text(json.dumps(variables))
        terraform("init")
        terraform("apply", "-auto-approve", "-parallelism=30")
        return State(json.loads(terraform("show", "-json"))["values"])

    def __call__(self, method, path, headers, body):
        """A function signs with its role's name as the key's id."""
        role, service = re.search(
            r"Credential=(.+?)/.+?/.+?/(.+?)/", headers["Authorization"]
        ).groups()
        self.calls |= {Call(role, *need) for need in _needs(service, method, path, headers, body)}
        if service == "bedrock":
            return self.bedrock(method, path, headers, body)
        reply = self._http.request(method, path, headers=dict(headers), content=body)
        kept = {
            name.title(): value
            for name, value in reply.headers.items()
            if name not in ("server", "date")
        }
        return Answer(reply.content, reply.status_code, kept)


def _needs(service, method, path, headers, body):
    """The actions and resources that IAM is asked about."""
    arn = f"arn:aws:{service}:{REGION}:{ACCOUNT}"
    if service == "s3":
        address = urlsplit(path)
        assert not address.query
        return [(f"s3:{method.title()}Object", f"arn:aws:s3:::{unquote(address.path[1:])}")]
    if service == "bedrock":
        name = unquote(re.fullmatch(r"/model/(.+)/converse", path)[1])
        profile, model = f"{arn}:inference-profile/{name}", name.removeprefix("jp.")
        routes = [
            f"arn:aws:bedrock:{region}::foundation-model/{model}"
            for region in (REGION, "ap-northeast-3")
        ]
        return [("bedrock:InvokeModel", resource, profile) for resource in (profile, *routes)]
    action, given = f"{service}:{headers['X-Amz-Target'].partition('.')[2]}", json.loads(body)
    if service == "dynamodb":
        return [
            (action, f"{arn}:table/{table}")
            for table in given.get("RequestItems") or [given["TableName"]]
        ]
    if service == "sqs":
        return [(action, f"{arn}:{given['QueueUrl'].rpartition('/')[2]}")]
    return [(action, given["SecretId"])]


@contextmanager
def open_account(folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as stack:
        command = (sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port)
        stack.enter_context(running(command, folder / "moto.log"))
        eventually(lambda: "Running on" in (folder / "moto.log").read_text())
        http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
        account = Account(url, http)
        account.recorder_url = stack.enter_context(serving(account))
        yield account
