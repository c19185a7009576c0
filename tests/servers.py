"""Real PostgreSQL and Redis on 127.0.0.1, which a test may stop and start again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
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
    found = shutil.which(name) or max(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None
    )
    if found is None:
        raise NotInstalled(f"{name} is not installed")
    return str(found)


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
        assert self.spawn(program("initdb"), *options, ".").wait() == 0

    def command(self):
        # Not UTC, so that a time which loses its zone shows.
        options = ("-c", "timezone=Asia/Tokyo", "-c", "fsync=off", "-k", "", "-h", "127.0.0.1")
        return program("postgres"), "-D", ".", "-p", self.port, *options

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


class Redis(Server):
    def command(self):
        return program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""

    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url()) as client:
            return client.ping()
