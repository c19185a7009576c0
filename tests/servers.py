"""Real PostgreSQL, PgBouncer and Redis on 127.0.0.1, which a test may stop and start again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import psycopg
import redis

from tests.processes import eventually


class NotInstalled(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return found
    raise NotInstalled(f"{name} is not installed")


@cache
def postgresql_folder():
    """The folder of PostgreSQL's programs. One that has pgvector is preferred."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = [Path(folder, "postgres") for folder in (*os.get_exec_path(), *debians)]
    folders = [path.resolve().parent for path in programs if path.is_file()]
    if not folders:
        raise NotInstalled("PostgreSQL is not installed")
    return max(folders, key=_has_pgvector)


def _has_pgvector(folder):
    share = folder.parent / "share"
    places = (share, share / "postgresql", Path("/usr/share/postgresql", folder.parent.name))
    return any((place / "extension/vector.control").exists() for place in places)


class Server:
    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="hintgate-test-")
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def spawn(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, user=self.user, **quiet)

    def start(self):
        self.process = self.spawn(*self.command())
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class PostgreSQL(Server):
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    stop_signal = signal.SIGQUIT  # with no checkpoint: the next start recovers as from a crash

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ("-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        assert self.spawn(postgresql_folder() / "initdb", *options, ".").wait() == 0

    def command(self):
        # Not UTC, so that a time which loses its zone shows.
        options = ("-c", "timezone=Asia/Tokyo", "-c", "fsync=off", "-k", "", "-h", "127.0.0.1")
        return postgresql_folder() / "postgres", "-D", ".", "-p", self.port, *options

    def url(self, database="postgres"):
        return f"postgresql://test:not-for-logs@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def new_database(self, template="template1"):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            name = f"test_{uuid.uuid4().hex}"
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def has_pgvector(self):
        with psycopg.connect(self.url()) as connection:
            query = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
            return bool(connection.execute(query).fetchone())

    def new_plain_database(self):
        """A database whose user is no superuser, and so may not create the extension."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN")
            connection.execute(f"CREATE DATABASE {name} OWNER {name}")
        return self.url(name).replace("//test:", f"//{name}:")


class PgBouncer(Server):
    """A transaction pooler before a PostgreSQL server, with `size` connections to each database."""

    user = PostgreSQL.user

    def __init__(self, postgresql, size=3):
        self.postgresql, self.size = postgresql, size

    def prepare(self):
        Path(self.folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.postgresql.port} user=test\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\nmax_client_conn = 500\npool_mode = transaction\n"
            f"default_pool_size = {self.size}\nserver_round_robin = 1\n"
        )
        if self.user:
            shutil.chown(self.folder, self.user)

    def command(self):
        return program("pgbouncer"), "pgbouncer.ini"

    url = PostgreSQL.url
    answers = PostgreSQL.answers


class Redis(Server):
    def command(self):
        return program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""

    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url()) as client:
            return client.ping()
