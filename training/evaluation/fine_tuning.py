"""Compares fine-tuned weights with those that they started from, on patients that the tuning never saw."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from noduletype.analysis.analyzer import Analyzer
from noduletype.base.values import counted
from noduletype.evaluation.answering import answer_nodules
from noduletype.evaluation.differences import FIGURES, PairedDifference, difference_lines
from noduletype.evaluation.figures import PAGE
from noduletype.evaluation.headline import aligned
from noduletype.evaluation.reference import NoduleLabels, Reference
from noduletype.evaluation.validation import Validation
from noduletype.io.nodule_list import read_nodule_list

from ..data.splits import assign_folds
from ..settings import RunSettings

FOLDER = "before-and-after"


def check_labels(settings: RunSettings) -> None:
    """Refuse, before the training, a cell that only the comparison after it would read."""
    nodules = read_nodule_list(settings.list)
    Reference.of(nodules.table, [NoduleLabels.of(entry) for entry in nodules.entries], settings.readers)


def report_fine_tuning(settings: RunSettings, tuned: Mapping[int, Path], folder: Path, device: str) -> None:
    """Write and print the comparison. `tuned` has, for each test fold, weights that neither trained nor chose on it."""
    entries, start = read_nodule_list(settings.list).entries, Analyzer(settings.start_from, device)
    folds, answered, errors = assign_folds(entries, settings.seed), [], {}
    for test_fold, path in tuned.items():
        held_out = [entry for entry, fold in zip(entries, folds) if fold == test_fold]
        own_answered, own_errors = answer_nodules(held_out, {"before": start, "after": Analyzer(path, device)})
        answered += own_answered
        errors.update(own_errors)
    validation = Validation(answered, errors, settings.readers)
    figures = validation.figures
    differences = figures["differences"]["after"]
    validation.write(folder / FOLDER, "Before and after fine-tuning", verdict(differences))
    patients = counted(figures["patients"], "held-out patient")
    print(f"\nBefore and after, on {counted(figures['nodules'], 'nodule')} of {patients}; 95% intervals.")
    print(aligned(difference_lines(differences)), *figures["cautions"], verdict(differences), sep="\n")
    print(f"Report: {folder / FOLDER / PAGE}")


def verdict(differences: Mapping[str, PairedDifference]) -> str:
    """Say whether fine-tuning helped. A loss is never left unsaid because of a gain."""

    def figures(gain: int, *, clear: bool) -> str:
        keys = (key for key, paired in differences.items() if (paired.gain, paired.is_clear) == (gain, clear))
        return "; ".join(FIGURES[key].label for key in keys)

    better, perhaps_worse = figures(1, clear=True), figures(-1, clear=False)
    if worse := figures(-1, clear=True):
        rest = f"It improved: {better}." if better else "Keep the weights that you started from."
        return f"Fine-tuning made things worse: {worse}. {rest}"
    doubt = f" Worse, though it may be chance: {perhaps_worse}." if perhaps_worse else ""
    if better:
        return f"Fine-tuning improved: {better}.{doubt}"
    opening = "may have made things worse" if perhaps_worse else "made no clear difference"
    return f"Fine-tuning {opening}.{doubt} Nothing is clearly better, so there is no reason yet to use the new weights."
