"""Sums over rows, where that of two sets of rows is the sum of theirs."""

from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

K = TypeVar("K")
V = TypeVar("V", bound=Any)


class ByKey(dict[K, V]):
    """Values that add key by key, such as those of each segment that has rows."""

    def __add__(self, other: Self) -> Self:
        both = {key: self[key] + other[key] for key in self.keys() & other.keys()}
        return type(self)(self | other | both)


@dataclass(frozen=True, eq=False)
class Additive:
    """A value that adds field by field: a list by position, and None to None."""

    def __add__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(_add(getattr(self, name), getattr(other, name)) for name in names))


def _add(ours: Any, theirs: Any) -> Any:
    if ours is None or theirs is None:
        return None
    if isinstance(ours, list):
        return [_add(*pair) for pair in zip(ours, theirs, strict=True)]
    return ours + theirs
