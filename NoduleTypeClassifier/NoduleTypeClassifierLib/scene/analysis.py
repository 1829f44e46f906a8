"""Runs the model on the open scan: one nodule at once, and many nodules or a search as a job."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from noduletype.base.geometry import as_point
from noduletype.case import Nodule
from noduletype.case.scan_record import Search
from noduletype.errors import InputError
from noduletype.finding import Finding, FoundNodule
from noduletype.imaging.scan import LobeMap, Scan

from .job import Job
from .open_scan import OpenScan
from .tracker import Tracker

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer


def analyzeNow(tracker: Tracker, nodule: Nodule, analyzer: Analyzer, lobeMap: LobeMap | None) -> None:
    _take(tracker, nodule, *_answer(analyzer, tracker.scan, nodule, lobeMap))


def analyzeInJob(tracker: Tracker, nodules: list[Nodule], analyzer: Analyzer, lobeMap: LobeMap | None) -> Job:
    scan = tracker.scan

    def work(job: Job) -> None:
        for index, nodule in enumerate(nodules):
            job.report(index, len(nodules))
            job.deliver(_take, tracker, nodule, *_answer(analyzer, scan, nodule, lobeMap))

    return Job("Analysing points", work)


def searchInJob(current: OpenScan, analyzer: Analyzer, isShown: Callable[[], bool]) -> Job:
    scan, lobeMap = current.scan, current.lobeMap
    centerLps = as_point(np.mean(scan.bounds_lps, axis=0))
    sample = current.tracker.placeAt(centerLps)

    def take(found: list[FoundNodule]) -> None:
        if not current.tracker.placeAt(centerLps).has_voxels_of(sample):
            raise InputError("The CT was moved or changed during the search. Press Find nodules again.")
        current.addProposals(found, Search(analyzer.detector_id, sample), mayGoToFirst=isShown())

    return Job("Finding nodules", lambda job: analyzer.find(scan, progress=job.report, lobe_map=lobeMap), take)


def _answer(analyzer: Analyzer, scan: Scan, nodule: Nodule, lobeMap: LobeMap | None) -> tuple[Finding | None, str]:
    """Return the model's finding, or None and the reason."""
    try:
        return analyzer.analyze(scan, nodule.place.click_lps, lobe_map=lobeMap), ""
    except InputError as error:
        return None, str(error)
    except Exception as error:  # shown in the nodule's card, or the same point would be tried for ever
        logging.getLogger(__name__).exception("The analysis failed.")
        return None, f"The analysis failed. {type(error).__name__}: {error}"


def _take(tracker: Tracker, asked: Nodule, finding: Finding | None, problem: str) -> None:
    """Store an answer, unless the nodule has been moved, deleted or answered since the model was asked."""
    nodule = tracker.stored.record.nodules.get(asked.id)
    if nodule and nodule.is_pending and nodule.place is asked.place:
        tracker.stored.put(nodule.with_finding(finding, problem))
