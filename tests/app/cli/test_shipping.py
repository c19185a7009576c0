"""What a deployment reads from AWS when it starts: its secret settings, and a checkpoint."""

import json
from dataclasses import asdict

import pytest

from hintgate.app.bootstrap.checkpoints import base_checkpoint, publish
from hintgate.app.config.settings import Settings, load_settings, secret_value
from hintgate.errors import DamagedCheckpoint, InvalidInput, Unavailable
from hintgate.reward import checkpoint
from tests.processes import cli


@pytest.fixture
def secret(aws, monkeypatch):
    def store(text):
        made = aws("secretsmanager").create_secret(Name="hintgate", SecretString=text)
        monkeypatch.setenv("HINTGATE_SECRET_ID", made["ARN"])

    return store


def test_a_secret_gives_settings_and_the_environment_wins(secret, monkeypatch):
    given = {"HINTGATE_ADMIN_KEY": "k" * 32, "HINTGATE_DATABASE_URL": "postgresql://a:secret@b/c"}
    secret(json.dumps(given | {"HINTGATE_QUEUE_LIMIT": "7"}))
    monkeypatch.setenv("HINTGATE_QUEUE_LIMIT", "9")
    monkeypatch.setenv("HINTGATE_SQS_URL", "http://127.0.0.1:9/work")  # needs the secret's database
    settings = load_settings()
    assert (secret_value(settings.admin_key), settings.queue_limit) == ("k" * 32, 9)
    assert settings.secrets() == {"k" * 32, "secret"}


@pytest.mark.parametrize("text", ["hunter2", '["hunter2"]', '{"HINTGATE_ADMIN_KEY": "hunter2"}'])
def test_a_bad_secret_is_refused_and_not_quoted(secret, text):
    secret(text)
    with pytest.raises(InvalidInput, match="HINTGATE_ADMIN_KEY") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_a_missing_secret_is_named(aws, monkeypatch):
    monkeypatch.setenv("HINTGATE_SECRET_ID", "absent")
    monkeypatch.setenv("HINTGATE_AWS_REGION", "ap-northeast-1")
    with pytest.raises(Unavailable, match=r"absent cannot be read \(ResourceNotFoundException"):
        load_settings()


@pytest.fixture
def published(aws):
    """Not the shipped one, so that falling back to that would show."""
    region = {"LocationConstraint": "ap-northeast-1"}
    aws("s3").create_bucket(Bucket="ours", CreateBucketConfiguration=region)
    shipped = checkpoint.load(checkpoint.SHIPPED)
    manifest = shipped.manifest
    other = checkpoint.pack(shipped.heads, manifest.thresholds, manifest.provenance, seen=[1])
    return publish(Settings(), other, "s3://ours/checkpoints/")


def loaded(s3_uri, sha256, **_):
    return base_checkpoint(Settings(checkpoint_s3_uri=s3_uri, checkpoint_sha256=sha256))


def test_a_published_checkpoint_is_loaded_by_version_and_checksum(published):
    found = loaded(**asdict(published))
    assert (found.version, found.seen) == (published.version, {1})
    assert published.s3_uri == f"s3://ours/checkpoints/{published.version}"


@pytest.mark.parametrize("file", ["manifest.json", "trees.npz"])
def test_a_changed_or_missing_file_is_refused(published, aws, file):
    place = {"Bucket": "ours", "Key": f"checkpoints/{published.version}/{file}"}
    aws("s3").put_object(**place, Body=(checkpoint.SHIPPED / file).read_bytes())
    with pytest.raises(DamagedCheckpoint, match="checksum"):
        loaded(**asdict(published))
    aws("s3").delete_object(**place)
    with pytest.raises(DamagedCheckpoint, match="not there"):
        loaded(**asdict(published))


def test_a_checkpoint_is_never_loaded_without_its_checksum():
    with pytest.raises(InvalidInput, match="needs HINTGATE_CHECKPOINT_SHA256"):
        Settings(checkpoint_s3_uri="s3://ours/checkpoints/0123456789ab")


def test_publishing_names_what_is_missing():
    assert "s3://BUCKET/PREFIX" in cli("checkpoints", "publish", "ours", status=1).stderr
    assert "hintgate train" in cli("checkpoints", "publish", "s3://ours", status=1).stderr
