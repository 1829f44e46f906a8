"""Lays out the report as one self-contained page. It names cases by their neutral ids only."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ....base.page import Html, join, page, pairs, table, tag
from ....base.values import counted
from ...terms import Mode
from ..analysis import Analysis
from ..methods import methods
from ..summary import cautions, headlines
from . import agreement, cases, diagnosis, effects, readers
from .parts import Charts, note

_MARK = "observer-study-report"
_FILES_IN_PAGE = re.compile(rf'<div id="{_MARK}"(?: data-files="([^"]*)")?>')
_OWN_FILE_NAME = re.compile(r"[a-z0-9_-]+\.(csv|svg|txt)")
# Up to release 0.3.0 the page did not name its files, which were always these.
_FIRST_FILES = "answers.csv labels.csv cases.csv pairs.csv averages.csv confusion.csv readers.csv"
_MODES = {
    Mode.BLINDED: "blinded: readers never saw a model",
    Mode.SEQUENTIAL: "sequential: readers answered, saw the model, and could revise",
    Mode.ASSISTED: "assisted: readers saw the model from the start",
    Mode.CROSSOVER: "crossover: each case was read unaided in one session, and with the model in the other",
}


def report_page(analysis: Analysis, other_files: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Return the page, and each of its charts by the name of its file. The page names all files of the report."""
    charts = Charts()
    contents = {
        "Main results": _headlines(analysis),
        "Cohort": _cohort(analysis),
        "With the model against without": effects.with_against_without(analysis, charts),
        "What the model changed": readers.changes(analysis),
        "Readers against the model alone": effects.against_the_model(analysis),
        "Diagnostic accuracy": diagnosis.diagnostic_accuracy(analysis, charts),
        **{f"Agreement on {r.question.name}": agreement.between_observers(r, charts) for r in analysis.questions},
        "Each reader against themselves": agreement.within_readers(analysis, charts),
        "Subgroups": effects.subgroups(analysis, charts),
        "The model's cautions": cases.cautions(analysis.study),
        "Readers and reading times": readers.times(analysis),
        "The most disputed cases": cases.gallery(analysis),
        "Methods": _methods(analysis),
    }
    sections = list(enumerate(((title, content) for title, content in contents.items() if content), 1))
    files = [*other_files, *charts.files]
    warnings = (tag("p", sentence, class_="warning") for sentence in cautions(analysis))
    markup = page(
        f"Observer study: {os.fsencode(analysis.study.folder.resolve().name).decode(errors='replace')}",
        tag("div", _facts(analysis), warnings, id=_MARK, data_files=" ".join(files)),
        tag("nav", (tag("a", title, href=f"#section-{number}") for number, (title, _) in sections)),
        (tag("section", tag("h2", title), content, id=f"section-{number}") for number, (title, content) in sections),
        note(f"Beside this page: {', '.join(other_files)}, and each chart as the file that its caption names."),
        css=Path(__file__).with_name("page.css").read_text(encoding="utf-8"),
    )
    return markup, charts.files


def files_named_in(markup: str) -> list[str]:
    """List the files that were written with a page. It is empty if the page is not a study's report."""
    found = _FILES_IN_PAGE.search(markup)
    return list(filter(_OWN_FILE_NAME.fullmatch, (found[1] or _FIRST_FILES).split())) if found else []


def _facts(analysis: Analysis) -> Html:
    study = analysis.study
    patients, scans = len({case.patient for case in study.cases}), len({case.scan for case in study.cases})
    sample = "a sample balanced on the reference" if study.balanced else "the whole list"
    facts = [
        ("Design", _MODES[study.mode] + ("; read twice" if study.protocol.repeats > 1 else "")),
        ("Cases", f"{len(study.cases):,} in {counted(scans, 'scan')} of {counted(patients, 'patient')}; {sample}"),
        ("Readers", f"{len(analysis.readers)}, of whom {len(analysis.readers) - len(analysis.unfinished)} finished"),
        *((f"Question “{question.name}”", question.text) for question in study.questions),
    ]
    for place, (name, weights) in enumerate(study.models.items()):
        shown = "; shown to the readers" if place == 0 and study.mode is not Mode.BLINDED else ""
        facts.append((f"Model “{name}”", f"weights {weights}{shown}"))
    if record := study.record:
        facts.append(("Created", f"{record.created[:10]} with version {record.software_version}; seed {study.seed}"))
        facts.append(("SHA-256 of the list", record.list_sha256))
    return pairs(facts)


def _headlines(analysis: Analysis) -> Html:
    groups = [
        tag("div", tag("h3", group), pairs((each.name, each.figure) for each in members))
        for group, members in itertools.groupby(headlines(analysis), lambda headline: headline.group)
    ]
    return join(tag("div", groups, class_="headlines"), note("With 95% intervals.")) if groups else Html()


def _cohort(analysis: Analysis) -> Html:
    rows = []
    for name, members in itertools.groupby(analysis.cohort.rows, lambda row: row.characteristic):
        rows += [(None if place else name, row.level, *row.cells) for place, row in enumerate(members)]
    caption = "Counts with their share of the column. A patient with nodules of both outcomes is in both columns."
    header = ("Characteristic", "", *analysis.cohort.columns)
    return table(header, rows, caption if len(header) > 4 else None, numbers=slice(2, None))


def _methods(analysis: Analysis) -> Html:
    return join(
        (tag("p", paragraph) for paragraph in methods(analysis)),
        note(
            "For a paper, add what the software cannot know: how the cases were chosen and scanned, how the reference "
            "and the outcome were established, the readers' experience, the primary endpoint, the reason for the "
            "sample size, and ethical approval."
        ),
    )
