"""The parts that the page of a validation and the training report share."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..base import charts
from ..base.page import Html, page, tag
from ..base.statistics import RESAMPLES, RocCurve
from ..nodule_type import TYPES
from . import tables
from .measures import CALIBRATION_BINS, Figures
from .predictions import Predictions
from .reference import Reference
from .type_figures import SUSPICIOUS_ABOVE

INTERVALS = (
    f"Brackets hold 95% intervals from {RESAMPLES:,} resamples of patients; a count of none or all has the exact "
    "binomial interval."
)
READERS = (
    "For each reading, the reference is the type that the nodule's other readers give. That puts a method and a "
    "reader to the same test. Perifissural counts as solid."
)
_FISSURE_CAVEAT = (
    "Perifissural is model-labelled: no radiologist marked it. A search for a thin bright sheet picked the candidates "
    "that a general-purpose vision-language model then viewed. So a method with a similar search scores higher here "
    "than it would on radiologists' labels, and some nodules listed as solid are perifissural. This also affects "
    "every figure over six types."
)


def evaluation_page(title: str, *body: object) -> str:
    return page(title, *body, css=Path(__file__).with_name("page.css").read_text(encoding="utf-8"))


def note(text: str) -> Html:
    return tag("p", text, class_="muted")


def color_key(color: str, name: str) -> Html:
    return tag("span", tag("span", class_="dot", style=f"background: {color}"), name, class_="key")


def fissure_caveat(reference: Reference) -> Html | None:
    return tag("p", _FISSURE_CAVEAT, class_="warning") if reference.fissures_are_model_labelled else None


def types(figures: Figures) -> Iterator[Html]:
    details, is_model_labelled = figures["types"], figures["perifissural_is_model_labelled"]
    if not details["count"]:
        yield note("Not measured: this needs a list with types.")
        return
    yield note("The most probable type counts even where the answer is “no nodule”, unless a figure says otherwise.")
    yield tables.precision_table(figures)
    remark = " Perifissural is model-labelled." if is_model_labelled else ""
    bins = details["calibration"]["bins"]
    calibration = charts.calibration_chart(
        [each["confidence"] for each in bins],
        [each["right"] for each in bins],
        "Probability of the answer",
        "Share of answers that are right",
    )
    yield _side_by_side(
        (
            charts.confusion_chart(details["confusion"], [kind.value for kind in TYPES], "Answer", "Reference"),
            f"Confusion matrix, shaded by the share of each row.{remark}",
        ),
        (
            calibration,
            f"Calibration in {CALIBRATION_BINS} bins of equal width, with each bin's count along the bottom. The "
            f"expected error is {details['calibration']['error'].value:.3f}. Noise adds to it, so its interval leans "
            "high.",
        ),
    )
    yield tag("h3", "The five radiologist-derived types" if is_model_labelled else "Five types")
    yield note("Perifissural counts as solid, in the reference and in the answer.")
    yield tables.five_types_table(figures)


def errors(figures: Figures) -> Iterator[Html]:
    details, costly = figures["types"], figures["types"]["costly_error"]
    shares = [("Any nodule called “no nodule”", details["called_no_nodule"])]
    if details["count"]:
        shares.append(("Part-solid called non-solid", details["part_solid_called_non_solid"]))
    if costly:
        which = "Malignant," if costly["is_outcome"] else f"Mean suspicion above {SUSPICIOUS_ABOVE},"
        shares.append((f"{which} called calcified or perifissural", costly["called_benign_type"]))
        shares.append((f"{which} called “no nodule”", costly["called_no_nodule"]))
    yield tables.shares_table("Error", shares)
    if not costly:
        yield note(f"The list has no malignant outcome, and no malignancy rating above {SUSPICIOUS_ABOVE}.")
    elif costly["ids"]:
        yield note(f"Called calcified or perifissural: {', '.join(costly['ids'])}.")


def size(figures: Figures | None, reference: Reference, answers: Predictions) -> Iterator[Html]:
    if not figures:
        yield note("Not measured: this needs a method that outlines, and a list with outlines or sizes.")
        return
    yield tables.size_table(figures)
    listed_mm, pictures = reference["long_mm"][answers.nodules], []
    if np.isfinite(answers.dice).any():
        histogram = charts.histogram_chart(answers.dice, np.linspace(0, 1, 41), "Dice", "Nodules")
        pictures.append((histogram, "Overlap with the list's outlines."))
    if limits := figures["long_limits_mm"]:
        means_mm, errors_mm = (answers.long_mm + listed_mm) / 2, answers.long_mm - listed_mm
        chart = charts.bland_altman_chart(means_mm, errors_mm, limits, "Mean of both, mm", "Measured minus listed, mm")
        pictures.append((chart, "The long axis, with the bias and the limits of agreement."))
    yield _side_by_side(*pictures)


def score(figures: Figures | None) -> Iterator[Html]:
    if not figures:
        yield note("Not measured: this needs a method with a score, and a list with both outcomes or with ratings.")
        return
    yield note(
        f"{figures['name']}, for nodules of 6 mm or more, unless the list gives them as non-solid, calcified or "
        "perifissural."
    )
    pictures = []
    if ranking := figures["labelled"]:
        positive, negative = class_names(figures)
        if not figures["is_outcome"]:
            yield note("The label is the readers' mean suspicion above 3 against below 3: an opinion, not an outcome.")
        yield tables.auc_table(ranking, positive)
        pictures.append((_roc_chart(ranking), f"ROC curves: {positive} against {negative}."))
    if ranking := figures["diagnosed"]:
        yield tag("h3", "Patients with a diagnosis")
        yield tables.auc_table(ranking, "malignant")
        pictures.append((_roc_chart(ranking), "ROC curves: patients with a diagnosis."))
    yield _side_by_side(*pictures)


def class_names(score_figures: Figures) -> tuple[str, str]:
    return ("malignant", "benign") if score_figures["is_outcome"] else ("suspicious", "unsuspicious")


def cohort(figures: Figures) -> Iterator[Html]:
    yield note(
        "The nodules, by whichever traits the list or its scans give. The total includes those with no label. "
        "Contrast in HU is measured in the blood pool of a whole scan; otherwise it is as listed."
    )
    yield from tables.cohort_tables(figures)


def _roc_chart(ranking: Figures) -> Html:
    curves = []
    for name, each in ranking["rankings"].items():
        points = RocCurve(each["false_positive_rate"], each["true_positive_rate"], np.empty(0))
        curves.append(charts.Curve(f"{name}: AUC {each['auc'].value:.3f}", points))
    return charts.roc_chart(curves)


def _side_by_side(*pictures: tuple[Html, str]) -> Html:
    figures = (tag("figure", chart, tag("figcaption", caption)) for chart, caption in pictures)
    return tag("div", figures, class_="gallery charts")
