"""Matching column names as people retype them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from minrisk.errors import MinriskError, hint, listed, quoted

_SPACING = re.compile(r"[\s_\-\u200b\ufeff]+")


def loose(name: str) -> str:
    """A name without its case and spacing.

    >>> loose(" Credit_Amount") == loose("credit amount")
    True
    """
    return _SPACING.sub("", unicodedata.normalize("NFKC", name).casefold())


def match_columns(names: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The column for each name that has one: the same name, or else a loosely equal one.

    >>> match_columns(["age", "Net pay", "sex"], ["net_pay", "age"])
    {'age': 'age', 'Net pay': 'net_pay'}
    """
    wanted, present = dict.fromkeys(names), dict.fromkeys(columns)
    spare = defaultdict(list)
    for column in present:
        if column not in wanted:
            spare[loose(column)].append(column)
    found = {}
    for name in wanted:
        matches = [name] if name in present else spare.pop(loose(name), [])
        if len(matches) > 1:
            raise MinriskError(
                f"The name {quoted(name)} fits several columns: {listed(matches)}. "
                "Spell it exactly, or rename one."
            )
        if matches:
            found[name] = matches[0]
    return found


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that `name` stands for."""
    columns = list(columns)
    found = match_columns([name], columns)
    if not found:
        raise MinriskError(f"There is no column {quoted(name)}. {hint(name, columns)}")
    return found[name]
