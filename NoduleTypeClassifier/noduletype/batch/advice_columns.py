"""The inputs of `nodule-type risk` as optional columns of a list, and the columns of advice that they bring."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..base.values import parse_number
from ..case import Comparison
from ..case.facts import facts_of
from ..errors import InputError
from ..finding import Finding
from ..guidelines import INPUTS, ROW_COLUMNS, Advice, Assessment, Facts, Group, Kind, assess
from ..imaging.scan import Scan
from ..io.tables import Table, TableRow
from ..report import Review
from ..report.comparison_rows import COMPARISON_COLUMNS
from ..report.result_rows import RESULT_COLUMNS, Status, is_results

ADVICE_COLUMNS = (*ROW_COLUMNS, "advice_basis")


def input_columns(table: Table) -> list[str]:
    """Name the guideline inputs that a list has."""
    models_own: tuple[str, ...] = RESULT_COLUMNS if is_results(table) else ()
    if models_own and table.has("volume_error"):  # then the earlier sizes are the model's as well
        models_own += COMPARISON_COLUMNS
    return [name for name in INPUTS if table.has(name) and name not in models_own]


def advice_cells(
    row: TableRow, names: list[str], scan: Scan, finding: Finding, insist: bool, comparison: Comparison | None
) -> tuple[dict[str, Any], str]:
    """Return the row's ADVICE_COLUMNS, and what its message must say of them.

    The list's values outrank the model's and DICOM's. A bad one gives the status "no advice" and the reason.
    """
    try:
        return _advice_cells(row, names, scan, finding, insist, comparison)
    except InputError as error:  # the model's answer does not depend on these columns, and stands
        return {"status": Status.NO_ADVICE.value}, f"No advice: {error.for_files}"


def _advice_cells(
    row: TableRow, names: list[str], scan: Scan, finding: Finding, insist: bool, comparison: Comparison | None
) -> tuple[dict[str, Any], str]:
    given = {name: value for name in names if (value := _value(row, name)) is not None}
    review = Review.from_row(finding, given)
    # Whoever wrote the list has not seen the model's answer, so "solid" there does not deny spiculation.
    review = replace(review, insisted=insist, comparison=comparison, typed={"spiculated": None, **review.typed})
    _check_against_model(given, review)
    resolved = bool(given.get("resolved"))
    if resolved:
        review = Review.from_row(None, given)  # nothing is left for the model to describe
    if not review.is_reported:
        return {}, ""
    from_headers = facts_of(scan)
    patient = {**from_headers, **given}
    # The date is of use, and worth naming, only beside an earlier one.
    worth_naming = ("age", "sex", "scan_date") if "earlier_date" in given else ("age", "sex")
    from_dicom = [name for name in worth_naming if name in from_headers]
    assessment = assess(Facts.of(patient, confirmed=True)) if resolved else review.assess(patient)
    if assessment.refusal:
        raise InputError(assessment.refusal)
    sources = {
        "the list": list(given),
        "the model": [name for name in review.values if name not in given],
        "DICOM": [name for name in from_dicom if name not in given],
        "the earlier scan": [name for name in assessment.facts.values if comparison and _is_compared(name, given)],
    }
    basis = " ".join(f"From {source}: {', '.join(used)}." for source, used in sources.items() if used)
    kind = "resolved" if resolved else assessment.facts.nodule.type
    cells = {**assessment.to_row(), "advice_basis": f"Advice for a {kind} nodule. {basis}"}
    heavier = _heavier_if_unconfirmed(review, assessment, patient)
    for key, advice in heavier.items():
        cells[key] += f" Without the list's type: {advice.summary}"
    lightened = f"The list's type, {review.type}, counts as confirmed and lightens the advice." if heavier else ""
    return cells, f"{review.lobe_query} {lightened}".strip()


def _is_compared(name: str, given: dict[str, Any]) -> bool:
    return INPUTS[name].group is Group.EARLIER and name not in given


def _check_against_model(given: dict[str, Any], review: Review) -> None:
    """Refuse values of the list that contradict what the model fills in for the rest."""
    if given.get("resolved") and review.finding and review.finding.is_nodule:
        raise InputError("The list says that the nodule has resolved, but the model finds one at this point.")
    if "short_mm" in given and "long_mm" not in given and review.size:
        long_mm = round(review.size.long_mm, 1)
        if given["short_mm"] > long_mm:
            raise InputError(
                f"Short axis ({given['short_mm']:g} mm) cannot exceed the model's long axis ({long_mm:g} mm). "
                "Give the long axis too."
            )


def _heavier_if_unconfirmed(review: Review, assessment: Assessment, patient: dict[str, Any]) -> dict[str, Advice]:
    """Find the advice that the list's type has lightened. Its labels may never have been meant to confirm anything."""
    unconfirmed = replace(review, chosen_type=None)
    if not review.confirmed or not unconfirmed.is_nodule:
        return {}
    advice = unconfirmed.assess(patient).advice
    return {
        key: other
        for key, other in advice.items()
        if other.urgency > assessment.advice[key].urgency and not other.is_same_care(assessment.advice[key])
    }


def _value(row: TableRow, name: str) -> Any:
    field = INPUTS[name]

    def parse(text: str) -> Any:
        if field.kind is Kind.NUMBER:  # only the table knows whether its 1.234 is about one
            return field.parse(parse_number(field.without_unit(text), row.table.decimal_marks))
        return field.parse(text)

    return row.parse(name, parse)
