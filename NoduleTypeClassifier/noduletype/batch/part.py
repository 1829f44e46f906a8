"""One share of a list's scans, so that a cohort can run as a cluster's job array."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..io.nodule_list import Entry


@dataclass(frozen=True)
class Part:
    """Share `number` of `count`, counted from 1."""

    number: int = 1
    count: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.count:
            raise InputError(f"There is no part {self.number} of {self.count}: parts are numbered from 1 to N.")

    @classmethod
    def parse(cls, text: str) -> Part:
        """Read a part that is written as I/N."""
        numbers = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if numbers is None:
            raise InputError(f"--part takes I/N, such as 2/10 for the second of ten parts, not '{text}'.")
        return cls(int(numbers[1]), int(numbers[2]))

    def of(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return this part's entries. A scan's rows stay together, and a row without a scan counts as one scan."""
        scans = [(entry.image, entry.series) if entry.image else entry for entry in entries]
        places = {scan: place for place, scan in enumerate(dict.fromkeys(scans))}
        return [
            entry for entry, scan in zip(entries, scans) if places[scan] * self.count // len(places) == self.number - 1
        ]


WHOLE_LIST = Part()
