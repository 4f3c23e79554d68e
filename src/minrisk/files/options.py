"""What the user has said about some files."""

from collections.abc import Sequence
from dataclasses import dataclass

from minrisk.columns.notation import UNKNOWN, Notation


@dataclass(frozen=True)
class Options:
    sheet: str | None = None
    encoding: str | None = None
    notation: Notation = UNKNOWN
    expect: Sequence[str] = ()  # columns that are probably there
    separator: str | None = None
    header: bool = True
    matrix: bool = False  # whether the header is one row of labels, to be taken as they stand
