"""Bedrock's batch jobs, which read their requests from S3 and write their replies there."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from botocore.exceptions import ClientError

from hintgate.errors import ModelBusy, ModelUnavailable
from hintgate.graph.policies.chat.model import Effort, Reply, Request, Tokens
from hintgate.infra.aws.session import Aws, bucket_and_folder
from hintgate.infra.llm.bedrock_models import BedrockModel

_ATTEMPTS = 4
_ENDED = ("Completed", "PartiallyCompleted", "Failed", "Stopped", "Expired")
_REMEDY = (
    "Check HINTGATE_BATCH_S3_URI and HINTGATE_BATCH_ROLE_ARN, that the model takes batch jobs in "
    "this region, and the permissions listed in the docs."
)


class BedrockBatches:
    fewest = 100  # Bedrock's usual quota

    def __init__(self, model: str, aws: Aws, folder: str, role: str, effort: Effort | None) -> None:
        spec = BedrockModel.of(model)
        self._fields = spec.effort_fields(spec.options(effort).effort)
        self._model = model
        self._aws = aws
        self._bucket, self._prefix = bucket_and_folder(folder)
        self._role = role

    def check(self) -> None:
        with self._translate_errors():
            self._s3.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def submit(self, name: str, requests: Mapping[str, Request]) -> str:
        rows = (
            {"recordId": id_, "modelInput": _converse_input(request, self._fields)}
            for id_, request in requests.items()
        )
        folder = f"s3://{self._bucket}/{self._prefix}{name}"
        with self._translate_errors():
            self._s3.put_object(
                Bucket=self._bucket,
                Key=f"{self._prefix}{name}/requests.jsonl",
                Body="".join(f"{json.dumps(row)}\n" for row in rows).encode(),
            )
            job = self._aws.client("bedrock", _ATTEMPTS).create_model_invocation_job(
                jobName=f"hintgate-{name}",
                clientRequestToken=name,
                roleArn=self._role,
                modelId=self._model,
                modelInvocationType="Converse",
                inputDataConfig={"s3InputDataConfig": {"s3Uri": f"{folder}/requests.jsonl"}},
                outputDataConfig={"s3OutputDataConfig": {"s3Uri": f"{folder}/replies/"}},
            )
        return str(job["jobArn"])

    def outcome(self, name: str, job: str) -> tuple[str, dict[str, Reply]] | None:
        with self._translate_errors():
            client = self._aws.client("bedrock", _ATTEMPTS)
            state = client.get_model_invocation_job(jobIdentifier=job)
            if state["status"] not in _ENDED:
                return None
            keys = [key for key in self._keys(name) if key.endswith(".jsonl.out")]
            files = (self._s3.get_object(Bucket=self._bucket, Key=key) for key in keys)
            bodies = [file["Body"].read() for file in files]
        rows = (_parse_record(line) for body in bodies for line in body.splitlines())
        return f"{state['status']}. {state.get('message', '')}".strip(), dict(filter(None, rows))

    def discard(self, name: str) -> None:
        """Delete the job's files, since they hold passages of the documents."""
        with self._translate_errors():
            for key in self._keys(name):
                self._s3.delete_object(Bucket=self._bucket, Key=key)

    @property
    def _s3(self) -> Any:
        return self._aws.client("s3", _ATTEMPTS)

    def _keys(self, name: str) -> list[str]:
        listing = self._s3.list_objects_v2(Bucket=self._bucket, Prefix=f"{self._prefix}{name}/")
        return [item["Key"] for item in listing.get("Contents", [])]

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            with self._aws.translate_errors(self._model):
                yield
        except ModelUnavailable as error:
            if isinstance(error.__cause__, ClientError) and not isinstance(error, ModelBusy):
                # It quotes AWS, since only admins see it.
                raise ModelUnavailable(f"{error.__cause__}.", _REMEDY) from None
            raise


def _converse_input(request: Request, fields: Mapping[str, Any]) -> dict[str, Any]:
    (question,) = request.turns
    return {
        "system": [{"text": request.prompt.text}],
        "messages": [{"role": "user", "content": [{"text": question}]}],
        "inferenceConfig": {"maxTokens": request.cap},
        **({"additionalModelRequestFields": fields} if fields else {}),
    }


def _parse_record(line: bytes) -> tuple[str, Reply] | None:
    """A record's id and reply, or None if it failed."""
    try:
        row = json.loads(line)
        output, usage = row["modelOutput"], row["modelOutput"]["usage"]
        text = "".join(part.get("text", "") for part in output["output"]["message"]["content"])
        tokens = Tokens(usage["inputTokens"], usage["outputTokens"])
        ended = output["stopReason"] == "end_turn"
        return row["recordId"], Reply(text, "complete" if ended else "malformed", tokens)
    except (KeyError, TypeError, AttributeError, ValueError):
        return None
