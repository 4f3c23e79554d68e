"""What all charts share: their size, their colours, and labels that stay plain text."""

from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from minrisk import errors
from minrisk.arrays import Floats
from minrisk.errors import MinriskError, printable

# Okabe and Ito's colours, which stay apart for most colour-blind readers, and three more.
BLUE, RED, GREY, INK = "#0072b2", "#d55e00", "#9aa4b0", "#3c4654"
_COLOURS = BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5e4fa2", "#8c6d31", "#333333"
_RULE = "#e4e8ed"
_WIDTH, HEIGHT = 4.5, 3.0  # inches: small enough that a phone shows the text at a readable size
_TEXT_SIZE = 10
_LONGEST_LABEL = 30
_LONGEST_KEY = 44
_LONGEST_TITLE = 56
_LEGEND_WIDTH = 60  # characters


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def canvas(
    x: object = "", y: object = "", height: float = HEIGHT, percent: str = ""
) -> tuple[Figure, Axes]:
    """An empty chart with these titles on its axes. `percent` names any of shares: x, y or xy."""
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.add_subplot(axisbelow=True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(GREY)
    axes.tick_params(labelsize=_TEXT_SIZE, labelcolor=INK, color=GREY, left=False, which="both")
    axes.grid(axis="y", color=_RULE)
    for name, axis, title in ("x", axes.xaxis, x), ("y", axes.yaxis, y):
        axis.set_label_text(_cut(title, _LONGEST_TITLE), **_plain())
        number_ticks(axis, percent=name in percent)
    return figure, axes


def rows_canvas(names: Sequence[object], x: object = "") -> tuple[Figure, Axes]:
    """An empty chart with a row for each name, from the top down, at y = 0, 1, ..."""
    figure, axes = canvas(x, height=max(0.8 + 0.22 * len(names), 0.65 + 0.4 * min(len(names), 5)))
    axes.set_yticks(range(len(names)), [_cut(name) for name in names], **_plain())
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)
    axes.grid(axis="x", color=_RULE)
    return figure, axes


def legend(figure: Figure, entries: Iterable[tuple[Artist, object]]) -> None:
    """Name the first few artists above the chart, where the names can hide nothing."""
    named = list(entries)
    if (unnamed := len(named) - len(_COLOURS)) > 1:
        named[len(_COLOURS) :] = [(Patch(visible=False), f"and {unnamed} more")]
    artists, names = zip(*named, strict=True)
    texts = [_cut(name, _LONGEST_KEY) for name in names]
    widths = np.array([_width(text) + 6 for text in texts])
    columns = max(
        count
        for count in range(1, len(texts) + 1)
        if sum(column.max() for column in np.array_split(widths, count)) <= _LEGEND_WIDTH
    )
    key = figure.legend(
        artists,
        texts,
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        handlelength=1.4,
        columnspacing=1.0,
        handletextpad=0.5,
        borderpad=0,
    )
    for text in key.get_texts():
        text.set(**_plain())
    figure.set_figheight(figure.get_figheight() + 0.2 * ((len(texts) - 1) // columns))


def number_ticks(axis: Axis, percent: bool = False, whole: bool = False) -> None:
    """A few round numbers, written out, and fewer of them where they are long."""

    class Spaced(MaxNLocator):
        def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
            for count in 6, 4, 3, 2:
                self.set_params(nbins=count)
                ticks = super().tick_values(vmin, vmax)
                if isinstance(axis, YAxis) or sum(len(written(t)) + 1 for t in ticks) < 44:
                    break
            return ticks

    def written(value: float, _: object = None) -> str:
        return (f"{value * 100:,.12g}%" if percent else f"{value:,.12g}").replace("-", "−")

    axis.set_major_locator(Spaced(steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(written))


def bar_chart(
    names: Sequence[object], values: ArrayLike, title: str = "", marked: object = None
) -> Figure:
    """A bar for each name. If one name is `marked`, the other bars are grey."""
    colours = [BLUE if marked is None or name == marked else GREY for name in names]
    return coloured_bars(names, values, title, colours)


def coloured_bars(
    names: Sequence[object], values: ArrayLike, title: str, colours: Sequence[str]
) -> Figure:
    """A bar for each name, with its value at its end."""
    lengths = vector(values, "values", len(names))
    figure, axes = rows_canvas(names, title)
    axes.barh(range(len(names)), lengths, height=0.62, color=colours)
    axes.grid(visible=False)
    axes.axvline(0, color=GREY, linewidth=0.8)
    label_rows(axes, lengths, [figure_of(length) for length in lengths])
    return figure


def label_rows(axes: Axes, lengths: Floats, texts: Sequence[str]) -> None:
    """Write a text to the right of each row's bar."""
    for row, (length, text) in enumerate(zip(lengths, texts, strict=True)):
        place = max(length, 0), row
        axes.annotate(text, place, (4, 0), textcoords="offset points", va="center", **_plain())


def figure_of(value: float, digits: int = 3) -> str:
    """A figure as the commands print it, with a typeset minus."""
    return errors.figure(value, digits).replace("-", "−")


def vector(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """`values` as a flat array of finite numbers."""
    found = np.asarray(values, dtype=float)
    if found.ndim != 1 or not found.size or not np.isfinite(found).all():
        raise MinriskError(f"{name} must be a list of finite numbers.")
    if length not in (None, found.size):
        raise MinriskError(f"Expected {length:,} {name}, but got {found.size:,}.")
    return found


def _plain() -> dict[str, Any]:
    """Text that neither Matplotlib nor LaTeX reads as a formula."""
    return {"parse_math": False, "usetex": False, "fontsize": _TEXT_SIZE, "color": INK}


def _cut(name: object, longest: int = _LONGEST_LABEL) -> str:
    """A name short enough for a chart. The middle goes, since names often differ at the end."""
    text = printable(name)
    if _width(text) <= longest:
        return text
    for kept in range(min(len(text), longest), 2, -1):
        cut = f"{text[: kept - kept // 3]}…{text[-(kept // 3) :]}"
        if _width(cut) <= longest:
            break
    return cut


def _width(text: str) -> float:
    """Roughly, in small letters. The reader's browser chooses the font, so none can be measured."""
    return sum(
        1.9 if c in "MW@" or east_asian_width(c) in "WF" else 1.3 if c.isupper() else 1
        for c in text
    )
