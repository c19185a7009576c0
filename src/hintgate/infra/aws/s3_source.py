"""The files under an s3:// prefix."""

from collections.abc import Iterator

from botocore.exceptions import BotoCoreError, ClientError

from hintgate.corpus import limits
from hintgate.corpus.decoding import within_limit
from hintgate.corpus.sources.local import MANIFESTS, Listing, Source, is_hidden
from hintgate.errors import Unavailable
from hintgate.infra.aws.session import Aws, bucket_and_folder

_TIMEOUT_SECONDS = 60
_REMEDY = "Check the address, the AWS credentials and region, and s3:ListBucket and s3:GetObject."


class S3Source:
    def __init__(self, address: str, region: str | None = None) -> None:
        self._bucket, self._prefix = bucket_and_folder(address)
        self._region = region
        self._aws = Aws(region, _TIMEOUT_SECONDS, connections=10)
        self.address = f"s3://{self._bucket}/{self._prefix}"
        self._objects: dict[str, tuple[str, int]] = {}

    def list(self) -> Listing:
        try:
            self._client = self._aws.client("s3", attempts=3)
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix):
                for item in page.get("Contents", []):
                    name = item["Key"].removeprefix(self._prefix)
                    if name and not name.endswith("/") and not is_hidden(name):
                        self._objects[name] = item["ETag"], item["Size"]
        except (BotoCoreError, ClientError) as error:
            raise Unavailable(f"{self.address} cannot be listed: {error}.", _REMEDY) from None
        return Listing(sorted(self._objects))

    def manifests_above(self) -> Iterator[tuple[Source, str, str]]:
        parts = [f"{part}/" for part in self._prefix.split("/")[:-1]]
        for depth in range(len(parts)):
            top = S3Source(f"s3://{self._bucket}/{''.join(parts[:depth])}", self._region)
            top._client = self._client
            yield from ((top, name, "".join(parts[depth:])) for name in MANIFESTS if top._has(name))

    def _has(self, name: str) -> bool:
        """Whether the object exists. A 403 means no: the credentials may cover only one prefix."""
        try:
            head = self._client.head_object(Bucket=self._bucket, Key=self._prefix + name)
        except (BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] in ("403", "404"):
                return False
            raise Unavailable(f"{self.address}{name} cannot be read: {error}.", _REMEDY) from None
        self._objects[name] = head["ETag"], head["ContentLength"]
        return True

    def stamp(self, name: str) -> str:
        return repr(self._objects[name])

    def read(self, name: str) -> bytes:
        limits.require_file_size(self._objects[name][1], name)
        try:
            body = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"]
            with body:
                return within_limit(body.read(limits.MAX_FILE_BYTES + 1), name)
        except (BotoCoreError, ClientError) as error:
            raise Unavailable(f"{self.address}{name} cannot be read: {error}.", _REMEDY) from None
