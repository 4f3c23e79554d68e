"""From a template and its charts to HTML that needs no other file."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import StringIO
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from minrisk.atomic import replacing
from minrisk.errors import counted, percent, printable
from minrisk.report.drawing import figure_of
from minrisk.summary import Cell, Chart, Facts, Summary, Table
from minrisk.version import __version__

_ROOT = re.compile(r'.*?<svg [^>]*?(viewBox="[^"]*")[^>]*>', re.DOTALL)
_GROUP_NAME = re.compile(r'<g id="[^"]*"')  # the same in every chart, and never referred to
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


@contextmanager
def house_style() -> Iterator[None]:
    """Draw a page's charts the same whatever the user's Matplotlib settings, and restore those."""
    with style.context(["default", {"svg.fonttype": "none"}]), warnings.catch_warnings():
        # The browser sets the text, so it does not matter which letters Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


@house_style()
def summary_page(
    summary: Summary,
    draw: Callable[[], list[Chart]] = list,
    template: str = "summary.html",
    tables_above: int = 0,
    **values: Any,
) -> str:
    """The page of a summary. Its first paragraph leads, and `tables_above` precede the charts.

    `draw` gives the charts, and is called here so that they are in the house style.
    Another `template` extends summary.html, and gets the further `values`.
    """
    parts = list(summary.parts)
    lead = summary.lead
    if not lead and parts and not isinstance(parts[0], Table | Facts):
        lead = list(map(str, parts.pop(0)))
    tables = (i for i, part in enumerate(parts) if isinstance(part, Table))
    first = next(islice(tables, tables_above, None), len(parts))
    layout = {"lead": lead, "above": parts[:first], "charts": draw(), "below": parts[first:]}
    return render(template, summary=summary, **layout, **values)


def save_page(path: str | os.PathLike[str], html: str) -> None:
    """Write a page whole, or not at all."""
    with replacing(path, kind="page") as file:
        file.write(html.encode())


def _svg(figure: Figure, label: str) -> Markup:
    drawn = StringIO()
    # A salt makes the page repeatable, and one for each chart keeps their clip paths apart.
    with style.context({"svg.hashsalt": label}):
        figure.savefig(drawn, format="svg", metadata=_NO_METADATA, facecolor="none")
    _, box, body = _ROOT.split(drawn.getvalue(), maxsplit=1)
    root = Markup('<svg role="img" aria-label="{}" {}>').format(printable(label), Markup(box))
    return root + Markup(re.sub(r">\n\s*<", "><", _GROUP_NAME.sub("<g", body)))


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup) else printable(value)


_TEMPLATES = Environment(
    loader=PackageLoader("minrisk.report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
)
_TEMPLATES.globals["version"] = __version__
_TEMPLATES.tests |= {
    "cell": lambda cell: isinstance(cell, Cell),
    "facts": lambda part: isinstance(part, Facts),
    "table": lambda part: isinstance(part, Table),
}
_TEMPLATES.filters |= {
    "counted": counted,
    "figure": figure_of,
    "share": percent,
    "spelled": format,
    "svg": _svg,
}
