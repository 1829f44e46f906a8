"""A patient's scans with their nodules, and the JSON file that holds them."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from ..base.output import write_text
from ..errors import InputError, require_known_version
from .comparison import Match, Sighting
from .nodule import Nodule
from .scan_record import ScanRecord

FORMAT_NAME = "NoduleTypeClassifier case"
FORMAT_VERSION = 3  # format 1 existed only inside Slicer scenes, and format 2 had no comparisons
MAX_FILE_BYTES = 200_000_000


@dataclass(eq=False)
class Case:
    scans: list[ScanRecord] = field(default_factory=list)

    @property
    def scans_by_date(self) -> list[ScanRecord]:
        """The scans, earliest first. Those without a date come last, in the order in which they were added."""
        return sorted(self.scans, key=lambda scan: scan.facts.get("scan_date", date.max))

    def record(self, scan_id: str) -> ScanRecord | None:
        return next((scan for scan in self.scans if scan.id == scan_id), None)

    def sighted(self, sighting: Sighting) -> Nodule | None:
        """Return the nodule of an earlier scan, with its outline, if the case has it."""
        record = self.record(sighting.scan_id)
        return record.nodules.get(sighting.nodule_id or "") if record else None

    def history(self, nodule: Nodule) -> list[tuple[ScanRecord, Nodule]]:
        """Return the same nodule on each earlier scan that it is linked to, earliest first."""
        if comparison := nodule.review.comparison:
            linked = [each for each in comparison.sightings if each.match in (Match.MATCHED, Match.RESOLVED)]
            pairs = [(self.record(each.scan_id), self.sighted(each)) for each in linked]
            return [(scan, earlier) for scan, earlier in pairs if scan and earlier]
        unvisited = {each.id: (scan, each) for scan in self.scans for each in scan.nodules.values()}
        unvisited.pop(nodule.id, None)
        found = []
        while nodule.earlier_id in unvisited:
            scan, nodule = unvisited.pop(nodule.earlier_id)
            found.append((scan, nodule))
        return found[::-1]

    def to_json(self, *, identify: bool = False) -> dict[str, Any]:
        """Return plain data for `json.dumps`. The patient's name and ID are left out unless `identify` is set."""
        scans = [scan.to_json(identify=identify) for scan in self.scans]
        return {"format": FORMAT_NAME, "version": FORMAT_VERSION, "scans": scans}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Case:
        if not isinstance(stored, Mapping) or stored.get("format") != FORMAT_NAME:
            raise InputError("It is not a case that NoduleTypeClassifier saved.")
        require_known_version(stored["version"], FORMAT_VERSION, "These results were saved")
        return cls([ScanRecord.from_json(scan) for scan in stored["scans"]])

    def save(self, path: Path | str, *, identify: bool = False, inputs: Iterable[Path | str] = ()) -> None:
        """Write the case as a JSON file, which must not be one of `inputs`."""
        write_text(path, json.dumps(self.to_json(identify=identify), ensure_ascii=False), inputs)

    @classmethod
    def load(cls, path: Path | str) -> Case:
        """Read a file that `save` wrote. Raises InputError for any other."""
        path = Path(path)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"It is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
            return cls.from_json(json.loads(path.read_bytes()))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"Cannot read {path}. {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, zlib.error) as error:
            raise InputError(f"Cannot read {path}: it is damaged or not a case ({error!r}).") from error
