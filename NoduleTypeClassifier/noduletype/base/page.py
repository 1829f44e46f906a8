"""Builds self-contained HTML pages. Whatever is not `Html` is text, and is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import __version__
from .statistics import Estimate, format_interval, format_number

_VOID = {"br", "hr", "img", "meta"}
_OFFLINE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup that goes into a page as it is. Never make one from a user's text."""


class Cell(NamedTuple):
    """A table's cell with a CSS class of its own, such as a shade."""

    content: object
    css_class: str | None


def join(*parts: object) -> Html:
    """Join text, markup, and lists or generators of them into one piece of markup. None is left out."""
    return Html("".join(map(_markup, parts)))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Make an element, as in `tag("p", "a < b", class_="muted")`.

    An underscore within an attribute's name becomes a hyphen.
    """
    attribute_text = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name in _VOID:
        return Html(f"<{name}{attribute_text}>")
    return Html(f"<{name}{attribute_text}>{join(*children)}</{name}>")


def section(heading: str, *children: object, css_class: str | None = None) -> Html:
    """Make a section. One with the class "whole" is not split between two printed pages."""
    return tag("section", tag("h2", heading), *children, class_=css_class)


def bullets(items: Iterable[object]) -> Html:
    return tag("ul", (tag("li", item) for item in items))


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], caption: object = None, *, numbers: slice | None = None
) -> Html:
    """Make a table. The columns that `numbers` selects are set to the right. A `Cell` keeps its own class."""
    number_columns = range(len(header))[numbers] if numbers else ()
    classes = ["number" if column in number_columns else None for column in range(len(header))]
    head = tag("tr", (tag("th", cell, scope="col", class_=kind) for cell, kind in zip(header, classes)))
    body = (tag("tr", map(_cell, row, classes)) for row in rows)
    title = tag("caption", caption) if caption else None
    return tag("div", tag("table", title, tag("thead", head), tag("tbody", body)), class_="scroll")


def stacked_estimate(estimate: Estimate, form: str = ".2f") -> Html:
    """Format an estimate for a wide table, with its interval on a second line."""
    value, interval = format_number(estimate.value, form), format_interval(estimate, form)
    return join(value, " ", tag("small", interval, class_="interval")) if interval else join(value)


def pairs(items: Iterable[tuple[object, object]]) -> Html:
    """Make a list of labels with their values."""
    return tag("dl", ([tag("dt", label), tag("dd", value)] for label, value in items))


def figure(data_uri: str, caption: object, alt: str | None = None) -> Html:
    """Make a picture with a caption. Several in `tag("div", ..., class_="gallery")` form a grid."""
    return tag("figure", tag("img", src=data_uri, alt=alt or caption), tag("figcaption", caption))


def page(title: str, *body: object, css: str = "") -> str:
    """Make a whole document, to be saved as UTF-8. It follows the light or dark theme, prints, and fetches nothing."""
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8") + css
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_OFFLINE),
        tag("title", title),
        tag("style", Html(style)),
    )
    footer = tag("footer", f"NoduleTypeClassifier {__version__}. Research software, not a medical device.")
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', tag('h1', title), *body, footer), lang='en')}\n"


def _markup(part: object) -> str:
    if part is None or isinstance(part, Html):
        return part or ""
    if isinstance(part, Iterable) and not isinstance(part, str):
        return join(*part)
    return html.escape(str(part))


def _cell(cell: object, column_class: str | None) -> Html:
    if isinstance(cell, Cell):
        return tag("td", cell.content, class_=cell.css_class)
    return tag("td", cell, class_=column_class)
