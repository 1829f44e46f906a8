"""Chooses the PyTorch and highdicom that suit this Slicer, and the pip commands that add them and change nothing else.

Slicer's PyTorch extension is not used: it blocks the window while it works, and its helper may replace Slicer's pip. A
torch that it installed is used as it is.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

OLDEST_TORCH = Version("2.2")
# The licence files of torch 2.13 have paths too long for Slicer on Windows, and releases after 2.16 are untested.
TORCH_REQUIREMENT = f"torch>={OLDEST_TORCH},!=2.13.*,<2.17"
OLDEST_HIGHDICOM = Version("0.22")
_HIGHDICOM_FOR_PYDICOM_2 = "highdicom>=0.22,<0.23"  # Slicer 5.8 and 5.10
_HIGHDICOM_FOR_PYDICOM_3 = "highdicom>=0.23,<0.30"  # later releases are untested
_PYTORCH_INDEX = "https://download.pytorch.org/whl/"
_PARTS_OF_TORCH = re.compile(r"torch|(pytorch-)?triton|(nvidia|cuda)-.*")
_FIRST_PIP_WITH_RAW_PROGRESS = Version("24.1")


@dataclass(frozen=True)
class _CudaBuild:
    name: str
    generations: range  # the major compute capabilities of the cards that it has code for
    oldestLinuxDriver: Version
    oldestWindowsDriver: Version

    def runsOn(self, generation: int, driver: Version) -> bool:
        oldestDriver = self.oldestWindowsDriver if sys.platform == "win32" else self.oldestLinuxDriver
        return generation in self.generations and driver >= oldestDriver


# docs/development.md gives the sources of this table.
_CUDA_BUILDS = (
    _CudaBuild("cu126", range(5, 10), Version("525.60.13"), Version("528.33")),
    _CudaBuild("cu128", range(10, 13), Version("570"), Version("570")),
)


@dataclass(frozen=True)
class Build:
    graphicsCard: str = ""  # empty for the CPU build
    indexUrl: str = ""  # empty for pip's own index


def torchVersion() -> Version | None:
    """Return the version of the installed torch, or None if there is none or its metadata cannot be read.

    torch is not imported for this: that takes seconds, and on Windows it locks the files.
    """
    return next((version for _name, version in _readPackages(name="torch")), None)


def torchInstalled() -> bool:
    version = torchVersion()
    return version is not None and version.release >= OLDEST_TORCH.release


def availableBuilds() -> list[Build]:
    """List the builds that this computer can run, fastest first. The CPU build is always among them."""
    # On Windows and macOS, the build in pip's own index is the CPU build.
    cpu = Build(indexUrl=f"{_PYTORCH_INDEX}cpu" if sys.platform == "linux" else "")
    for line in _nvidiaCards():
        if found := re.fullmatch(r"(.+), (\d+)\.\d+, (\d+(?:\.\d+)*)", line.strip()):
            card, generation, driver = found[1], int(found[2]), Version(found[3])
            for cuda in _CUDA_BUILDS:
                if cuda.runsOn(generation, driver):
                    return [Build(card, _PYTORCH_INDEX + cuda.name), cpu]
    return [cpu]


def _nvidiaCards() -> list[str]:
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    noConsole = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        result = subprocess.run(query, capture_output=True, check=True, timeout=5, creationflags=noConsole)
    except (OSError, subprocess.SubprocessError):
        return []
    return result.stdout.decode(errors="replace").splitlines()


def torchCommands(build: Build, folder: Path, *, repair: bool = False) -> list[list[str]]:
    """Return the arguments of each pip command to run in turn. They refer to a file that this writes in `folder`."""
    command = _installCommand(TORCH_REQUIREMENT, folder, mayReplace=_PARTS_OF_TORCH)
    command += ("--index-url", build.indexUrl) if build.indexUrl else ()
    # A repair replaces torch alone; the plain command then adds whatever it lacks.
    return [[*command, "--force-reinstall", "--no-deps"], command] if repair else [command]


def highdicomVersion() -> Version | None:
    return _installedVersions().get("highdicom")


def highdicomCommands(folder: Path) -> list[list[str]]:
    """Return the pip command for the highdicom that suits Slicer's pydicom, as `torchCommands` does."""
    hasPydicom3 = _installedVersions().get("pydicom", Version("3")).major >= 3
    return [_installCommand(_HIGHDICOM_FOR_PYDICOM_3 if hasPydicom3 else _HIGHDICOM_FOR_PYDICOM_2, folder)]


def _installCommand(requirement: str, folder: Path, mayReplace: re.Pattern[str] | None = None) -> list[str]:
    """Return pip's arguments, which pin every installed package whose name does not match `mayReplace`."""
    installed = _installedVersions()
    pinned = [name for name in installed if not (mayReplace and mayReplace.fullmatch(name))]
    pins = folder / "constraints.txt"
    pins.write_text("".join(f"{name}=={installed[name]}\n" for name in pinned), encoding="utf-8")
    rawProgress = installed.get("pip", Version("0")) >= _FIRST_PIP_WITH_RAW_PROGRESS
    return [
        *("install", requirement),
        *("--constraint", str(pins), "--only-binary", ":all:", "--progress-bar", "raw" if rawProgress else "off"),
        *("--no-input", "--no-warn-script-location", "--disable-pip-version-check"),
    ]


def removeBrokenTorchMetadata() -> None:
    """Delete the torch-*.dist-info folders of unfinished installations, which pip can neither use nor uninstall."""
    for folder in _packageFolders():
        for info in Path(folder).glob("torch-*.dist-info"):
            # pip writes RECORD, the list of a package's files, last.
            if not (info / "RECORD").is_file() or _nameAndVersion(metadata.Distribution.at(info)) is None:
                shutil.rmtree(info, ignore_errors=True)  # if it stays, pip's own error names it


def _packageFolders() -> list[str]:
    return sys.path


def _installedVersions() -> dict[str, Version]:
    versions: dict[str, Version] = {}
    for name, version in _readPackages():
        versions.setdefault(name, version)  # Python imports the first one on its path
    return versions


def _readPackages(**selection: Any) -> Iterator[tuple[str, Version]]:
    for distribution in metadata.distributions(path=_packageFolders(), **selection):
        if package := _nameAndVersion(distribution):
            yield package


def _nameAndVersion(distribution: metadata.Distribution) -> tuple[str, Version] | None:
    """Read a package's name and version. Returns None for the remains of an interrupted installation."""
    try:
        fields = distribution.metadata
        if "Name" not in fields or "Version" not in fields:
            return None
        return canonicalize_name(fields["Name"]), Version(fields["Version"])
    except (OSError, TypeError, ValueError):  # which of them depends on the damage and on Python's version
        return None
