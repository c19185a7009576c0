"""Hints in DynamoDB, files in S3, and worker wake-ups in SQS."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from hintgate.errors import Unavailable
from hintgate.infra.aws.session import Aws, bucket_and_folder

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_POLL_SECONDS = 2  # a poll cannot be cancelled, so a worker that stops waits this long
_RETRY_SECONDS = 5


@contextmanager
def _translate_errors(service: str, setting: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        log.warning("%s failed: %s", service, error)
        code = error.response["Error"]["Code"] if isinstance(error, ClientError) else None
        remedy = f"Check {setting}, the region and the service's permissions."
        raise Unavailable(f"{service} failed ({code or type(error).__name__}).", remedy) from error


class DynamoHints:
    """Hints in a table whose key is `query_hash` and whose TTL attribute is `expire_at`."""

    def __init__(self, aws: Aws, table: str) -> None:
        self._aws = aws
        self._table = table

    async def get(self, key: str) -> str | None:
        with suppress(Unavailable):
            item = (await self._call("get_item", Key={"query_hash": {"S": key}})).get("Item")
            if item and float(item["expire_at"]["N"]) > time.time():  # its TTL deletes days late
                return str(item["hint"]["S"])
        return None

    async def put(self, key: str, value: str, seconds: float) -> None:
        expiry = {"N": str(math.ceil(time.time() + seconds))}
        with suppress(Unavailable):
            item = {"query_hash": {"S": key}, "hint": {"S": value}, "expire_at": expiry}
            await self._call("put_item", Item=item)

    async def clear(self) -> None:
        cursor: dict[str, Any] | None = {}
        while cursor is not None:
            page = await self._call(
                "scan", ProjectionExpression="query_hash", ConsistentRead=True, Limit=25, **cursor
            )
            pending = [{"DeleteRequest": {"Key": key}} for key in page["Items"]]
            while pending:
                reply = await self._call("batch_write_item", RequestItems={self._table: pending})
                if pending := reply["UnprocessedItems"].get(self._table, []):
                    await asyncio.sleep(0.2)
            last_key = page.get("LastEvaluatedKey")
            cursor = {"ExclusiveStartKey": last_key} if last_key else None

    async def check(self) -> None:
        await self._call("get_item", Key={"query_hash": {"S": "check"}})

    async def _call(self, operation: str, **params: Any) -> Any:
        request = params if "RequestItems" in params else {"TableName": self._table, **params}
        with _translate_errors("DynamoDB", "HINTGATE_HINT_TABLE"):
            return await asyncio.to_thread(
                lambda: getattr(self._aws.client("dynamodb"), operation)(**request)
            )


class S3Files:
    def __init__(self, aws: Aws, address: str, setting: str = "HINTGATE_DOCUMENTS_S3_URI") -> None:
        """`setting` is what an error tells the operator to check."""
        self._aws = aws
        self._setting = setting
        self._bucket, self._prefix = bucket_and_folder(address)

    def put(self, key: str, content: bytes) -> None:
        with self._client() as s3:
            s3.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=content)

    def get(self, key: str) -> bytes | None:
        with self._client() as s3, suppress(s3.exceptions.NoSuchKey):
            return bytes(s3.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read())
        return None

    def delete(self, key: str) -> None:
        with self._client() as s3:
            s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        with _translate_errors("S3", self._setting):
            yield self._aws.client("s3", _ATTEMPTS)


class SqsRelay:
    """Wakes workers. A message only says that there is work; the leases decide who does it."""

    def __init__(self, aws: Aws, url: str) -> None:
        self._aws = aws
        self._url = url
        self.listening = False

    async def publish(self, topic: str) -> None:
        with suppress(Unavailable):  # a worker's next poll finds the work
            await self._call("send_message", MessageBody=topic)

    async def listen(self, on_message: Callable[[str], None]) -> None:
        while True:
            try:
                reply = await self._call(
                    "receive_message", MaxNumberOfMessages=10, WaitTimeSeconds=_POLL_SECONDS
                )
                self.listening = True
                for message in reply.get("Messages", []):
                    on_message(message["Body"])
                    await self._call("delete_message", ReceiptHandle=message["ReceiptHandle"])
            except Unavailable:
                self.listening = False
                await asyncio.sleep(_RETRY_SECONDS)

    async def check(self) -> None:
        await self._call("get_queue_attributes", AttributeNames=["QueueArn"])

    async def _call(self, operation: str, **params: Any) -> Any:
        request = {"QueueUrl": self._url, **params}
        with _translate_errors("SQS", "HINTGATE_SQS_URL"):
            return await asyncio.to_thread(
                lambda: getattr(self._aws.client("sqs", _ATTEMPTS), operation)(**request)
            )
