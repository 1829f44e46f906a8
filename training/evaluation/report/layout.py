"""Lays out the report's page: its text, tables and pictures in order."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from noduletype.base.page import Html, figure, join, page, pairs, section, tag
from noduletype.imaging.pictures import TYPE_COLORS, data_uri
from noduletype.nodule_type import TYPES, NoduleType

from ...data.lidc import CREDIT
from . import charts, plates, tables
from .figures import reader_agreement
from .headline import headline
from .measures import CALIBRATION_BINS, Figures
from .reference import Reference
from .runs import FinishedRun
from .type_figures import SUSPICIOUS_ABOVE

_FISSURE_CAVEAT = (
    "Perifissural is model-labelled: no radiologist marked it. A search for a thin bright sheet picked the candidates "
    "that a general-purpose vision-language model then viewed. So a method with a similar search scores higher here "
    "than it would on radiologists' labels, and some nodules listed as solid are perifissural. This also affects "
    "every figure over six types."
)


def report_page(figures: Figures, reference: Reference, run: FinishedRun) -> str:
    """Write the page. Every number comes from `figures`; `reference` and `run` give the pictures."""
    parts = {
        "Methods side by side": _methods(figures),
        "Agreement with readers": _readers(figures),
        "Types": _types(figures),
        "Errors that lower the follow-up": _errors(figures["types"]),
        "Subgroups": [tables.subgroups_table(figures)],
        "Stray clicks and harder scans": _clicks(figures),
        "Outline and size": _size(figures, reference, run),
        "Malignancy score": _score(figures["score"]),
        "What the network sees": _plates(figures, reference, run),
        "Cohort": _cohort(figures),
    }
    is_lidc = any(example.patient.startswith("LIDC-IDRI") for example in reference.examples)
    return page(
        "Training report",
        _note(
            "Every answer comes from a model that was not trained or validated on that patient. Brackets hold 95% "
            f"intervals from {figures['resamples']:,} resamples of patients; a count of none or all has the exact "
            "binomial interval. They do not cover variation between seeds."
        ),
        tag("div", pairs(headline(figures)), class_="card"),
        _caveat(figures),
        (section(heading, *children) for heading, children in parts.items()),
        _note(CREDIT) if is_lidc else None,
        css=Path(__file__).with_name("report.css").read_text(encoding="utf-8"),
    )


def _methods(figures: Figures) -> Iterator[Html]:
    yield tables.runs_table(figures)
    if len(figures["comparisons"]) > 1:
        yield _note("Each table holds every method that reports all of its nodules. Compare within a table only.")
    yield from (tables.methods_table(figures, comparison) for comparison in figures["comparisons"])


def _readers(figures: Figures) -> Iterator[Html]:
    if not reader_agreement(figures):
        yield _note("Not measured: this needs types from two or more readers of a nodule.")
        return
    yield _note(
        "For each reading, the reference is the type that the nodule's other readers give. That puts a method and a "
        "reader to the same test. Perifissural counts as solid."
    )
    yield from (tables.readers_table(each) for each in figures["comparisons"] if each["against_other_readers"])


def _types(figures: Figures) -> Iterator[Html]:
    types = figures["types"]
    yield _note(
        f"From here on: {figures['method']}. The most probable type counts even where the answer is “no nodule”, "
        "unless a figure says otherwise."
    )
    yield tables.precision_table(figures)
    remark = " Perifissural is model-labelled." if figures["perifissural_is_model_labelled"] else ""
    calibration = (
        f"Calibration in {CALIBRATION_BINS} bins of equal width, with each bin's count along the bottom. The expected "
        f"error is {types['calibration']['error'].value:.3f}. Noise adds to it, so its interval leans high."
    )
    yield _side_by_side(
        (charts.confusion_chart(types["confusion"]), f"Confusion matrix, shaded by the share of each row.{remark}"),
        (charts.calibration_chart(types["calibration"]["bins"]), calibration),
    )
    yield tag("h3", "The five radiologist-derived types" if figures["perifissural_is_model_labelled"] else "Five types")
    yield _note("Perifissural counts as solid, in the reference and in the answer.")
    yield tables.five_types_table(figures)


def _errors(types: Figures) -> Iterator[Html]:
    costly, shares = types["costly_error"], [("Part-solid called non-solid", types["part_solid_called_non_solid"])]
    if costly:
        suspicious = f"Mean suspicion above {SUSPICIOUS_ABOVE}, called"
        shares.insert(0, (f"{suspicious} calcified or perifissural", costly["called_benign_type"]))
        shares.append((f"{suspicious} “no nodule”", costly["called_no_nodule"]))
    yield tables.shares_table("Error", shares)
    if not costly:
        yield _note(f"The list has no nodule with a malignancy rating above {SUSPICIOUS_ABOVE}.")
    elif costly["ids"]:
        yield _note(f"Called calcified or perifissural: {', '.join(costly['ids'])}.")


def _clicks(figures: Figures) -> Iterator[Html]:
    if figures["conditions"]:
        yield _note(
            "An off-centre click is half a radius from the centre. The other conditions are simulated on the same "
            "scans, on top of their own slice thickness and noise."
        )
        yield tables.conditions_table(figures)
    if background := figures["background_called_no_nodule"]:
        shares = [(f"{name} other tissue" if name == "all" else name, share) for name, share in background.items()]
        yield tables.shares_table(
            "“No nodule” for a click on", [*shares, ("a nodule", figures["types"]["called_no_nodule"])]
        )
        yield _note(
            "Tissues are told apart by their HU and surroundings, near the listed nodules; no reader marked them."
        )
    elif not figures["conditions"]:
        yield _note("Not measured: this run has centred clicks only.")


def _size(figures: Figures, reference: Reference, run: FinishedRun) -> Iterator[Html]:
    if not figures["size"]:
        yield _note("Not measured: this needs a method that outlines, and a list with outlines or sizes.")
        return
    yield tables.size_table(figures["size"])
    answers, listed_mm, pictures = run.centre, reference["long_mm"][run.centre.nodules], []
    if np.isfinite(answers.dice).any():
        pictures.append((charts.dice_chart(answers.dice), "Overlap with the list's outlines."))
    if np.isfinite(listed_mm).any():
        pictures.append((charts.error_chart(listed_mm, answers.long_mm), "The long axis's error, by size."))
    yield _side_by_side(*pictures)


def _score(score: Figures | None) -> Iterator[Html]:
    if not score:
        yield _note("Not measured: this needs a method with a score, and a list with both outcomes or with ratings.")
        return
    positive, negative = ("malignant", "benign") if score["is_outcome"] else ("suspicious", "unsuspicious")
    labels = (
        "outcome"
        if score["is_outcome"]
        else "readers' mean suspicion above 3 against below 3: an opinion, not an outcome"
    )
    yield _note(
        f"{score['name']}, for nodules that the list gives as solid, part-solid or spiculated and 6 mm or more. "
        f"The label is the {labels}."
    )
    yield tables.auc_table(score["labelled"], positive)
    pictures = [(charts.roc_chart(score["labelled"]), f"ROC curves: {positive} against {negative}.")]
    if score["diagnosed"]:
        yield join(tag("h3", "Patients with a diagnosis"), tables.auc_table(score["diagnosed"], "malignant"))
        pictures.append((charts.roc_chart(score["diagnosed"]), "ROC curves: patients with a diagnosis."))
    yield _side_by_side(*pictures)
    if score["rule_out"]:
        yield from _rule_out(score["rule_out"], positive, negative)


def _rule_out(rule_out: Figures, positive: str, negative: str) -> Iterator[Html]:
    thresholds = ", ".join(f"{value:.1f} for fold {fold}" for fold, value in rule_out["thresholds"].items())
    yield tag("h3", "Rule-out threshold")
    yield _note(
        f"A nodule is ruled out below the lowest score that its model gave to any of the {positive} ones in the "
        f"validation fold: {thresholds or 'there were none'}. Other patients can still fall below it."
    )
    shares = {
        negative.capitalize(): rule_out["negatives_ruled_out"],
        f"{positive.capitalize()}, so missed": rule_out["positives_missed"],
        "Diagnosed as malignant, so missed": rule_out["diagnosed_cancers_missed"],
    }
    yield tables.shares_table("Ruled out", shares.items())
    if rule_out["missed"]:
        yield tables.missed_table(rule_out["missed"])


def _plates(figures: Figures, reference: Reference, run: FinishedRun) -> Iterator[Html]:
    yield tag("h3", "Triplets")
    yield _note("The upright triplet at 10, 20 and 40 mm, for the nodule of each type with the highest probability.")
    triplets = plates.triplets(reference, run.centre)
    captioned = (
        figure(data_uri(picture), f"{tables.type_name(figures, kind)}: {name}") for kind, name, picture in triplets
    )
    yield tag("div", captioned, class_="gallery triplets")

    yield tag("h3", "Gallery by probability")
    yield _note(
        f"Axial patches of {plates.PATCH_MM:g} mm, at even steps through each reference type, from the highest "
        "probability of that type to the lowest. Where the answer was another type, it is named."
    )
    for kind, exhibits in plates.gallery(reference, run.centre):
        yield tag("p", _key(figures, kind))
        yield tag("div", (_exhibit(kind, exhibit) for exhibit in exhibits), class_="strip")

    if found := plates.embedding_map(reference, run):
        yield join(tag("h3", "t-SNE of the 256-value layer"), tag("p", (_key(figures, kind) for kind in TYPES)))
        caption = f"The {found.nodule_count} held-out nodules of one training, with a dot for the reference type."
        yield figure(data_uri(found.picture), caption)


def _cohort(figures: Figures) -> Iterator[Html]:
    yield _note(
        "Every nodule of the list, by whichever traits the list or its scans give. The total includes those with no "
        "label. Contrast in HU is measured in the blood pool of a whole scan; otherwise it is as listed."
    )
    yield from tables.cohort_tables(figures["cohort"])


def _exhibit(kind: NoduleType, exhibit: plates.Exhibit) -> Html:
    caption = join(f"{exhibit.probability:.0%}", None if exhibit.answer is kind else tag("small", exhibit.answer.value))
    return figure(data_uri(exhibit.picture), caption, alt=exhibit.id)


def _key(figures: Figures, kind: NoduleType) -> Html:
    dot = tag("span", class_="dot", style=f"background: {TYPE_COLORS[kind]}")
    return tag("span", dot, tables.type_name(figures, kind), class_="key")


def _side_by_side(*pictures: tuple[Image.Image, str]) -> Html:
    return tag("div", (figure(data_uri(picture), caption) for picture, caption in pictures), class_="gallery charts")


def _caveat(figures: Figures) -> Html | None:
    return tag("p", _FISSURE_CAVEAT, class_="warning") if figures["perifissural_is_model_labelled"] else None


def _note(text: str) -> Html:
    return tag("p", text, class_="muted")
