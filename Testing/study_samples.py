"""Small studies for tests: synthetic scans whose names, headers and order all give their labels away."""

import csv

import numpy as np
import SimpleITK as sitk

from noduletype.finding import Finding, Size, Suspicion
from noduletype.nodule_type import TYPES
from noduletype.study import reading
from noduletype.study.answers import Note
from noduletype.study.create import Design, create_study
from noduletype.study.export import export_pack

PATIENT_NAME = "Mustermann"
CAUTION = "At the edge of the scan."
POINTS = ((-6.0, 2.0, -100.0), (5.0, -3.0, -97.0), (0.0, 6.0, -104.0))


def write_list(folder, counts=(3, 3, 3, 1, 1, 1)):
    """One scan for each type, with that many nodules, in a list sorted by type."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("id", "image", "x", "y", "z", "patient", "type", "second opinion")]
    for number, (kind, count) in enumerate(zip(TYPES, counts)):
        hu = np.random.default_rng(number).normal(-850, 30, (24, 32, 32))
        for x, y, z in np.array(POINTS[:count], int) - (-16, -16, -112):
            hu[z - 2 : z + 3, y - 2 : y + 3, x - 2 : x + 3] = 40 * number
        image = sitk.GetImageFromArray(hu.astype(np.int16))
        image.SetOrigin((-16, -16, -112))
        image.SetMetaData("PatientName", PATIENT_NAME)
        name = f"{PATIENT_NAME}-{kind}.nrrd"
        sitk.WriteImage(image, str(folder / name))
        rows += [(f"{kind}-{n}", name, *POINTS[n], f"{PATIENT_NAME}{number}", kind, "solid") for n in range(count)]
    return write_rows(folder / "list.csv", rows)


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def edit_list(path, change):
    rows = read_rows(path)
    change(rows)
    return write_rows(path, [dict.fromkeys(key for row in rows for key in row), *(row.values() for row in rows)])


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class ScriptedModel:
    """Stands for an Analyzer: one type everywhere, a caution at the second point and no nodule at the third."""

    def __init__(self, kind=TYPES[2], weights_id="feedface1234"):
        self.kind, self.weights_id = kind, weights_id

    def analyze(self, scan, point_lps):
        probabilities = {kind: 0.6125 if kind is self.kind else 0.0775 for kind in TYPES}
        axis = (point_lps, point_lps)
        return Finding(
            click_lps=point_lps,
            center_lps=point_lps,
            is_nodule=point_lps in POINTS[:2],
            probabilities=probabilities,
            rotation_probabilities=(),
            view_spec=None,
            weights_id=self.weights_id,
            size=Size(8.26, 6.0, 180.0, -100.0, 4.0, axis, axis),
            suspicion=Suspicion(0.5, 0.0, "Malignancy score"),
            cautions=(CAUTION,) if point_lps == POINTS[1] else (),
        )

    def trained_on(self, scan, patient, *others):
        return patient and patient == f"{PATIENT_NAME}0"


def make_study(folder, **design):
    """A study of twelve cases in six scans, and its pack."""
    study = create_study(write_list(folder / "data"), folder / "study", Design(**design), [("model", ScriptedModel())])
    return study, export_pack(study, folder / "pack")


class Clock:
    """Takes the place of a reading's clock, so that tests need not wait as a reader does."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr(reading, "monotonic", lambda: self.now)

    def wait(self, seconds=2.0):
        self.now += seconds

    def answer(self, session, label, *note, seconds=2.0):
        session.shown()
        self.wait(seconds)
        assert session.answer(label, Note(*note))
