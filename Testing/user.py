"""What a test does in place of a person at the Slicer window, as far as the harness and the application share it."""

import contextlib
import functools
import time

import slicer

from failures import Failures

MODULE = "NoduleTypeClassifier"


def settled(action):
    """After the action, run the event loop dry and raise what went wrong in any callback."""

    @functools.wraps(action)
    def act(self, *args, **kwargs):
        result = action(self, *args, **kwargs)
        self.settle()
        return result

    return act


class User:
    def __init__(self):
        self._failures = Failures()

    def settle(self):
        """Run the event loop dry, and raise what went wrong in any callback."""
        raise NotImplementedError

    def wait_until(self, condition, timeout_s=60):
        deadline = time.monotonic() + timeout_s
        while not (self.settle() or condition()):
            assert time.monotonic() < deadline, "Timed out"
            time.sleep(0.01)
        self.settle()  # the condition may have come true in the last turn of the event loop, with redrawing still due

    def wait(self, milliseconds):
        end = time.monotonic() + milliseconds / 1000
        self.wait_until(lambda: time.monotonic() >= end)

    @contextlib.contextmanager
    def expected_failures(self):
        """Inside the block, failures in callbacks and VTK errors go into the yielded list instead of being raised."""
        found, check = [], self._failures.check
        self._failures.check = lambda: found.extend(self._failures.take())
        try:
            yield found
            self.settle()
        finally:
            self._failures.check = check

    @settled
    def select_module(self, name):
        slicer.util.selectModule(name)

    def leave_module(self):
        self.select_module("Welcome")

    @settled
    def reload_module(self, name=MODULE):
        """Press the developer's Reload button, and return the new Python widget."""
        slicer.util.reloadScriptedModule(name)
        return slicer.util.getModuleWidget(name)

    @settled
    def load_sample(self, name):
        """Press a sample's button in the Sample Data module."""
        import SampleData

        source = SampleData.SampleDataLogic().sourceForSampleName(name)
        return source.customDownloader(source)

    @settled
    def close_scene(self):
        slicer.mrmlScene.Clear(0)

    @settled
    def load_scene(self, path):
        slicer.util.loadScene(str(path), {})
