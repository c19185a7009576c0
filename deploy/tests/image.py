"""Carries out the Dockerfile without Docker, in a folder that stands for /opt.

The tools' Python stands in for the base image's. Users, owners and mounts are not tried.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template

from deploy.tests.tools import DEPLOY, ROOT, TOOLS

_OURS = ("HINTGATE_", "VIRTUAL_ENV", "PYTHON")
# Root may write anywhere, unless it gives up that capability.
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()


class Image:
    def __init__(self, folder):
        self.opt, self._earlier = folder / "opt", folder / "earlier stage"
        self.stated = {}
        text = re.sub(r"(?m)^#.*|\\\n", "", (DEPLOY / "Dockerfile").read_text())
        for line in filter(None, self.moved(text).splitlines()):
            instruction, _, rest = line.partition(" ")
            self._carry_out(instruction, re.sub(r"^(--\S+ )*", "", rest), "--from=" in rest)
        shutil.rmtree(self._earlier)
        self._allow_writing(False)

    def moved(self, text):
        return text.replace("/opt/", f"{self.opt}/")

    def json(self, instruction):
        return json.loads(self.stated[instruction].removeprefix("CMD "))

    def remove(self):
        self._allow_writing(True)
        shutil.rmtree(self.opt)

    def _allow_writing(self, allowed):
        subprocess.run(["chmod", "-R", "u+w" if allowed else "a-w", self.opt], check=True)

    def _carry_out(self, instruction, rest, from_earlier):
        match instruction:
            case "FROM":
                wanted = re.match(r"python:([\d.]+)-slim", rest)[1]
                assert (TOOLS / f"bin/python{wanted}").exists(), "tools.yml has another Python"
                if self.opt.exists():
                    self.opt.rename(self._earlier)
                self.opt.mkdir()
                self.variables, self.workdir = {"PATH": f"{TOOLS}/bin:/usr/bin:/bin"}, self.opt
            case "ENV" | "ARG":
                pairs = (word.split("=", 1) for word in shlex.split(rest))
                self.variables |= {
                    name: Template(value).substitute(self.variables) for name, value in pairs
                }
            case "WORKDIR":
                self.workdir = Path(rest)
                self.workdir.mkdir(parents=True, exist_ok=True)
            case "COPY" if from_earlier:
                source, target = map(Path, rest.split())
                target.parent.mkdir(exist_ok=True)
                (self._earlier / source.relative_to(self.opt)).rename(target)
            case "COPY":
                *sources, target = rest.split()
                assert {f"!{path}" for path in sources} <= {
                    *(ROOT / ".dockerignore").read_text().split()
                }
                self._shell(
                    shlex.join(["cp", "-r", *(str(ROOT / path) for path in sources), target])
                )
            case "RUN" if rest.startswith("chown "):  # which would change this machine
                self.stated["chown"] = rest
            case "RUN":
                self._shell(rest)
            case _:
                self.stated[instruction] = rest

    def _shell(self, command):
        """With the machine's own way to its package index and the model hub."""
        machine = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
        subprocess.run(
            command, shell=True, check=True, cwd=self.workdir, env=machine | self.variables
        )
