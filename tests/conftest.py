import gc
import os
import subprocess
import threading
from contextlib import closing
from functools import cache
from types import SimpleNamespace

import psycopg
import pytest
from hypothesis import settings as hypothesis_settings

from hintgate.app.bootstrap.engine import open_engine
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.corpus.decoding import ENCODINGS
from hintgate.corpus.parsing import Parser
from hintgate.corpus.search import Corpus
from hintgate.errors import ModelUnavailable
from hintgate.infra.qdrant import edge
from hintgate.infra.qdrant.edge import EdgeIndex
from tests import servers
from tests.hosted import HAIKU, SONNET, Provider
from tests.loopback import serving
from tests.qdrant import Qdrant
from tests.standins import ScriptedGenerator, ScriptedScorer, WordEmbedder, engine_of

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

gc.set_threshold(50_000)  # with Python's 700, collecting takes a sixth of the tests' time

_PARSING = threading.Lock()

# Should any library look for cloud credentials, it finds these and stays on this machine.
NO_CLOUD = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "CHECKPOINT_DISABLE": "1",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the developer's settings or data. The model cache is shared."""
    theirs = ("HINTGATE_", "AWS_", "ANTHROPIC_", "OTEL_")
    for name in [name for name in os.environ if name.startswith(theirs)]:
        if name != "HINTGATE_CACHE":
            monkeypatch.delenv(name)
    ours = {"HINTGATE_HOME": str(tmp_path / "home"), "HINTGATE_AUDIT_RATE": "0"}  # no chance
    for name, value in {**NO_CLOUD, **ours}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(scope="session")
def parser():
    with closing(Parser(Settings.model_fields["parse_seconds"].default)) as parser:
        yield parser


@pytest.fixture(autouse=True)
def one_parser_process(parser, monkeypatch):
    """Starting one for each test's service would be a third of the test's time."""

    def parse(item):
        with _PARSING:
            return parser.parse(item)

    def shared(*settings):
        usual = settings == (Settings.model_fields["parse_seconds"].default, ENCODINGS)
        return SimpleNamespace(parse=parse, close=lambda: None) if usual else Parser(*settings)

    monkeypatch.setattr("hintgate.app.bootstrap.services.Parser", shared)


@pytest.fixture(scope="session")
def new_shard(tmp_path_factory):
    """Copying an empty one is several times quicker than building it."""
    create = edge._create

    @cache
    def empty(*kind):
        create(path := tmp_path_factory.mktemp("shard") / "empty", *kind)
        return path

    def copy(path, *kind):
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cp", "-R", empty(*kind), path], check=True)  # which keeps the holes

    return copy


@pytest.fixture
def corpus(home, new_shard, monkeypatch):
    monkeypatch.setattr(edge, "_create", new_shard)
    with closing(EdgeIndex(home / "index")) as index:
        yield Corpus(index, WordEmbedder(), WordEmbedder("other words"))


@pytest.fixture
def generator():
    return ScriptedGenerator()


@pytest.fixture
def scorer():
    return ScriptedScorer()


@pytest.fixture
def engine(corpus, generator, scorer):
    return engine_of(corpus, generator, scorer)


@pytest.fixture
async def real_models(home):
    async with open_engine(Settings(), home / "index", print) as engine:
        try:
            engine.load_models()
        except ModelUnavailable as error:
            pytest.skip(f"needs the model hub: {error.cause}")


@pytest.fixture
def provider(monkeypatch):
    """Bedrock on loopback, chosen as the policy. It speaks Anthropic's and OpenAI's APIs too."""
    with serving(provider := Provider()) as url:
        provider.url = url
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("HINTGATE_POLICY", "bedrock")
        monkeypatch.setenv("HINTGATE_OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("HINTGATE_ANTHROPIC_BASE_URL", url)
        monkeypatch.setattr("hintgate.graph.policies.chat.caller._FIRST_PAUSE", 0.002)
        monkeypatch.setattr("hintgate.graph.policies.chat.caller._THROTTLED_SECONDS", 0)
        yield provider


@pytest.fixture(params=["bedrock", "anthropic", "openai"])
def either(request, provider, monkeypatch):
    monkeypatch.setenv("HINTGATE_POLICY", request.param)
    monkeypatch.setenv("HINTGATE_HINT_MODEL", HAIKU)
    monkeypatch.setenv("HINTGATE_ANSWER_MODEL", SONNET)
    return provider


def started(kind, *arguments):
    try:
        with kind(*arguments) as server:
            yield server
    except servers.NotInstalled as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def postgresql():
    yield from started(servers.PostgreSQL)


@pytest.fixture(scope="session")
def pgvector(postgresql):
    """The same server, for a test that needs the extension."""
    if not postgresql.has_pgvector():
        pytest.skip("PostgreSQL has no pgvector; conda-forge has both")
    return postgresql


@pytest.fixture
def pgbouncer(postgresql):
    yield from started(servers.PgBouncer, postgresql)


@pytest.fixture
def redis_server():
    yield from started(servers.Redis)


@pytest.fixture
def qdrant(monkeypatch):
    with serving(qdrant := Qdrant()) as url:
        monkeypatch.setenv("HINTGATE_QDRANT_URL", url)
        yield qdrant


@pytest.fixture(scope="session")
def migrated(postgresql):
    Database(url := postgresql.new_database()).close()
    if postgresql.has_pgvector():
        with psycopg.connect(url) as connection:
            connection.execute("CREATE EXTENSION vector")
    return url.rpartition("/")[2]


@pytest.fixture
def in_postgresql(postgresql, migrated, monkeypatch, request):
    """Empty, but for the `services` and `replica` fixtures, which are spared the migrations."""
    spared = {"services", "replica"} & {*request.fixturenames}
    url = postgresql.new_database(migrated if spared else "template1")
    monkeypatch.setenv("HINTGATE_DATABASE_URL", url)
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request):
    if request.param == "postgresql":
        request.getfixturevalue("in_postgresql")
    return request.param


def pytest_collection_modifyitems(items):
    """Every test of `either_database` runs on both. Its further cases run on SQLite alone."""
    tried = set()

    def repeats(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if given.get("either_database") != "postgresql":
            return False
        seen = item.function in tried
        tried.add(item.function)
        return seen

    items[:] = [item for item in items if not repeats(item)]


@pytest.fixture
def aws(monkeypatch):
    """moto, in this process. Returns a function that makes a client."""
    import boto3
    from moto import mock_aws

    monkeypatch.delenv("AWS_ENDPOINT_URL")
    with mock_aws():
        yield lambda service: boto3.session.Session().client(service, "ap-northeast-1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report
