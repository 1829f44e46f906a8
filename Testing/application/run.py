"""Runs Testing/scenarios in the Slicer that executes this file. `make test-slicer` and CTest start it.

Slicer has no pytest, so this does the little that the scenarios need of it. NODULETYPE_SCENARIOS keeps only those
whose name matches it. If NODULETYPE_SCREENSHOTS names a folder, the window is saved there after each scenario.
"""

import importlib
import inspect
import os
import re
import sys
import tempfile
import traceback
import unittest
from collections import Counter
from pathlib import Path

import qt
import slicer

TESTING = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTING))

from application.desktop import Desktop  # noqa: E402
from application.devices import best_device  # noqa: E402


def say(text):
    print(text, file=sys.__stdout__, flush=True)


def scenarios():
    for path in sorted((TESTING / "scenarios").glob("test_*.py")):
        for name, test in vars(importlib.import_module(f"scenarios.{path.stem}")).items():
            if name.startswith("test_") and re.search(
                os.environ.get("NODULETYPE_SCENARIOS", ""), f"{path.stem}.{name}"
            ):
                yield name, test


def run(name, test, device):
    """Run one scenario, and return "passed", "skipped" or "failed"."""
    try:
        with tempfile.TemporaryDirectory() as folder, Desktop(device) as desktop:
            fixtures = {"desktop": desktop, "tmp_path": Path(folder)}
            try:
                test(*(fixtures[parameter] for parameter in inspect.signature(test).parameters))
            finally:
                if screenshots := os.environ.get("NODULETYPE_SCREENSHOTS"):
                    Path(screenshots).mkdir(parents=True, exist_ok=True)
                    desktop.screenshot(Path(screenshots, f"{name}.png"))
    except unittest.SkipTest as reason:
        say(f"    {reason}")
        return "skipped"
    except Exception:
        say(traceback.format_exc())
        return "failed"
    return "passed"


def prepare_window():
    qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)  # a system's own dialogs cannot be driven
    slicer.util.setPythonConsoleVisible(False)
    window = slicer.util.mainWindow()
    window.showMaximized()


def main():
    prepare_window()
    device = best_device()
    say(f"Slicer {slicer.app.applicationVersion}, with {device.description}")
    outcomes = Counter()
    for name, test in scenarios():
        outcome = run(name, test, device)
        outcomes[outcome] += 1
        say(f"{outcome.upper():8}{name}")
    say(f"{outcomes['passed']} passed, {outcomes['failed']} failed, {outcomes['skipped']} skipped")
    return 0 if outcomes["passed"] and not outcomes["failed"] else 1


if __name__ == "__main__":
    status = 1
    try:
        status = main()
    except Exception:
        say(traceback.format_exc())
    slicer.util.exit(status)
