"""Shows the progress of a long run on standard error."""

from __future__ import annotations

import datetime
import sys
import time


class Progress:
    """Prints progress when it is called with the number done and the total.

    A terminal gets one line that updates, and a log gets a line now and then.
    """

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._is_terminal = sys.stderr.isatty()
        self._start: tuple[float, int] | None = None
        self._shown_at = 0.0

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self._start is None:
            self._start = now, done
        elif done < total and now - self._shown_at < (0.2 if self._is_terminal else 5):
            return
        self._shown_at = now
        started_at, done_before = self._start
        line = f"{done:,} of {total:,} {self._unit}"
        if done_before < done < total:
            left_s = (now - started_at) / (done - done_before) * (total - done)
            line += f", {datetime.timedelta(seconds=round(left_s))} left"
        end = "\r" if self._is_terminal and done < total else "\n"
        print(line.ljust(50) if self._is_terminal else line, end=end, file=sys.stderr, flush=True)
