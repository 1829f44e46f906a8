"""Lays out the report's page: its text, tables and pictures in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from noduletype.base.page import Html, figure, join, pairs, section, tag
from noduletype.evaluation import sections
from noduletype.evaluation.measures import Figures
from noduletype.evaluation.reference import Reference
from noduletype.evaluation.sections import note
from noduletype.evaluation.tables import readers_table, shares_table, subgroups_table, type_name
from noduletype.imaging.pictures import TYPE_COLORS, data_uri
from noduletype.nodule_type import TYPES, NoduleType

from ...data.lidc import CREDIT
from . import plates, tables
from .figures import training_headline
from .runs import FinishedRun


def report_page(figures: Figures, reference: Reference, cubes: Sequence[plates.PlacedCube], run: FinishedRun) -> str:
    """Write the page. Every number comes from `figures`; the other arguments give the pictures."""
    parts = {
        "Methods side by side": _methods(figures),
        "Agreement with readers": _readers(figures),
        "Types": [note(f"From here on: {figures['method']}."), sections.types(figures)],
        "What each part adds": tables.ablation_table(figures["ablations"]) if figures["ablations"] else None,
        "Errors that lower the follow-up": sections.errors(figures),
        "Subgroups": subgroups_table(figures),
        "Stray clicks and harder scans": _clicks(figures),
        "Outline and size": sections.size(figures["size"], reference, run.centre),
        "Malignancy score": [sections.score(figures["score"]), _rule_out(figures["score"])],
        "What the network sees": _plates(figures, reference, cubes, run),
        "Cohort": sections.cohort(figures["cohort"]),
    }
    is_lidc = any(labels.patient.startswith("lidc-idri") for labels in reference.labels)
    return sections.evaluation_page(
        "Training report",
        note(
            "Every answer comes from a model that was not trained or validated on that patient. "
            f"{sections.INTERVALS} They do not cover variation between seeds."
        ),
        tag("div", pairs(training_headline(figures)), class_="card"),
        sections.fissure_caveat(reference),
        (section(heading, children) for heading, children in parts.items() if children),
        note(CREDIT) if is_lidc else None,
    )


def _methods(figures: Figures) -> Iterator[Html]:
    yield tables.runs_table(figures)
    if len(figures["comparisons"]) > 1:
        yield note("Each table holds every method that reports all of its nodules. Compare within a table only.")
    if any(run["method"].startswith("published") for run in figures["runs"].values()):
        yield note(
            "The published networks train on equal numbers of each type. With the prior corrected, their probabilities "
            "are multiplied by each type's share of their training folds."
        )
    for each in figures["comparisons"]:
        caption = f"The {each['nodules']:,} nodules of folds {tables.listed(each['folds'])}."
        yield tables.methods_table(figures, each["methods"], caption)
        size = next(iter(each["balanced"].values()))["count"]
        caption = (
            f"A balanced sample of {size:,} of them: all of the rarest type, and as many of each other. The figures "
            "are those of the mean confusion matrix over every such sample, so they do not depend on one draw."
        )
        yield tables.methods_table(figures, each["balanced"], caption)


def _readers(figures: Figures) -> Iterator[Html]:
    if not figures["against_other_readers"]:
        yield note("Not measured: this needs types from two or more readers of a nodule.")
        return
    yield note(sections.READERS)
    for each in figures["comparisons"]:
        if each["against_other_readers"]:
            yield readers_table(each["against_other_readers"], f" of folds {tables.listed(each['folds'])}")


def _clicks(figures: Figures) -> Iterator[Html]:
    if figures["conditions"]:
        yield note(
            "An off-centre click is half a radius from the centre. The other conditions are simulated on the same "
            "scans, on top of their own slice thickness and noise."
        )
        yield tables.conditions_table(figures)
        if figures["score"]:
            yield tables.score_conditions_table(figures)
    if background := figures["background_called_no_nodule"]:
        shares = [(f"{name} other tissue" if name == "all" else name, share) for name, share in background.items()]
        yield shares_table("“No nodule” for a click on", [*shares, ("a nodule", figures["types"]["called_no_nodule"])])
        yield note(
            "Tissues are told apart by their HU and surroundings, near the listed nodules; no reader marked them."
        )
    elif not figures["conditions"]:
        yield note("Not measured: this run has centred clicks only.")


def _rule_out(score: Figures | None) -> Iterator[Html]:
    if not (score and score["rule_out"]):
        return
    rule_out, (positive, negative) = score["rule_out"], sections.class_names(score)
    thresholds = ", ".join(f"{value:.1f} for fold {fold}" for fold, value in rule_out["thresholds"].items())
    yield tag("h3", "Rule-out threshold")
    yield note(
        f"A nodule is ruled out below the lowest score that its model gave to any of the {positive} ones in the "
        f"validation fold: {thresholds or 'there were none'}. Other patients can still fall below it."
    )
    shares = {
        negative.capitalize(): rule_out["negatives_ruled_out"],
        f"{positive.capitalize()}, so missed": rule_out["positives_missed"],
        "Diagnosed as malignant, so missed": rule_out["diagnosed_cancers_missed"],
    }
    yield shares_table("Ruled out", shares.items())
    if rule_out["missed"]:
        yield tables.missed_table(rule_out["missed"])


def _plates(
    figures: Figures, reference: Reference, cubes: Sequence[plates.PlacedCube], run: FinishedRun
) -> Iterator[Html]:
    yield tag("h3", "Triplets")
    yield note("The upright triplet at 10, 20 and 40 mm, for the nodule of each type with the highest probability.")
    triplets = plates.triplets(reference, cubes, run.centre)
    captioned = (figure(data_uri(picture), f"{type_name(figures, kind)}: {name}") for kind, name, picture in triplets)
    yield tag("div", captioned, class_="gallery triplets")

    yield tag("h3", "Gallery by probability")
    yield note(
        f"Axial patches of {plates.PATCH_MM:g} mm, at even steps through each reference type, from the highest "
        "probability of that type to the lowest. Where the answer was another type, it is named."
    )
    for kind, exhibits in plates.gallery(reference, cubes, run.centre):
        yield tag("p", _key(figures, kind))
        yield tag("div", (_exhibit(kind, exhibit) for exhibit in exhibits), class_="strip")

    if found := plates.embedding_map(reference, cubes, run.folder):
        yield join(tag("h3", "t-SNE of the 256-value layer"), tag("p", (_key(figures, kind) for kind in TYPES)))
        caption = f"The {found.nodule_count} held-out nodules of one training, with a dot for the reference type."
        yield figure(data_uri(found.picture), caption)


def _exhibit(kind: NoduleType, exhibit: plates.Exhibit) -> Html:
    caption = join(f"{exhibit.probability:.0%}", None if exhibit.answer is kind else tag("small", exhibit.answer.value))
    return figure(data_uri(exhibit.picture), caption, alt=exhibit.id)


def _key(figures: Figures, kind: NoduleType) -> Html:
    return sections.color_key(TYPE_COLORS[kind], type_name(figures, kind))
