"""Runs the programs that `deploy/check` has installed."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOOLS = ROOT / ".tools/deploy"
TIERS = ("small", "medium", "large")
REGION = "ap-northeast-1"

_FOR_THE_IMAGE = ["src", "pyproject.toml", "README.md", "LICENSE", "NOTICE"]
_FOR_THE_IMAGE += ["deploy/Dockerfile", "deploy/push-image"]


def run(tool, *arguments, cwd=None, given=None, status=0, **variables):
    done = subprocess.run(
        [TOOLS / "bin" / tool, *map(str, arguments)],
        cwd=cwd,
        input=given,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, f"{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout if status == 0 else done.stderr


@contextmanager
def running(command, log, **options):
    """On leaving, it is killed with all that it has started."""
    with log.open("ab") as out:
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=out, **options)
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for one in (process, *process.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        one.kill()
            process.wait()


def recorders(folder, has_image=False):
    """Returns a PATH whose `aws` and `docker` only add their arguments to the folder's `calls`."""
    (programs := folder / "bin").mkdir()
    absent = "" if has_image else 'case "$*" in *describe-images*) exit 254;; esac\n'
    for name in ("aws", "docker"):
        (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {folder}/calls\n{absent}')
        (programs / name).chmod(0o755)
    return f"{programs}:{os.environ['PATH']}"


class Terraform:
    """Works on a copy, so that no lock file or state is left in the repository."""

    def __init__(self, folder, tier):
        shutil.copytree(DEPLOY / "terraform", folder / "deploy/terraform", symlinks=True)
        for name in _FOR_THE_IMAGE:
            (folder / name).symlink_to(ROOT / name)
        self.folder = folder / "deploy/terraform" / tier
        config = folder / "terraformrc"
        mirror = f'filesystem_mirror {{ path = "{TOOLS / "plugins"}" }}'
        config.write_text(f"provider_installation {{\n{mirror}\n}}\n")
        self.variables = {"TF_CLI_CONFIG_FILE": str(config), "TF_INPUT": "0"}

    def __call__(self, command, *arguments):
        arguments = (command, "-no-color", *arguments)
        return run("terraform", *arguments, cwd=self.folder, **self.variables)


class State:
    def __init__(self, stated):
        self.outputs = {name: output["value"] for name, output in stated["outputs"].items()}
        self.resources = list(_resources(stated["root_module"]))

    def all(self, kind):
        return [resource["values"] for resource in self.resources if resource["type"] == kind]

    def one(self, kind):
        (found,) = self.all(kind)
        return found

    def statements(self):
        """By role."""
        policies = self.all("aws_iam_role_policy")
        return {policy["name"]: json.loads(policy["policy"])["Statement"] for policy in policies}


def _resources(module):
    yield from module.get("resources", [])
    for child in module.get("child_modules", []):
        yield from _resources(child)
