"""Whether text of some style can be seen.

Where that cannot be told, it can: hiding a spam's words would cost more than counting its padding.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

UNKNOWN = "?"  # a value that hides nothing, for a property whose true one is in doubt
PROPERTIES = frozenset(
    """display visibility opacity color background background-image font-size overflow height
    max-height width max-width position left right top margin-left margin-top text-indent clip
    transform""".split()
)

_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16, "mm": 3.8, "cm": 38}
_FAR = float("inf")
_LEAST_FONT_PIXELS = 3  # smaller letters are a smudge
_LEAST_OPACITY = 0.05
_OFF_SCREEN_PIXELS = -900
_LEAST_CONTRAST = 16  # of 255, in the channel that differs most
_INVISIBLE = ("hidden", "collapse")
_NAMED_COLORS = {"white": "#fff", "black": "#000", "snow": "#fffafa", "whitesmoke": "#f5f5f5"}


class Look(NamedTuple):
    """What an element's children inherit."""

    gone: bool = False  # with all that is inside it
    tiny: bool = False
    invisible: bool = False
    color: str = "#000"
    background: str = "#fff"
    stand_in: str | None = None  # what is seen in place of its text, if that is unseen

    def styled(self, style: Mapping[str, str]) -> "Look":
        """The look of a child that has this style."""
        size, visibility = style.get("font-size", "inherit"), style.get("visibility", "inherit")
        if size == "inherit" or (self.tiny and re.fullmatch(r"[\d.]+(em|%)", size)):
            tiny = self.tiny
        else:
            tiny = 0 <= _pixels(size) < _LEAST_FONT_PIXELS
        color, background = style.get("color", "inherit"), style.get("background", "none")
        if style.get("background-image", "none") != "none":
            background = UNKNOWN
        elif background in ("none", "transparent", "inherit"):
            background = self.background
        color = self.color if color == "inherit" else color
        gone = self.gone or _is_gone(style)
        invisible = self.invisible if visibility == "inherit" else visibility in _INVISIBLE
        # Invisible ink still leaves a gap.
        stand_in = "" if gone or tiny else " " if invisible or _blends(color, background) else None
        return Look(gone, tiny, invisible, color, background, stand_in)


def _is_gone(style: Mapping[str, str]) -> bool:
    def least(*names: str) -> float:
        return min((_pixels(style[name]) for name in names if name in style), default=_FAR)

    placed = style.get("position") in ("absolute", "fixed", "relative")
    boxed = style.get("overflow") in ("hidden", "clip")
    return (
        style.get("display") == "none"
        or least("opacity") < _LEAST_OPACITY
        or (boxed and least("height", "max-height", "width", "max-width") <= 1)
        or least("text-indent", "margin-left", "margin-top") < _OFF_SCREEN_PIXELS
        or (placed and least("left", "right", "top") < _OFF_SCREEN_PIXELS)
        or (placed and re.fullmatch(r"rect\([01px, ]+\)", style.get("clip", "")) is not None)
        or style.get("transform") == "scale(0)"
    )


def _pixels(length: str) -> float:
    """A length or a plain number. What is neither is too large to hide anything."""
    number = re.fullmatch(r"([+-]?(?:\d+(?:\.\d+)?|\.\d+))([a-z%]*)", length)
    return float(number[1]) * _PIXELS.get(number[2], _PIXELS["em"]) if number else _FAR


def _blends(color: str, background: str) -> bool:
    """Whether text of this colour cannot be made out on this background."""
    if color == "transparent" or re.fullmatch(r"(rgb|hsl)a?\(([^,]*,){3} *0(\.0*)? *\)", color):
        return True
    ink, paper = _channels(color), _channels(background)
    if ink and paper:
        return max(abs(a - b) for a, b in zip(ink, paper, strict=True)) < _LEAST_CONTRAST
    return color == background and color.isalpha()


def _channels(color: str) -> list[int]:
    color = _NAMED_COLORS.get(color, color)
    if digits := re.fullmatch(r"#([0-9a-f]{3})|#?([0-9a-f]{6})", color):
        return list(bytes.fromhex(digits[2] or "".join(2 * digit for digit in digits[1])))
    found = re.fullmatch(r"rgba?\( *(\d+)[, ]+(\d+)[, ]+(\d+)(?:[, /]+1)? *\)", color)
    return list(map(int, found.groups())) if found else []
