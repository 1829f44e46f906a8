"""How long a large observer study takes to save an answer and to write its report."""

import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from PIL import Image

from noduletype.nodule_type import TYPES
from noduletype.study import reading
from noduletype.study.definition import Study, StudyCase, Verdict, picture_path
from noduletype.study.export import PackCrop, export_pack
from noduletype.study.manifest import SCANS_FOLDER
from noduletype.study.pack import Pack
from noduletype.study.protocol import ReadingProtocol
from noduletype.study.results.report import write_report
from noduletype.study.terms import LABELS, Mode

TIMED_ANSWERS = 50


class StudyTimes(NamedTuple):
    answer_ms: float  # the median, from the press to knowing the next case, with the flush to disk
    report_s: float  # from the files on disk to the page and all tables


def study_times(
    cases: int = 2000, readers: int = 20, mode: Mode = Mode.BLINDED, clock: Callable[[], float] = time.perf_counter
) -> StudyTimes:
    """On synthetic answers. The timed ones are the last that a reader gives, when their file is at its largest."""
    random = np.random.default_rng(0)
    truth = random.integers(len(TYPES), size=cases)
    with tempfile.TemporaryDirectory() as folder:
        pack = export_pack(_study(Path(folder, "study"), mode, truth), Path(folder, "pack"), crop=PackCrop(whole=True))
        for number in range(readers):
            labels = np.where(random.random(cases) < 0.7, truth, random.integers(len(LABELS), size=cases))
            _fill(pack, f"Reader {number}", labels if number else labels[:-TIMED_ANSWERS])
        session, seconds = reading.Reading(pack, "Reader 0"), []
        with mock.patch.object(reading, "DOUBLE_PRESS_S", 0):
            while session.case:
                session.shown()
                start = clock()
                session.answer(LABELS[0])
                seconds.append(clock() - start)
        start = clock()
        write_report(Study.load(Path(folder, "study")), [pack.folder])
        return StudyTimes(1000 * float(np.median(seconds)), clock() - start)


def _study(folder: Path, mode: Mode, truth: np.ndarray) -> Study:
    """With one case a patient, which is the most work for the bootstrap. Neither timed step reads a scan."""
    (folder / SCANS_FOLDER).mkdir(parents=True)
    (folder / SCANS_FOLDER / "scan.nrrd").touch()
    picture_path(folder, "").parent.mkdir()
    cases, picture = [], Image.new("L", (340, 112))
    for number, code in enumerate(truth):
        verdicts = {"model": Verdict(LABELS[code if number % 4 else 0], dict.fromkeys(TYPES, 0.1667))}
        labels = {"reference": LABELS[code]}
        cases.append(
            StudyCase(f"C{number}", "scan.nrrd", (0, 0, 0), f"P{number}", {}, labels, verdicts, {"model": False})
        )
        picture.save(picture_path(folder, cases[-1].id))
    study = Study(
        folder, "benchmark", ReadingProtocol(mode), 0, False, ("reference",), {"model": "synthetic"}, tuple(cases)
    )
    study.save()
    return study


def _fill(pack: Pack, reader: str, labels: np.ndarray) -> None:
    sightings = pack.mode.conditions
    rows = [
        (f"C{number}", reader, LABELS[code].value, seen) for number, code in enumerate(labels) for seen in sightings
    ]
    with closing(sqlite3.connect(reading.Reading(pack, reader).file.path)) as database, database:
        database.executemany(
            "INSERT INTO answers VALUES (NULL, ?, ?, ?, NULL, '', '2027-01-01', 9.5, ?, 1, '{}', '{}')", rows
        )


if __name__ == "__main__":
    for each_mode in (Mode.BLINDED, Mode.SEQUENTIAL):
        times = study_times(mode=each_mode)
        print(f"{each_mode}: an answer in {times.answer_ms:.1f} ms, the report in {times.report_s:.1f} s")
