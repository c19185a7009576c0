import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests import servers
from tests.processes import Forked, environment


class Hintgate(servers.Server):
    """The real command on stand-in models, in the working folder, logging to a file there."""

    def __init__(self, name, verb, **settings):
        self.name, self.verb = name, verb
        ours = {"home": Path(name).absolute(), "reuse_days": 0, "audit_rate": 0} | settings
        self.variables = {
            f"HINTGATE_{setting.upper()}": str(value) for setting, value in ours.items()
        }
        self.http = httpx.Client(trust_env=False, verify=False, timeout=120)

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def spawn(self, *command):
        self.http.base_url = self.url()
        return Forked(command, environment(**self.variables), [f"{self.name}.log"] * 2)

    def command(self):
        return self.verb, "--port", str(self.port)

    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def answers(self):
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").is_success

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
