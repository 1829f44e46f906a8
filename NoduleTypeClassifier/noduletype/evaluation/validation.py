"""Validates one or more sets of weights on a list: the figures, their differences, and their files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import __version__
from ..base.output import check_output, whole_files, write_text
from ..base.statistics import RESAMPLES, Bootstrap, Share
from ..base.values import counted, yes_no_unknown
from ..errors import InputError
from ..io.nodule_list import ListedNodule, NoduleList
from ..io.tables import write_csv
from ..report.result_rows import is_results
from .answering import AnsweredNodule
from .cohort import cohort
from .differences import paired_differences
from .figures import FIGURES, PAGE, model_figures, to_json
from .labels import is_no_nodule
from .measures import Figures
from .predictions import ANSWER_COLUMNS, Predictions
from .reference import NoduleLabels, Reference
from .validation_page import validation_page
from .worst_cases import SHOWN, WorstCase, worst_cases

FORMAT_VERSION = 1
ANSWERS = "answers.csv"
REFERENCE_COLUMNS = ("type", "long_mm", "short_mm", "volume_mm3", "outline", "outcome", "malignancy", "diagnosis")
_FILES = (PAGE, FIGURES, ANSWERS)


def check_validation(nodules: NoduleList, readers_path: Path | None, folder: Path, must_match: bool = False) -> None:
    """Raise InputError for labels that cannot be read or files that cannot be written. Call it before the long work.

    With `must_match`, the readers' file has to have a reading of some nodule of the list.
    """
    table = nodules.table
    for name in _FILES:
        check_output(folder / name, filter(None, (table.path, readers_path)))
    if is_results(table):
        raise InputError(f"{table.path} holds results, which are the model's own. Give a list of reference labels.")
    entries = [entry for entry in nodules.entries if not entry.error]
    reference = Reference.of(table, [NoduleLabels.of(entry) for entry in entries], readers_path)
    has_labels = any(entry.row.parse(name, str) for entry in entries for name in REFERENCE_COLUMNS)
    if entries and not (has_labels or reference.readings):
        raise InputError(f"{table.path} has nothing to compare with. Fill in any of: {', '.join(REFERENCE_COLUMNS)}.")
    if entries and must_match and not reference.readings:
        raise InputError(f"No id in {readers_path} is one of the ids in {table.path}.")
    name, count = Counter(entry.id for entry in nodules.entries).most_common(1)[0]
    if count > 1 and reference.readings:
        raise InputError(f"The id {name} occurs twice in {table.path}, so {readers_path} cannot be matched to it.")


class Validation:
    """The figures of each model, and each later model's differences from the first.

    Nodules of patients that any model was trained on are left out, unless they are to be kept or there are no others.
    Points that the list gives as "not a nodule" count in one figure of their own.
    """

    def __init__(
        self,
        answered: Sequence[AnsweredNodule],
        errors: Mapping[ListedNodule, str],
        readers_path: Path | None = None,
        keep_training_scans: bool = False,
    ) -> None:
        if not answered:
            raise InputError(f"No row of the list could be answered. The first: {next(iter(errors.values()))}")
        self._answered, self._errors = answered, errors
        new = [nodule for nodule in answered if not any(nodule.trained_on.values())]
        has_new = not all(is_no_nodule(each.entry.row) for each in new)
        self._counted = new if has_new and not keep_training_scans else answered
        self._trained_on_count = len(answered) - len(new)
        self._nodules = [each for each in self._counted if not is_no_nodule(each.entry.row)]
        self._non_nodules = [each for each in self._counted if is_no_nodule(each.entry.row)]
        if not self._nodules:
            raise InputError("The list gives every point that could be answered as not a nodule. Add some nodules.")
        self.reference = Reference.of(answered[0].entry.row.table, [n.labels for n in self._nodules], readers_path)
        self.answers = {
            name: Predictions.from_rows(range(len(self._nodules)), [nodule.answers[name] for nodule in self._nodules])
            for name in answered[0].answers
        }

    @cached_property
    def figures(self) -> Figures:
        (_, first), *others = self.answers.items()
        return {
            "version": FORMAT_VERSION,
            "software": __version__,
            "resamples": RESAMPLES,
            "nodules": len(self._nodules),
            "patients": len(set(self.reference["patient"])),
            "cautions": list(self._cautions()),
            "models": {name: self._model_figures(name) for name in self.answers},
            "differences": {name: paired_differences(self.reference, first, answers) for name, answers in others},
            "cohort": cohort(self.reference),
        }

    def write(self, folder: Path, title: str = "Validation", verdict: str = "") -> None:
        """Write the page, the figures and every answer into a folder, all or none."""
        pictured = [*self._nodules, *self._non_nodules]
        page = validation_page(title, verdict, self.figures, self.reference, self.answers, pictured)
        columns = ("id", "line", "model", "weights", "counted", "trained_on", "error", *ANSWER_COLUMNS)
        rows = sorted(self._rows(), key=lambda row: row["line"])
        with whole_files(folder, _FILES) as draft:
            write_text(draft / PAGE, page)
            write_text(draft / FIGURES, to_json(self.figures))
            write_csv(draft / ANSWERS, columns, ([row.get(name) for name in columns] for row in rows))

    def _model_figures(self, name: str) -> Figures:
        def distinct(key: str) -> str:
            return ", ".join(dict.fromkeys(filter(None, (nodule.answers[name][key] for nodule in self._counted))))

        return {
            "weights": distinct("weights"),
            "trained_on": dict(Counter(yes_no_unknown(nodule.trained_on[name]) for nodule in self._counted)),
            **model_figures(self.reference, name, self.answers[name], distinct("score_name")),
            "no_nodule_on_non_nodules": self._rejected_share(name),
            "worst_cases": {**worst_cases(self.reference, self.answers[name]), **self._taken_for_nodules(name)},
        }

    def _rejected_share(self, name: str) -> Share | None:
        if not self._non_nodules:
            return None
        bootstrap = Bootstrap([each.labels.patient for each in self._non_nodules])
        return bootstrap.share([not each.answers[name]["is_nodule"] for each in self._non_nodules])

    def _taken_for_nodules(self, name: str) -> dict[str, list[WorstCase]]:
        """List the first non-nodules that a model gave a type. They are numbered after the nodules."""
        numbered = enumerate(self._non_nodules, len(self._nodules))
        cases = [WorstCase(number, each.labels.id, "") for number, each in numbered if each.answers[name]["is_nodule"]]
        return {"Not a nodule, but taken for one": cases[:SHOWN]} if cases else {}

    def _cautions(self) -> Iterator[str]:
        if self._errors:
            yield f"Left out: {counted(len(self._errors), 'row')} with an error, which {ANSWERS} gives."
        if all(answers.is_nodule.mean() < 0.5 for answers in self.answers.values()):
            yield "The model finds no nodule at most points. If they are in RAS, name the columns r, a, s."
        seen = f"{counted(self._trained_on_count, 'nodule')} of patients that the weights were trained on"
        if len(self._counted) < len(self._answered):
            yield f"Left out: {seen}."
        elif self._trained_on_count:
            yield f"These figures flatter the model and do not validate it: they count {seen}."
        if unknown := sum(
            None in each.trained_on.values() and not any(each.trained_on.values()) for each in self._counted
        ):
            yield (
                f"For {counted(unknown, 'nodule')} it is unknown whether the weights were trained on the scan, because "
                "the image is a crop or has thick slices, or the weights have no full record of their scans."
            )

    def _rows(self) -> Iterable[dict[str, Any]]:
        for entry, error in self._errors.items():
            yield {"id": entry.id, "line": entry.row.line, "counted": "no", "error": error}
        in_figures = set(self._counted)
        for nodule in self._answered:
            for name, answer in nodule.answers.items():
                yield {
                    **{key: round(value, 4) if isinstance(value, float) else value for key, value in answer.items()},
                    **{"id": nodule.entry.id, "line": nodule.entry.row.line, "model": name},
                    "counted": yes_no_unknown(nodule in in_figures),
                    "trained_on": yes_no_unknown(nodule.trained_on[name]),
                }
