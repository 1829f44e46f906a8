"""One scan of a case: where it came from, what is known of the patient then, and its nodules. It holds no voxels."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

from ..base.geometry import Point, as_point
from ..errors import InputError
from ..guidelines import INPUTS, Assessment, parse_values, store_values
from ..guidelines.brock import MOST_COUNT
from ..imaging.gaps import SliceGap
from ..imaging.scan import Scan
from ..imaging.source import ScanSource
from .facts import ValueSource, facts_of
from .nodule import Decision, Nodule, new_id
from .place import Place
from .registration import EarlierScan
from .review import Review


@dataclass(frozen=True)
class Search:
    """That the detector has searched a scan."""

    detector_id: str
    sample: Place  # of the voxels that were searched


@dataclass(eq=False)
class ScanRecord:
    id: str = field(default_factory=new_id)
    source: ScanSource | None = None  # None unless the scan came from DICOM
    gaps: tuple[SliceGap, ...] = ()  # in the scan's own DICOM coordinates
    header_facts: dict[str, Any] = field(default_factory=dict)
    typed_facts: dict[str, Any] = field(default_factory=dict)  # None where the reader has struck out a header's value
    search: Search | None = None
    nodules: dict[str, Nodule] = field(default_factory=dict)  # by ID, in the order of marking
    earlier: tuple[EarlierScan, ...] = ()  # the scans that this one is compared with, earliest first
    _assessments: dict[str, tuple[Nodule, Assessment | None, str]] = field(default_factory=dict, repr=False, init=False)
    _marked_count: int | None = field(default=None, repr=False, init=False)  # None after a change of the nodules
    _assessed_count: int = field(default=0, repr=False, init=False)  # that `_assessments` allow for

    @classmethod
    def of(cls, scan: Scan) -> ScanRecord:
        """Start the record of a scan, with no nodules."""
        record = cls()
        record.take_headers(scan)
        return record

    @property
    def facts(self) -> dict[str, Any]:
        """The guidelines' inputs about the patient and the scan, by name. The reader's outrank the headers'."""
        return {name: value for name, value in {**self.header_facts, **self.typed_facts}.items() if value is not None}

    @property
    def fact_sources(self) -> dict[str, ValueSource]:
        return {name: ValueSource.READER if name in self.typed_facts else ValueSource.DICOM for name in self.facts}

    @property
    def accepted(self) -> list[Nodule]:
        """The nodules that the advice and the reports are about."""
        return self.with_status(Decision.ACCEPTED)

    @property
    def marked_count(self) -> int:
        """The number of accepted nodules that are not calcified. The scan's nodule count is at least this."""
        if self._marked_count is None:
            self._marked_count = sum(nodule.review.is_counted for nodule in self.accepted)
        return self._marked_count

    @property
    def reviews(self) -> list[Review]:
        """The accepted nodules' reviews for a report, each with the reason if it cannot be relied on."""
        return [replace(nodule.review, problem=_problem_of(nodule)) for nodule in self.accepted]

    def copy(self) -> ScanRecord:
        """Return a record that can be changed, as in a thread, while this one stays as it is."""
        return replace(
            self, nodules=dict(self.nodules), header_facts=dict(self.header_facts), typed_facts=dict(self.typed_facts)
        )

    def changes_from(self, original: ScanRecord) -> tuple[list[Nodule], list[str]]:
        """Return the nodules that are new or changed since `copy`, and the IDs of those that were removed."""
        changed = [nodule for nodule in self.nodules.values() if original.nodules.get(nodule.id) is not nodule]
        return changed, [nodule_id for nodule_id in original.nodules if nodule_id not in self.nodules]

    def with_status(self, status: Decision) -> list[Nodule]:
        return [nodule for nodule in self.nodules.values() if nodule.status is status]

    def nodule_at(self, point_lps: Point, statuses: Collection[Decision], other_than: str = "") -> Nodule | None:
        """Return the first nodule with one of these statuses that covers a point, but for the one with the given ID."""
        for nodule in self.nodules.values():
            is_candidate = nodule.status in statuses and nodule.id != other_than and nodule.review.is_nodule
            if is_candidate and nodule.covers(point_lps):
                return nodule
        return None

    def take_headers(self, scan: Scan) -> None:
        """Take the source, the gaps and the facts from a scan's headers. What the reader typed stays."""
        self.source, self.gaps, self.header_facts = scan.source, scan.gaps, {}
        for name, value in facts_of(scan).items():
            with suppress(InputError):  # such as a child's age: it stays unknown, and the scan still opens
                self.header_facts.update(parse_values({name: value}))
        for name, value in list(self.typed_facts.items()):
            self.set_fact(name, value)
        self._assessments.clear()

    def set_fact(self, name: str, given: object) -> None:
        """Set one input from text or a value; empty is unknown. Raises InputError for a bad value."""
        value = INPUTS[name].parse(given)
        if value == self.header_facts.get(name):
            self.typed_facts.pop(name, None)
        else:
            self.typed_facts[name] = value
        self._assessments.clear()

    def put(self, nodule: Nodule, in_place_of: str | None = None) -> None:
        """Add a nodule or replace the one with its ID. With `in_place_of`, it takes that nodule's position instead."""
        self._marked_count = None
        if in_place_of in (None, nodule.id):
            self.nodules[nodule.id] = nodule
        else:
            in_order = [nodule if other.id == in_place_of else other for other in self.nodules.values()]
            self.nodules = {each.id: each for each in in_order}

    def remove(self, nodule_id: str) -> None:
        del self.nodules[nodule_id]
        self._marked_count = None
        self._assessments.pop(nodule_id, None)

    def assessment(self, nodule: Nodule) -> Assessment | None:
        """Return a nodule's risk and advice; None where there is no nodule, or where its values conflict."""
        return self._assess(nodule)[0]

    def conflict(self, nodule: Nodule) -> str:
        """Return the reason why a nodule's values cannot be assessed, or an empty string."""
        return self._assess(nodule)[1]

    def _assess(self, nodule: Nodule) -> tuple[Assessment | None, str]:
        count = self._count_for_advice()
        if count != self._assessed_count:
            self._assessed_count = count
            self._assessments.clear()
        assessed, assessment, conflict = self._assessments.get(nodule.id, (None, None, ""))
        if assessed is not nodule:
            try:
                review, conflict = nodule.review, ""
                assessment = review.assess(self.facts, count) if review.is_reported else None
            except InputError as error:
                assessment, conflict = None, str(error)
            self._assessments[nodule.id] = (nodule, assessment, conflict)
        return assessment, conflict

    def _count_for_advice(self) -> int:
        """Return `marked_count` as far as it can change an assessment, so that not every new mark outdates them all."""
        typed = self.typed_facts.get("count")
        return max(self.marked_count, typed) if typed else min(max(self.marked_count, 1), MOST_COUNT)

    def header_to_json(self, *, identify: bool = False) -> dict[str, Any]:
        """Return all but the nodules. The patient's name and ID are left out unless `identify` is set."""
        return {
            "id": self.id,
            "source": self.source and _source_to_json(self.source, identify),
            "gaps": [asdict(gap) for gap in self.gaps],
            "search": self.search and {"detector_id": self.search.detector_id, "sample": self.search.sample.to_json()},
            "header_facts": store_values(self.header_facts),
            "typed_facts": {name: INPUTS[name].store(value) for name, value in self.typed_facts.items()},
            "earlier": [scan.to_json() for scan in self.earlier],
        }

    def to_json(self, *, identify: bool = False) -> dict[str, Any]:
        nodules = [nodule.to_json() for nodule in self.nodules.values()]
        return {**self.header_to_json(identify=identify), "nodules": nodules}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> ScanRecord:
        search = stored["search"]
        return cls(
            search=search and Search(search["detector_id"], Place.from_json(search["sample"])),
            id=stored["id"],
            source=stored["source"] and _source_from_json(stored["source"]),
            gaps=tuple(SliceGap(**{name: as_point(xyz) for name, xyz in gap.items()}) for gap in stored["gaps"]),
            header_facts=parse_values(stored["header_facts"]),
            typed_facts={name: INPUTS[name].parse(value) for name, value in stored["typed_facts"].items()},
            nodules={nodule.id: nodule for nodule in map(Nodule.from_json, stored["nodules"])},
            earlier=tuple(map(EarlierScan.from_json, stored.get("earlier", ()))),
        )


def _problem_of(nodule: Nodule) -> str:
    if nodule.was_replaced and not nodule.review.is_nodule:
        return "The CT has changed under this point since the reader worked on it."
    return nodule.problem


def _source_to_json(source: ScanSource, identify: bool) -> dict[str, Any]:
    stored = {**asdict(source), "date": source.date and source.date.isoformat()}
    return stored if identify else {**stored, "patient_name": None, "patient_id": None}


def _source_from_json(stored: Mapping[str, Any]) -> ScanSource:
    per_slice = {name: tuple(stored[name]) for name in ("instance_uids", "instance_numbers")}
    per_slice["frame_numbers"] = tuple(stored.get("frame_numbers", ()))
    return ScanSource(**{**stored, **per_slice, "date": stored["date"] and date.fromisoformat(stored["date"])})
