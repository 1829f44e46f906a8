"""A wheel and the last commit each install into a clean environment and run there. Slow: `make test-install`."""

import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from shipping.cmake_lists import MODULE, ROOT, shipped_files

UV = Path(sys.executable).with_name("uv")
NODULE_LPS = ("71.84", "76.84", "-190.64")  # in LIDC-IDRI-0003


def run(*command, cwd=None):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, because setuptools would reuse what an earlier build left in the checkout."""
    source, built = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("wheel")
    shutil.copytree(MODULE, source / MODULE.name, ignore=shutil.ignore_patterns("*.egg-info", "__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE.txt"):
        shutil.copy(ROOT / name, source)
    run(UV, "build", "--quiet", "--wheel", "--out-dir", built, source)
    return next(built.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean") / "venv"
    venv.create(folder, symlinks=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=["wheel", "git"])
def command(request, environment, wheel):
    if request.param == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    source = wheel if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    run(UV, "pip", "install", "--quiet", "--python", environment, source)
    yield environment / "bin" / "nodule-type"
    run(UV, "pip", "uninstall", "--quiet", "--python", environment, "noduletype")


def test_the_wheel_holds_the_whole_core_and_nothing_else(wheel):
    packed = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert sorted(packed) == [name for name in shipped_files() if name.startswith("noduletype/")]


def test_the_demo_runs(command, tmp_path):
    assert "phantom" in run(command, "demo", cwd=tmp_path).lower()
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_a_real_scan_gives_the_checkouts_answer(command, real_series, tmp_path):
    arguments = ["classify", real_series["LIDC-IDRI-0003"], "--lps", *NODULE_LPS, "--json"]
    expected = json.loads(
        run(sys.executable, "-m", "noduletype.cli", *arguments),
        parse_float=lambda number: pytest.approx(float(number), rel=0.01, abs=0.01),
    )
    assert json.loads(run(command, *arguments, cwd=tmp_path)) == expected
