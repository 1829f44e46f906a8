"""Lays out the report as one self-contained page. It names cases by their neutral ids only."""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ..base.page import Cell, Html, join, page, pairs, section, stacked_estimate, table, tag
from ..base.statistics import RESAMPLES, format_estimate, format_number
from ..imaging.pictures import data_uri
from .agreement import Pair, Scores
from .analysis import Analysis, Changes, Phase
from .definition import PICTURE_MM, Study, StudyCase, picture_path
from .terms import LABELS, Label, Mode, Role

MARK = "observer-study-report"
GALLERY_SIZE = 12
_MOST_PAIRS_UNFOLDED = 15
_AFTER_THE_NAME = slice(1, None)  # the columns that hold numbers
_SHADE_COUNT = 5  # page.css has a class for each
_SHORT_LABELS = ("sol", "non", "part", "calc", "peri", "spic", "none")
_MODES = {
    Mode.BLINDED: "blinded: readers never saw a model",
    Mode.SEQUENTIAL: "sequential: readers answered, saw the model, and could revise",
    Mode.ASSISTED: "assisted: readers saw the model from the start",
}


def report_page(analysis: Analysis) -> str:
    study, main = analysis.study, analysis.phases[0]
    return page(
        f"Observer study: {os.fsencode(study.folder.resolve().name).decode(errors='replace')}",
        tag("div", _facts(analysis), _warnings(analysis), id=MARK),
        *(section(f"Agreement {_when(phase)}", _agreement(phase)) for phase in analysis.phases),
        section("What the model changed", _changes(analysis)) if analysis.changes else None,
        section("Readers and reading times", map(_times, analysis.phases)),
        section("The most disputed cases", _gallery(main)),
        *(section(f"Confusion matrices {_when(phase)}", _confusions(phase)) for phase in analysis.phases),
        section("How the figures are computed", _method(study)),
        css=Path(__file__).with_name("page.css").read_text(encoding="utf-8"),
    )


def _when(phase: Phase) -> str:
    if phase.study.mode is Mode.SEQUENTIAL:
        return "after seeing the model" if phase.model_seen else "before seeing the model"
    return "with the model in view" if phase.model_seen else "in blinded reading"


def _facts(analysis: Analysis) -> Html:
    study = analysis.study
    patients, scans = len({case.patient for case in study.cases}), len({case.scan for case in study.cases})
    sample = "a sample balanced on the reference" if study.balanced else "the whole list"
    facts = [
        ("Mode", _MODES[study.mode]),
        ("Cases", f"{len(study.cases)} in {scans} scans of {patients} patients; {sample}; seed {study.seed}"),
        ("Readers", f"{len(analysis.readers)}, of whom {len(analysis.readers) - len(analysis.unfinished)} finished"),
    ]
    for name in study.references:
        counts = Counter(case.references.get(name) for case in study.cases)
        spread = ", ".join(f"{counts[label]} {label or 'unlabelled'}" for label in (*LABELS, None) if counts[label])
        facts.append(("Reference", f"“{name}”: {spread}"))
    for place, (name, weights) in enumerate(study.models.items()):
        shown = "; shown to the readers" if place == 0 and study.mode is not Mode.BLINDED else ""
        facts.append(("Model", f"“{name}”: weights {weights}{shown}"))
    return pairs(facts)


def _warnings(analysis: Analysis) -> Iterator[Html]:
    return (tag("p", sentence, class_="warning") for sentence in analysis.cautions())


def _agreement(phase: Phase) -> Html:
    if not phase.agreement.pairs:
        return tag("p", "No case has been labelled by two observers yet.")
    averages = [(tag("strong", each.name), each.pair_count, each.scores) for each in phase.averages]
    each_pair = [(f"{pair.a} – {pair.b}", pair.n, pair.scores) for pair in phase.agreement.pairs]
    groups = [(group.name, group.case_count, format_estimate(group.kappa)) for group in phase.fleiss_kappas]
    return join(
        _scores_table("Mean over pairs", "Pairs", averages) if averages else None,
        table(("Group", "Cases", "Fleiss' κ (95% interval)"), groups, numbers=_AFTER_THE_NAME) if groups else None,
        tag("h3", "Cohen's κ for every pair"),
        _kappa_matrix(phase),
        _folded("Accuracy and F1 for every pair", len(each_pair), _scores_table("Pair", "Cases", each_pair)),
    )


def _scores_table(what: str, counted: str, rows: Iterable[tuple[object, int, Scores]]) -> Html:
    header = (what, counted, "Cohen's κ", "Accuracy", "Macro F1", *(f"F1 {label}" for label in LABELS))

    def cells(name: object, count: int, scores: Scores) -> Sequence[object]:
        return (
            name,
            count,
            stacked_estimate(scores.kappa),
            stacked_estimate(scores.accuracy, ".0%"),
            stacked_estimate(scores.macro_f1),
            *map(format_number, scores.f1_scores),
        )

    return tag("div", table(header, (cells(*row) for row in rows), numbers=_AFTER_THE_NAME), class_="scores")


def _kappa_matrix(phase: Phase) -> Html:
    names = list(phase.roles)
    kappas = {(pair.b, pair.a): pair.scores.kappa for pair in phase.agreement.pairs}

    def cell(row: int, column: int) -> object:
        kappa = kappas.get((names[row], names[column]))
        if kappa is None:
            return "–" if column < row else None
        return _shaded(stacked_estimate(kappa), kappa.value)

    rows = ([names[row], *(cell(row, column) for column in range(len(names) - 1))] for row in range(1, len(names)))
    return tag("div", table(("", *names[:-1]), rows, "With 95% intervals."), class_="matrix")


def _shaded(content: object, share: float) -> Cell:
    """Make a cell that is shaded more deeply for a higher share, from 0 to 1."""
    return Cell(content, f"shade{math.ceil(_SHADE_COUNT * min(share, 1))}" if share > 0 else None)


def _folded(summary: str, pair_count: int, *children: object) -> Html:
    return tag("details", tag("summary", summary), *children, open="" if pair_count <= _MOST_PAIRS_UNFOLDED else None)


def _changes(analysis: Analysis) -> Html:
    has_reference = bool(analysis.study.references)
    header = ["Reader", "Cases", "Differed from the model", "Changed", "To the model's", "From the model's", "Other"]
    if has_reference:
        header += ["To the reference's", "From the reference's"]

    def cells(name: object, each: Changes) -> Sequence[object]:
        share = f"{each.changed} ({each.changed / each.cases:.0%})" if each.cases else 0
        counts = (each.cases, each.differed, share, each.to_model, each.from_model, each.elsewhere)
        return (name, *counts, each.corrected, each.spoiled) if has_reference else (name, *counts)

    everyone = Changes.total(analysis.changes.values())
    rows = [*(cells(name, each) for name, each in analysis.changes.items()), cells(tag("strong", "All"), everyone)]
    moves = np.array([[everyone.moves[first, last] for last in LABELS] for first in LABELS])
    caption = "Each first answer against the same reader's last answer after seeing the model."
    return join(
        table(header, rows, caption, numbers=_AFTER_THE_NAME),
        _count_matrix(moves, "Changed answers. Rows: the first answer; columns: the last.") if moves.any() else None,
    )


def _times(phase: Phase) -> Html:
    rows = []
    for name, by_case in phase.seconds.items():
        seconds, answers = list(by_case.values()), phase.answers[name].values()
        confidences = [answer.confidence for answer in answers if answer.confidence]
        rows.append(
            (
                name,
                len(seconds),
                len(phase.study.cases) - len(seconds),
                "{:.1f} ({:.1f} to {:.1f})".format(*np.percentile(seconds, [50, 25, 75])) if seconds else "–",
                f"{sum(seconds) / 60:.1f}",
                f"{np.mean(confidences):.1f}" if confidences else "–",
                sum(bool(answer.comment) for answer in answers),
            )
        )
    header = ("Reader", "Answered", "Open", "Median seconds (quartiles)", "Minutes", "Mean confidence", "Comments")
    caption = f"Answers {_when(phase)}. A case's time is that on screen, over all visits."
    return table(header, rows, caption, numbers=_AFTER_THE_NAME)


def _gallery(phase: Phase) -> Html:
    cards = [_card(phase, case, labels) for case, labels in phase.most_disputed(GALLERY_SIZE)]
    if not cards:
        return tag("p", "No two observers differ on any case.")
    about = f"Answers {_when(phase)}. Axial, coronal and sagittal, {PICTURE_MM} mm across, in a lung window."
    return join(tag("p", about, class_="muted small"), tag("div", cards, class_="disputed"))


def _card(phase: Phase, case: StudyCase, labels: dict[str, Label]) -> Html:
    voters = defaultdict(list)
    for name, label in labels.items():
        probability = case.verdicts[name].probability if phase.roles[name] is Role.MODEL else None
        voters[label].append(name if probability is None else f"{name} ({probability:.0%})")
    votes = sorted(voters.items(), key=lambda item: -len(item[1]))
    trained = [name for name, was in case.trained_on.items() if was]
    comments = ((name, answers[case.id].comment) for name, answers in phase.answers.items() if case.id in answers)
    caption = tag(
        "figcaption",
        tag("strong", case.id),
        tag("span", f"in the training data of {', '.join(trained)}", class_="flag") if trained else None,
        pairs((label, ", ".join(names)) for label, names in votes),
        (tag("p", f"{name}: “{comment}”") for name, comment in comments if comment),
    )
    return tag("figure", _picture(phase.study, case), caption)


def _picture(study: Study, case: StudyCase) -> Html:
    try:
        with Image.open(picture_path(study.folder, case.id)) as picture:
            return tag("img", src=data_uri(picture), alt=f"Three planes through case {case.id}")
    except OSError:
        return tag("p", "This case's picture is missing from the study folder.", class_="warning")


def _confusions(phase: Phase) -> Html:
    def matrix(pair: Pair) -> Html:
        return _count_matrix(pair.confusion, f"Rows: {pair.a}; columns: {pair.b}.")

    every_pair = phase.agreement.pairs
    return _folded("One for every pair", len(every_pair), tag("div", map(matrix, every_pair), class_="confusions"))


def _count_matrix(counts: np.ndarray, caption: str) -> Html:
    header = ("", *(tag("abbr", short, title=label) for short, label in zip(_SHORT_LABELS, LABELS)))
    rows = (
        [label, *(_shaded(count or None, count / max(sum(row), 1)) for count in row)]
        for label, row in zip(LABELS, counts.tolist())
    )
    return tag("div", table(header, rows, caption), class_="matrix counts")


def _method(study: Study) -> Iterator[Html]:
    references = "Reference labels count as a human observer, but not as a reader. " if study.references else ""
    sentences = [
        "Each pair is compared on the cases that both have labelled. A reader's label is their last answer; answers "
        "given before and after seeing the model are never pooled. A model's “no nodule” counts as “not a nodule”.",
        f"Intervals span the middle 95% of {RESAMPLES:,} resamples of patients, each drawn with all of their cases. "
        "A dash marks what is undefined, such as F1 for a label that neither observer used. Macro F1 is the mean over "
        "the other labels.",
        "Averages weight each pair by its number of cases, so with finished readers they are plain means. "
        f"{references}Fleiss' κ uses every case that has two or more labels.",
    ]
    return (tag("p", sentence, class_="muted small") for sentence in sentences)
