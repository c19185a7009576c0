"""The checkpoint that the settings name: shipped, in a folder, or published in S3.

A published one is a folder named for its version. The checksum is the manifest's, which holds that
of the trees.
"""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from hintgate.app.config.settings import Settings
from hintgate.app.db.backends import Files
from hintgate.errors import DamagedCheckpoint
from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import MANIFEST, TREES, Checkpoint

_SECONDS = 30


@dataclass(frozen=True)
class Published:
    version: str
    s3_uri: str
    sha256: str


def base_checkpoint(settings: Settings) -> Checkpoint:
    if (address := settings.checkpoint_s3_uri) is None:
        return checkpoint.load(settings.checkpoint or checkpoint.SHIPPED)
    with _folder(settings, address, "HINTGATE_CHECKPOINT_S3_URI") as files:
        manifest, trees = files.get(MANIFEST), files.get(TREES)
    try:
        if manifest is None or trees is None:
            raise ValueError("it is not there")
        if hashlib.sha256(manifest).hexdigest() != settings.checkpoint_sha256:
            raise ValueError("its checksum is not HINTGATE_CHECKPOINT_SHA256")
        return checkpoint.unpack(manifest, trees)
    except ValueError as error:
        raise DamagedCheckpoint(
            f"The checkpoint at {address} cannot be used: {error}.",
            "Run `hintgate checkpoints publish` again, and set both values as it prints them.",
        ) from None


def publish(settings: Settings, trained: Checkpoint, prefix: str) -> Published:
    address = f"{prefix.rstrip('/')}/{trained.version}"
    manifest = trained.manifest.text.encode()
    with _folder(settings, address, prefix) as files:
        files.put(TREES, trained.arrays)
        files.put(MANIFEST, manifest)
    return Published(trained.version, address, hashlib.sha256(manifest).hexdigest())


@contextmanager
def _folder(settings: Settings, address: str, setting: str) -> Iterator[Files]:
    from hintgate.infra.aws.backends import S3Files
    from hintgate.infra.aws.session import Aws

    with closing(Aws(settings.aws_region, _SECONDS, connections=1)) as aws:
        yield S3Files(aws, address, setting)
