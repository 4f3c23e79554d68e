"""Class labels: their order, and their type when they come from text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from minrisk.errors import MinriskError, listed, warn
from minrisk.table.data.bounds import MOST_CLASSES

Label: TypeAlias = str | int | float | bool

_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,17}")
_YES_OR_NO = {"y", "n", "no", "ok"}


def level_key(level: str) -> str:
    """Levels match in any letter case, except short codes, where `Aa` and `AA` may differ."""
    folded = level.casefold()
    return folded if len(level) > 2 or folded in _YES_OR_NO else level


def check_class_count(labels: Iterable[object], count: int) -> None:
    if count > MOST_CLASSES:
        raise MinriskError(
            f"The target has more than {MOST_CLASSES:,} different values, such as "
            f"{listed(list(labels)[:3])}. It must be a column of classes, not of names. "
            "For amounts, give --amount in place of --target, or use BayesRegressor."
        )


def joined(*groups: Iterable[Label]) -> tuple[list[Label], dict[Label, int]]:
    """All the classes, sorted, and each given label's position. Beside text, all become text."""
    given = [label for group in groups for label in group]
    convert = _common_type(given)
    names = {label: convert(label) for label in given}
    classes = sorted(set(names.values()))
    check_class_count(classes, len(classes))
    position = {label: i for i, label in enumerate(classes)}
    return classes, {label: position[name] for label, name in names.items()}


def _common_type(labels: Sequence[Label]) -> Callable[[Any], Label]:
    """Text if any label is, and otherwise the first one's type, where that can hold them all."""
    if any(isinstance(label, str) for label in labels):
        return label_text
    first = type(labels[0]) if labels else int
    return first if all(first(label) == label for label in labels) else int


def from_text(cells: Mapping[Label, int], known: Sequence[Label]) -> dict[Label, Label]:
    """The class that each spelling in a file stands for, given how often each occurs.

    Spellings that differ in case are one class, spelled as a known class is or else as most are.
    """
    classes = {level_key(label_text(label)): label for label in known}
    ranked = sorted(map(str, cells), key=lambda cell: (-cells[cell], cell))
    new = {level_key(cell): cell for cell in reversed(ranked) if level_key(cell) not in classes}
    if all(map(_WHOLE_NUMBER.fullmatch, new.values())):
        classes |= {key: int(cell) for key, cell in new.items()}
    elif set(new) <= {"true", "false"}:
        classes |= {key: key == "true" for key in new}
    else:
        classes |= new
    exact = {label_text(label): label for label in known}
    found: dict[Label, Label] = {cell: exact.get(cell, classes[level_key(cell)]) for cell in ranked}
    for label, spellings in Counter(found.values()).items():
        if spellings > 1:
            alike = [cell for cell in found if found[cell] == label]
            warn(f"The labels {listed(alike)} differ only in case, and count as one.")
    return found


def warn_of_lookalikes(known: Iterable[Label], others: Iterable[Label]) -> None:
    """Typed labels are taken as they are, and so are the classes of models that are merged."""
    ours = set(map(label_text, known))
    spelled = {level_key(text): text for text in ours}
    for text in sorted(set(map(label_text, others)) - ours):
        if (alike := spelled.get(level_key(text))) is not None:
            warn(f"The labels {listed([alike, text])} differ only in case, but are two classes.")


def label_text(label: Label) -> str:
    """A label as a file's reader spells it."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
