"""Writes the methods paragraphs of a report. They state only what was done in that study."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime

import numpy as np

from ... import __version__
from ...base.statistics import RESAMPLES
from ...base.values import counted
from ..collect import Reader
from ..pack import CHEST, WHOLE
from ..questions import QuestionKind, StudyQuestion
from ..terms import Mode
from .analysis import Analysis
from .groupings import GroupingOrigin
from .observations import Scale
from .readings import scale_of

_CONDITIONS = {
    Mode.BLINDED: "They did not see any model's output.",
    Mode.SEQUENTIAL: "They first answered unaided; once that answer was saved, they saw the model's output and could "
    "revise (sequential design). The effect of the model therefore includes that of a second look.",
    Mode.ASSISTED: "They saw the model's output throughout.",
    Mode.CROSSOVER: "Each reader read every case unaided in one session and with the model's output in the other "
    "(crossover design); the cases' halves and the order of the conditions were drawn at random for each reader.",
}
_EXTENTS = {WHOLE: "the whole scans", CHEST: "the scans cropped to the chest"}
_SECONDS_A_DAY = 86_400


def methods(analysis: Analysis) -> list[str]:
    """Return a paragraph on the design, and one on the statistics."""
    return [" ".join(sentences) for sentences in ([*_sample(analysis), *_reading(analysis)], _statistics(analysis))]


def _sample(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    patients, scans = len({case.patient for case in study.cases}), len({case.scan for case in study.cases})
    drawn = ", drawn at random with equal numbers of each reference type" if study.balanced else ""
    yield (
        f"The study had {counted(len(study.cases), 'marked location')} (cases) in {counted(scans, 'CT scan')} of "
        f"{counted(patients, 'patient')}{drawn}."
    )
    if slices_mm := sorted({case.slice_mm for case in study.cases if case.slice_mm}):
        thickest = f" to {slices_mm[-1]:g}" if len(slices_mm) > 1 else ""
        yield f"The slices were {slices_mm[0]:g}{thickest} mm thick."
    if study.record:
        yield f"It was created on {study.record.created[:10]} with version {study.record.software_version}."
    sources = {"type": next(iter(study.references), ""), **study.reference_columns}
    if given := [name for name, column in sources.items() if column]:
        yield f"The organiser's list gave the reference standard for {_listed(given)}."
    for name, weights in study.models.items():
        trained_on = [case.trained_on[name] for case in study.cases]
        unknown = f"; for {trained_on.count(None)} this could not be told" * (None in trained_on)
        yield (
            f"The output of the model{f' “{name}”' * (len(study.models) > 1)} (weights {weights}) was fixed before "
            f"anyone read. Of the cases, {trained_on.count(True) or 'none'} came from patients recognised in its "
            f"training data{unknown}."
        )


def _reading(analysis: Analysis) -> Iterator[str]:
    study, readers = analysis.study, analysis.readers
    yield (
        f"The cases were read in 3D Slicer by {counted(len(readers), 'reader')}, each in their own random order "
        f"and without the reference or the others' answers. They gave {_listed(map(_asked, study.questions))}."
    )
    extents = sorted({reader.header.extent for reader in readers})
    yield f"They saw {_listed(_EXTENTS.get(each, f'a cube of {each} round each location') for each in extents)}."
    if study.practice_cases:
        yield f"They began with {counted(len(study.practice_cases), 'practice case')}, which did not count."
    yield _CONDITIONS[study.mode]
    if study.protocol.sessions > 1:
        gaps = [gap for gap in map(_days_between_sessions, readers) if gap is not None]
        actual = f" (observed: median {np.median(gaps):.0f}, range {min(gaps):.0f} to {max(gaps):.0f})" if gaps else ""
        yield (
            f"The second session, in a new order, followed a wash-out of at least "
            f"{counted(study.protocol.washout_days, 'day')}{actual}."
        )
    if left_out := analysis.everyone.left_out:
        yield f"The organiser excluded {counted(len(left_out), 'further reading')}."
    if analysis.unfinished:
        yield (
            f"Of the readers, {len(analysis.unfinished)} did not finish. Missing answers were not imputed, and a "
            "reader with fewer than half as many as the most complete one was left out of the tests."
        )


def _statistics(analysis: Analysis) -> Iterator[str]:
    study, results = analysis.study, analysis.questions
    scales = set(map(scale_of, study.questions))
    yield "A reader's last answer under each condition counted."
    if scales - {Scale.MEASURE}:
        weights = ", with quadratic weights on ordered scales," if Scale.ORDINAL in scales else ""
        yield (
            f"Agreement on categories was measured by Cohen's κ{weights} for each pair of observers on the cases that "
            "both had answered, averaged with the number of those cases as weights, and by Fleiss' κ."
        )
    if Scale.MEASURE in scales:
        yield (
            "Agreement on measurements was described by Bland and Altman's limits (mean difference ± 1.96 standard "
            "deviations) and the intraclass correlation (two-way random effects, absolute agreement, single rater), "
            "with McGraw and Wong's interval, widened to include the bootstrap's where a patient had several cases."
        )
    if any(each.repeats for each in results):
        yield "Each reader's two sessions were compared in the same way; all tests used the first session."
    yield (
        "The 95% intervals in the tables of agreement, and those of single observers' accuracy, are percentiles of "
        f"{RESAMPLES:,} bootstrap resamples of patients (seed {study.seed}), and hold for these readers."
    )
    if ranked := [each.question for each in results if each.by_outcome]:
        thresholds = [f"{q.name} {q.worded(q.positive_from)} or more" for q in ranked if q.positive_from is not None]
        positive = f"; {_listed(thresholds)} counted as positive" if thresholds else ""
        yield f"ROC curves were empirical, with trapezoidal areas, and were averaged along the diagonal{positive}."
    yield from _tests(analysis)
    yield f"The analysis was made with NoduleTypeClassifier {__version__}."


def _tests(analysis: Analysis) -> Iterator[str]:
    has_subgroups = any(each.subgroups for each in analysis.questions)
    has_means = any(each.by_outcome or each.by_label for each in analysis.questions)
    if len(analysis.readers) < 2 or not (analysis.effects or analysis.against_model or has_subgroups or has_means):
        return
    yield (
        "Means over readers and their paired differences were analysed with readers and patients as random effects "
        "(multi-reader multi-case), by Obuchowski and Rockette's method with Hillis' degrees of freedom, limited to "
        "the number of patients less one. Covariances came from a jackknife that left out one patient at a time, so "
        "that nodules of one patient were not taken as independent."
    )
    if analysis.effects:
        both = ", and that with the model included the first look" if analysis.study.mode is Mode.SEQUENTIAL else ""
        yield (
            "For agreement between readers, pseudo-values from leaving out one reader took the place of the readers' "
            f"own figures. Reading time was each reader's geometric mean of the time on screen{both}."
        )
    if analysis.effects or analysis.against_model:
        yield "Tests were two-sided; p-values are given unadjusted and with Holm's adjustment within each table."
    if has_subgroups:
        planned = [each.name for each in analysis.groupings if each.origin is GroupingOrigin.PLANNED]
        which = f"those by {_listed(planned)} were" if planned else "none was"
        yield f"Each subgroup was tested against the remaining cases, without adjustment; {which} planned in advance."


def _asked(question: StudyQuestion) -> str:
    answers = {QuestionKind.RATING: "0 to 100", QuestionKind.DIAMETER: "mm"}.get(
        question.kind, ", ".join(question.options)
    )
    return f"{question.name} ({answers}{'' if question.required else '; optional'})"


def _days_between_sessions(reader: Reader) -> float | None:
    first, second = ([each.saved_at for each in reader.answers if each.session == session] for session in (1, 2))
    if not first or not second:
        return None
    return (datetime.fromisoformat(second[0]) - datetime.fromisoformat(first[-1])).total_seconds() / _SECONDS_A_DAY


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
