"""A function that Terraform made, under the Lambda emulator."""

import socket
import time
from contextlib import contextmanager, suppress

import httpx

from deploy.tests.image import UNPRIVILEGED
from deploy.tests.tools import REGION, TOOLS, running
from tests.conftest import NO_CLOUD
from tests.processes import eventually
from tests.servers import free_port


class Function:
    def __init__(self, name, account, image, log):
        with account.client("lambda") as client:
            stated = client.get_function_configuration(FunctionName=name)
        config = stated["ImageConfigResponse"]["ImageConfig"]
        self._command = [
            image.moved(argument) for argument in (*config["EntryPoint"], *config["Command"])
        ]
        self._workdir, self._log = image.workdir, log
        self._variables = {
            **image.variables,
            **stated["Environment"]["Variables"],
            **NO_CLOUD,
            # What Lambda itself sets, and the way to the account on loopback.
            "AWS_LAMBDA_FUNCTION_TIMEOUT": str(stated["Timeout"]),
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": stated["Role"].rpartition("/")[2],
            "AWS_ENDPOINT_URL": account.recorder_url,
            "HOME": image.variables["HINTGATE_HOME"],
        }
        self.cold_seconds = []

    @contextmanager
    def cold(self):
        """Returns a function that invokes a new process. The first call starts it."""
        port, timed = free_port(), []
        addresses = {
            "--runtime-interface-emulator-address": port,
            "--runtime-api-address": free_port(),
        }
        options = [
            argument for name, at in addresses.items() for argument in (name, f"127.0.0.1:{at}")
        ]
        command = (*UNPRIVILEGED, TOOLS / "bin/aws-lambda-rie", *options, *self._command)

        def invoke(event):
            started = time.monotonic()
            url = f"http://127.0.0.1:{port}/2015-03-31/functions/function/invocations"
            reply = httpx.post(url, json=event, timeout=300, trust_env=False)
            timed.append(time.monotonic() - started)
            return reply.json()

        with running(command, self._log, env=self._variables, cwd=self._workdir):
            eventually(lambda: _listens(port))
            yield invoke
        self.cold_seconds += timed[:1]


def _listens(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
