"""The installer runs real pip in a scratch Python, against wheels made here. Nothing uses the network."""

import os
import re
import venv
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pip
import pytest

from noduletype import InputError
from NoduleTypeClassifierLib.installer import (
    HighdicomInstaller,
    TorchInstaller,
    highdicomInstalled,
    plan,
    torchInstalled,
)
from NoduleTypeClassifierLib.installer.job import Stage


class ScratchSlicer:
    """A Python with pip and one bundled package, reachable as PythonSlicer, and a folder of wheels for it."""

    def __init__(self, root):
        self.wheels, self.programs = root / "wheels", root / "Félix 肺"
        self.wheels.mkdir()
        self.programs.mkdir()
        venv.create(root / "python", symlinks=True)
        self.site = next((root / "python").glob("lib/*/site-packages"))
        (self.site / "pip").symlink_to(Path(pip.__file__).parent)
        self.program("PythonSlicer", f'"{root}/python/bin/python" "$@"; exit $?')  # a launcher, as Slicer's is
        self.bundle("numpy", "2.0.2")

    def program(self, name, script):
        (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.programs / name).chmod(0o755)

    def publish(self, name, version, *requirements):
        path = self.wheels / f"{name}-{version}-py3-none-any.whl"
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}/__init__.py": "",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + "".join(f"Requires-Dist: {requirement}\n" for requirement in requirements),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(path, "w") as wheel:
            for file, text in files.items():
                wheel.writestr(file, text)
        return path

    def replace_pip(self, source):
        (self.site / "pip").unlink()
        (self.site / "pip.py").write_text(source)

    def bundle(self, name, version):
        path = self.publish(name, version)
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(self.site)
        path.unlink()

    def versions(self):
        return {found.name: found.version for found in metadata.distributions(path=[str(self.site)])}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    made = ScratchSlicer(tmp_path)
    made.program("nvidia-smi", "exit 9")
    monkeypatch.setenv("PATH", f"{made.programs}{os.pathsep}{os.defpath}")
    for name, value in {"NO_INDEX": "1", "FIND_LINKS": made.wheels, "CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    monkeypatch.setattr(plan, "_packageFolders", lambda: [str(made.site)])
    monkeypatch.setattr(
        "NoduleTypeClassifierLib.installer.torch_card.sys", SimpleNamespace(modules={})
    )  # no torch loaded
    return made


@pytest.fixture
def open_card(desktop, scratch):
    cards = []

    def opened(kind=TorchInstaller):
        card = kind(lambda: card.calls.append(torchInstalled()))
        card.calls = []
        cards.append(card)
        desktop.show(card)
        return card

    yield opened
    for card in cards:
        card.cleanup()


def install(desktop, card):
    desktop.click(card.installButton)
    desktop.wait_until(lambda: not card.job.running)


def test_opening_installs_nothing(desktop, scratch, open_card):
    scratch.publish("torch", "2.5.0")
    card = open_card()
    desktop.wait(50)
    assert (card.job, torchInstalled(), card.buildChoice.count) == (None, False, 1)


def test_a_torch_that_needs_another_numpy_is_passed_over(desktop, scratch, open_card):
    scratch.publish("torch", "2.9.0", "numpy>=2.3")
    scratch.publish("torch", "2.5.0", "numpy", "sympy")
    scratch.publish("numpy", "2.4.0")
    scratch.publish("sympy", "1.13")
    card = open_card()
    install(desktop, card)
    assert scratch.versions() == {"numpy": "2.0.2", "torch": "2.5.0", "sympy": "1.13"}
    assert card.calls == [True]


def test_the_newest_tested_torch_is_installed(desktop, scratch, open_card):
    for version in ("2.12.1", "2.16.0", "2.17.0"):
        scratch.publish("torch", version)
    install(desktop, open_card())
    assert scratch.versions()["torch"] == "2.16.0"


def test_a_failure_shows_pips_error_and_a_retry_works(desktop, scratch, open_card):
    card = open_card()
    install(desktop, card)
    assert "No matching distribution found for torch!=2.13.*,<2.17,>=2.2" in card.notice.text
    assert (card.calls, card.installButton.text) == ([], "Try again")
    assert desktop.panel_fits
    scratch.publish("torch", "2.5.0")
    install(desktop, card)
    assert card.calls == [True]
    assert not card.notice.visible


def test_an_old_torch_is_named_and_replaced(desktop, scratch, open_card):
    scratch.bundle("torch", "1.13.1")
    scratch.publish("torch", "2.5.0")
    card = open_card()
    assert not torchInstalled()
    assert "1.13.1" in card.explanation.text
    install(desktop, card)
    assert scratch.versions()["torch"] == "2.5.0"


def test_a_broken_torch_is_reinstalled_alone_and_a_restart_is_asked_for(desktop, scratch, open_card):
    scratch.bundle("torch", "2.5.0")
    (scratch.site / "torch" / "__init__.py").unlink()
    scratch.publish("torch", "2.5.0", "numpy", "sympy")
    scratch.publish("sympy", "1.13")
    card = open_card()
    card.showBroken("DLL load failed")
    install(desktop, card)
    assert (scratch.site / "torch" / "__init__.py").is_file()
    assert "sympy" in scratch.versions()
    assert card.calls == []
    assert "restart Slicer" in card.notice.text


@pytest.mark.parametrize(
    "files",
    [{}, {"METADATA": b""}, {"METADATA": b"\xff\xfe\0"}, {"METADATA": b"Name: torch\nVersion: ?", "RECORD": b""}],
)
def test_the_remains_of_an_installation_count_as_no_torch(scratch, files):
    remains = scratch.site / "torch-2.13.0.dist-info"
    remains.mkdir()
    for name, content in files.items():
        (remains / name).write_bytes(content)
    assert not torchInstalled()
    scratch.bundle("torch", "2.5.0")
    assert str(plan.torchVersion()) == "2.5.0"
    plan.removeBrokenTorchMetadata()
    assert scratch.versions() == {"numpy": "2.0.2", "torch": "2.5.0"}


def test_a_half_installed_torch_is_replaced_by_one_in_the_tested_range(desktop, scratch, open_card):
    scratch.bundle("torch", "2.13.0")
    (scratch.site / "torch-2.13.0.dist-info" / "RECORD").unlink()
    (scratch.site / "torch-2.6.0.dist-info").mkdir()
    scratch.publish("torch", "2.13.0")
    scratch.publish("torch", "2.12.1")
    install(desktop, open_card())
    assert [path.name for path in scratch.site.glob("torch-*")] == ["torch-2.12.1.dist-info"]


SLOW_PIP = """
import os, tempfile, time
print("Process", os.getpid(), tempfile.mkdtemp())
print("Downloading torch.whl")
print("Progress 50000000 of 200000000")
time.sleep(60)
"""


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_progress_shows_and_stopping_ends_pip_behind_the_launcher(desktop, scratch, open_card, how):
    scratch.replace_pip(SLOW_PIP)
    card = open_card()
    desktop.click(card.installButton)
    desktop.wait_until(lambda: card.progress.text == "50 of 200 MB")
    assert card.activity.text == "Downloading torch.whl"
    process_id, download = re.fullmatch(r"Process (\d+) (.+)", card.job.log[0]).groups()
    assert Path("/proc", process_id).exists()
    if how == "cancel":
        desktop.click(card.cancelButton)
    else:
        card.cleanup()
    assert not Path("/proc", process_id).exists()
    assert not Path(download).exists()
    desktop.wait(50)
    assert card.job.stage is Stage.CANCELLED
    assert card.installButton.visible
    assert not card.notice.visible


def test_cancelling_before_python_has_started_installs_nothing(desktop, scratch, open_card):
    scratch.publish("torch", "2.5.0")
    card = open_card()
    desktop.click(card.installButton)
    card.cleanup()
    assert card.job._process.exitCode() == 1
    assert not torchInstalled()


def test_unpacking_cannot_be_cancelled(desktop, scratch, open_card):
    scratch.replace_pip("import time; print('Installing collected packages: torch'); time.sleep(60)")
    card = open_card()
    desktop.click(card.installButton)
    desktop.wait_until(lambda: card.job.stage is Stage.UNPACKING)
    assert not card.cancelButton.enabled


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'WARNING: Retrying after ProxyError(407)'; echo 'ERROR: No matching distribution'; exit 1", "407"),
        ("printf 'OSError: No space left on device'; exit 1", "No space left"),
        (f"echo ERROR: Permission denied: {'x' * 200}; exit 1", "Permission denied"),
        ("kill -9 $$", "exit code 9"),
    ],
)
def test_the_cause_of_a_failure_is_shown(desktop, scratch, open_card, script, cause):
    scratch.program("PythonSlicer", script)
    card = open_card()
    install(desktop, card)
    assert cause in card.notice.text
    assert desktop.panel_fits


@pytest.mark.parametrize("content", [None, "#!/no/such/interpreter"])
def test_a_python_that_does_not_start_is_reported(desktop, scratch, open_card, content):
    python = scratch.programs / "PythonSlicer"
    python.write_text(content) if content else python.unlink()
    card = open_card()
    install(desktop, card)
    assert card.job.stage is Stage.FAILED
    assert card.job.error


@pytest.mark.parametrize(
    ("card", "builds"),
    [
        ("NVIDIA GeForce RTX 5090, 12.0, 580.65.06", ["cu128", "cpu"]),
        ("NVIDIA GeForce RTX 5090, 12.0, 560.94", ["cpu"]),
        ("NVIDIA GeForce GTX 1080, 6.1, 581.29", ["cu126", "cpu"]),
        ("NVIDIA RTX A4000, 8.6, 515.65.01", ["cpu"]),
        ("NVIDIA RTX A4000, 8.6, 525.60.13", ["cu126", "cpu"]),
        ("A card newer than every build, 13.0, 620.10", ["cpu"]),
        ("Tesla K80, 3.7, 535.1", ["cpu"]),
        ("No devices were found", ["cpu"]),
    ],
)
def test_cuda_is_offered_first_where_card_and_driver_can_run_it(scratch, card, builds):
    scratch.program("nvidia-smi", f"echo '{card}'")
    assert [build.indexUrl.rpartition("/")[2] for build in plan.availableBuilds()] == builds


def test_the_chosen_build_reaches_pip(desktop, scratch, open_card):
    scratch.program("nvidia-smi", "echo 'NVIDIA RTX A4000, 8.6, 550.54'")
    scratch.program("PythonSlicer", 'echo "$@"; exit 1')
    card = open_card()
    install(desktop, card)
    assert card.job.log[0].endswith("/whl/cu126")
    desktop.choose(card.buildChoice, "CPU only (about 200 MB)")
    install(desktop, card)
    assert card.job.log[0].endswith("/whl/cpu")


@pytest.mark.parametrize(
    ("pydicom", "added"),
    [("2.4.4", {"highdicom": "0.22.0"}), ("3.0.2", {"highdicom": "0.29.1", "pyjpegls": "1.4.0"})],
)
def test_highdicom_suits_slicers_pydicom_and_replaces_nothing(desktop, scratch, open_card, pydicom, added):
    scratch.bundle("pydicom", pydicom)
    scratch.publish("pydicom", "3.1.0")
    scratch.publish("highdicom", "0.22.0", "pydicom>=2.3")
    scratch.publish("highdicom", "0.29.1", "pydicom>=3.0.1", "pyjpegls")
    scratch.publish("highdicom", "0.30.0", "pydicom>=3.0.1")
    scratch.publish("pyjpegls", "1.4.0", "numpy")
    scratch.publish("pyjpegls", "1.5.1", "numpy>=2.3")
    scratch.publish("numpy", "2.4.0")
    before = scratch.versions()
    card = open_card(HighdicomInstaller)
    assert not highdicomInstalled()
    install(desktop, card)
    assert scratch.versions() == {**before, **added}
    assert highdicomInstalled() and len(card.calls) == 1


def test_another_extensions_old_highdicom_is_named_and_left_alone(scratch):
    scratch.bundle("highdicom", "0.20.0")
    with pytest.raises(InputError, match=r"highdicom 0\.20\.0.*pip_uninstall"):
        highdicomInstalled()
