"""Fetches a model from the Hugging Face hub once, and keeps its converted form."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from hintgate.errors import ModelUnavailable

HEAD_FILE = "head.npz"
UNSAVED, DAMAGED = 3, 4
"""The conversion's exit status when the fault is the disk's, or the download's."""

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_LAYOUT = "ct2-int8-1"  # changes whenever conversion does


@dataclass(frozen=True)
class ModelSource:
    repository: str
    revision: str  # pinned: the PRM was trained on this model's scores


class ModelStore:
    def __init__(self, folder: Path, announce: Callable[[str], None]) -> None:
        self._folder = folder / _LAYOUT
        self._announce = announce

    def folder_of(self, source: ModelSource) -> Path:
        return self._folder / f"{source.repository.replace('/', '--')}-{source.revision[:8]}"

    def path(self, source: ModelSource) -> Path:
        """The converted model's folder. The hub is contacted only if it is not there yet."""
        target = self.folder_of(source)
        if target.exists():
            return target
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{target}.lock"):
                if not target.exists():
                    self._install(source, target)
        except OSError as error:
            raise ModelUnavailable(
                f"The model {source.repository} could not be saved in {self._folder}: {error}.",
                "Free some space, or set HINTGATE_CACHE to a folder that you may write to.",
            ) from error
        return target

    def _install(self, source: ModelSource, target: Path) -> None:
        self._announce(f"Fetching {source.repository}")
        config, tokenizer, weights = (_download(source, name) for name in _FILES)
        for leftover in self._folder.glob(f"{target.name}.partial*"):
            shutil.rmtree(leftover)
        building = Path(tempfile.mkdtemp(dir=self._folder, prefix=f"{target.name}.partial"))
        self._announce(f"Converting {source.repository} to int8")
        try:
            _convert(weights, config, building)
        except ValueError as error:
            raise ModelUnavailable(
                f"The download of {source.repository} is damaged ({error}).",
                f"Delete {weights.parents[2]} and run the command again.",
            ) from error
        shutil.copyfile(tokenizer, building / "tokenizer.json")
        building.chmod(0o755)
        building.rename(target)  # last, so that an interrupted install is never taken for a model


def _convert(weights: Path, config: Path, target: Path) -> None:
    """Convert in a subprocess, or this process would keep the gigabytes that it takes."""
    command = [sys.executable, "-P", "-m", "hintgate.infra.models.conversion"]
    command += map(str, (weights, config, target))
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    message = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if process.returncode in (UNSAVED, DAMAGED):
        raise (OSError if process.returncode == UNSAVED else ValueError)(message)
    if process.returncode:
        raise ModelUnavailable(
            f"The conversion of a model stopped ({message or 'it was killed'}).",
            "See that 4 GB of memory are free, and run the command again.",
        )


def _download(source: ModelSource, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source.repository, name, revision=source.revision))
    except Exception as error:  # the hub's client lets its transport's many errors through
        detail = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f"{name} of the model {source.repository} could not be downloaded ({detail}).",
            "Check the connection to the model hub (and HF_ENDPOINT, HF_HUB_OFFLINE and any "
            "proxy), then run the command again; finished files are kept.",
        ) from error
