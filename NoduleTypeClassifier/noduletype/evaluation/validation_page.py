"""Lays out the page of a validation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..base.charts import ForestRow, forest_chart
from ..base.page import Html, figure, pairs, section, tag
from ..base.values import counted
from ..imaging.pictures import data_uri
from . import sections, tables
from .answering import AnsweredNodule
from .differences import FIGURES, MIN_PATIENTS
from .headline import headline
from .measures import Figures
from .patches import MODEL_COLOR, REFERENCE_COLOR, USUAL_WIDTH_MM
from .predictions import Predictions
from .reference import Reference
from .sections import color_key, note


def validation_page(
    title: str,
    verdict: str,
    figures: Figures,
    reference: Reference,
    answers: Mapping[str, Predictions],
    nodules: Sequence[AnsweredNodule],
) -> str:
    """Write the page. With several models, their differences come first, and each model's own part can be opened."""
    models = {name: _model(own, reference, answers[name], nodules) for name, own in figures["models"].items()}
    return sections.evaluation_page(
        title,
        note(
            f"{counted(figures['nodules'], 'nodule')} of {counted(figures['patients'], 'patient')}, each clicked at "
            f"its listed point. {sections.INTERVALS}"
        ),
        tag("p", tag("strong", verdict), class_="card") if verdict else None,
        (tag("p", caution, class_="warning") for caution in figures["cautions"]),
        sections.fissure_caveat(reference),
        section("Paired differences", _differences(figures)) if figures["differences"] else None,
        (tag("details", tag("summary", name), parts) if len(models) > 1 else parts for name, parts in models.items()),
        section("Cohort", sections.cohort(figures["cohort"])),
    )


def _differences(figures: Figures) -> Iterator[Html]:
    first = next(iter(figures["models"]))
    yield note(
        "Each figure is on the nodules for which both models have it, and both share each resample. A difference is "
        f"called better or worse where its interval excludes 0 and it rests on {MIN_PATIENTS} or more patients. No "
        "correction is made for the number of figures."
    )
    for name, differences in figures["differences"].items():
        yield tables.differences_table(first, name, differences)
        rows = [
            ForestRow(FIGURES[key].label, paired.difference)
            for key, paired in differences.items()
            if FIGURES[key].higher_is_better
        ]
        if rows:
            yield tag("figure", forest_chart(rows, f"{name} minus {first}", "+.3f"))


def _model(
    figures: Figures, reference: Reference, answers: Predictions, nodules: Sequence[AnsweredNodule]
) -> Iterator[Html]:
    yield tag(
        "div", pairs([("Weights", f"{figures['method']}, {figures['weights']}"), *headline(figures)]), class_="card"
    )
    yield section("Types", sections.types(figures))
    if agreement := figures["against_other_readers"]:
        yield section("Agreement with readers", note(sections.READERS), tables.readers_table(agreement))
    yield section("Errors that lower the follow-up", sections.errors(figures))
    yield section("Outline and size", sections.size(figures["size"], reference, answers))
    yield section("Malignancy score", sections.score(figures["score"]))
    yield section("Subgroups", tables.subgroups_table(figures))
    yield section("Worst cases", _worst_cases(figures, nodules))


def _worst_cases(figures: Figures, nodules: Sequence[AnsweredNodule]) -> Iterator[Html]:
    yield note(
        f"The axial slice through the listed point, in the lung window, {USUAL_WIDTH_MM} mm across unless stated."
    )
    yield tag("p", color_key(MODEL_COLOR, "the model's outline"), color_key(REFERENCE_COLOR, "the list's, if any"))
    for heading, cases in figures["worst_cases"].items():
        pictures = (
            figure(
                data_uri(patch.picture(figures["method"])),
                [
                    tag("strong", case.id),
                    f" ({patch.width_mm} mm across)" * (patch.width_mm != USUAL_WIDTH_MM),
                    tag("br"),
                    case.fault,
                ],
                alt=case.id,
            )
            for case, patch in ((case, nodules[case.nodule].patch) for case in cases)
        )
        yield tag("h3", heading)
        yield tag("div", pictures, class_="gallery worst")
