"""Writes the contact sheet, on which the organiser sees every case before a reader does."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..base.output import write_text
from ..base.page import Html, bullets, page, pairs, tag
from ..base.values import counted
from .definition import PICTURE_MM, Study, StudyCase, picture_path

CONTACT_SHEET_FILE = "cases.html"
CASES_A_PAGE = 500
_CSS = """
body { max-width: 80rem; }
.gallery { grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)); }
figure dl { gap: 0 0.5rem; margin: 0.1rem 0; }
figure strong, figure dd { color: var(--ink); }
figure .warning { margin: 0.2rem 0; padding: 0.1rem 0.5rem; }
"""


class ContactSheet:
    """`lines` are the cases' lines in the list, and `doubts` what looks wrong in some. Both go by case id."""

    def __init__(self, study: Study, lines: Mapping[str, int], doubts: Mapping[str, Sequence[str]]) -> None:
        self._study, self._lines, self._doubts = study, lines, doubts
        self._practice_ids = {case.id for case in study.practice_cases}
        cases = sorted((*study.cases, *study.practice_cases), key=lambda case: (case.id not in doubts, lines[case.id]))
        self._pages = [cases[start : start + CASES_A_PAGE] for start in range(0, len(cases), CASES_A_PAGE)]

    def write(self, warnings: Sequence[str]) -> None:
        """Write all pages into the study's folder."""
        names = [CONTACT_SHEET_FILE, *(f"cases-{number}.html" for number in range(2, len(self._pages) + 1))]
        links = tag("p", "Pages: ", ([tag("a", number, href=name), " "] for number, name in enumerate(names, 1)))
        for name, cases in zip(names, self._pages):
            text = self._page("The cases of the study", cases, warnings, links if len(names) > 1 else None)
            write_text(self._study.folder / name, text)

    def write_refusal(self, path: Path, problems: Sequence[str]) -> None:
        """Write the first page, on which the doubtful cases come first, for a study that is not created."""
        write_text(path, self._page("The study was not created", self._pages[0], problems, None))

    def _page(self, title: str, cases: list[StudyCase], warnings: Sequence[str], links: Html | None) -> str:
        shown = counted(len(self._lines), "case")
        if len(cases) < len(self._lines):
            shown = f"{len(cases)} of {shown}"
        about = (
            f"{shown}, the doubtful ones first. Each is axial, coronal and sagittal, {PICTURE_MM} mm across, with the "
            "listed point at the centre. Keep this page from the readers."
        )
        warning = tag("div", bullets(warnings), class_="warning") if warnings else None
        gallery = tag("div", map(self._figure, cases), class_="gallery")
        return page(title, tag("p", about, class_="muted"), warning, links, gallery, css=_CSS)

    def _figure(self, case: StudyCase) -> Html:
        encoded = base64.b64encode(picture_path(self._study.folder, case.id).read_bytes()).decode()
        picture = tag("img", src=f"data:image/png;base64,{encoded}", alt=f"Case {case.id} in three planes")
        own_id = next((cell for column, cell in case.listed.items() if column.lower() == "id"), "")
        names = (f"Line {self._lines[case.id]}", own_id, case.id, "practice" if case.id in self._practice_ids else "")
        doubts = (tag("p", doubt, class_="warning") for doubt in self._doubts.get(case.id, ()))
        caption = tag("figcaption", tag("strong", " · ".join(filter(None, names))), doubts, pairs(self._facts(case)))
        return tag("figure", picture, caption)

    def _facts(self, case: StudyCase) -> Iterator[tuple[str, str]]:
        yield from case.references.items()
        for question in self._study.questions:
            if question.name in case.reference_values:
                yield question.name, question.worded(case.reference_values[question.name])
        if case.outcome is not None:
            yield "outcome", "malignant" if case.outcome else "benign"
        for model, verdict in case.verdicts.items():
            size = "" if verdict.long_mm is None else f", {verdict.long_mm:.1f} mm"
            trained_on = " It was trained on this patient." if case.trained_on[model] else ""
            yield model, f"{verdict.label}{size}. {' '.join(verdict.cautions)}{trained_on}"
