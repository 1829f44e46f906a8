"""The one way to run long work: in a thread, with progress and Cancel, while the views stay alive."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

_TURN_S = 0.02  # how long the work runs before the interface gets its next turn


class JobCancelledError(Exception):
    """Raised inside the work, by `Job.report`, once the job is cancelled."""


class Job:
    """Runs `work(job)` in a thread. The work must touch neither the scene nor Qt: it hands results back by `deliver`.

    Slicer's event loop holds Python's interpreter lock, so the thread advances only while someone calls `poll`.
    """

    def __init__(self, title: str, work: Callable[[Job], Any], onDone: Callable[[Any], None] = lambda _: None) -> None:
        """`onDone` gets what the work returns, in the main thread. It is not called for work that was stopped."""
        self.title = title
        self.done, self.total = 0, 0
        self.isCancelled = False
        self._work, self._onDone = work, onDone
        self._deliveries: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name=title, daemon=True)
        self._thread.start()

    @property
    def isRunning(self) -> bool:
        """Whether there is still work to do or a result to take."""
        return self._thread.is_alive() or not self._deliveries.empty()

    # In the work's thread

    def report(self, done: int, total: int) -> None:
        """Say how far the work is. This is also where it stops when cancelled."""
        self.done, self.total = done, total
        if self.isCancelled:
            raise JobCancelledError

    def deliver(self, take: Callable[..., None], *arguments: Any) -> None:
        """Have the main thread call `take(*arguments)`."""
        self._deliveries.put(partial(take, *arguments))

    def _run(self) -> None:
        try:
            self.deliver(self._onDone, self._work(self))
        except JobCancelledError:
            pass
        except Exception as error:
            self.deliver(_raise, error)

    # In the main thread

    def poll(self) -> None:
        """Let the work run for a moment, and take what it has delivered. Raises what the work raised."""
        self._thread.join(_TURN_S)
        while not self._deliveries.empty():
            self._deliveries.get()()

    def wait(self) -> None:
        """Run the job to its end, for scripts."""
        while self.isRunning:
            self.poll()

    def cancel(self) -> None:
        """Ask the work to stop at its next report. What it delivers until then is still taken."""
        self.isCancelled = True

    def abandon(self) -> None:
        """Stop the work, wait until it has, and drop its results: what they were meant for is going away."""
        self.cancel()
        self._thread.join()
        self._deliveries = queue.SimpleQueue()


def _raise(error: Exception) -> None:
    raise error
