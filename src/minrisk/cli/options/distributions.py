"""SciPy distributions as they are typed on the command line."""

import math
import re
from collections.abc import Sequence
from typing import Any

from scipy import stats

from minrisk.cli.options.numbers import number
from minrisk.errors import MinriskError, counted, hint, listed, quoted
from minrisk.theory.space import Gaussian
from minrisk.theory.univariate import parameter_names

_ALIASES = {
    "normal": "norm",
    "gaussian": "norm",
    "binomial": "binom",
    "exponential": "expon",
    "geometric": "geom",
    "lognormal": "lognorm",
}
_MEANINGS = {"loc": "loc=L, which shifts it by L", "scale": "scale=S, which stretches it by S"}


def univariate(name: str, words: Sequence[str]) -> Any:
    """The distribution that `norm 0 1`, `gamma 2 scale=3` or `"norm(0, 1)"` spells."""
    if call := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", " ".join(words)):
        words = [call[1], *filter(str.strip, call[2].split(","))]
    if not words:
        raise MinriskError(f"Give {quoted(name)} a distribution, as in --class salmon norm 0 1.")
    family = _family(words[0])
    known = parameter_names(family)
    shapes = known[: family.numargs]
    values: dict[str, float] = {}
    for position, word in enumerate(words[1:]):
        key, equals, text = (part.strip() for part in word.rpartition("="))
        if not equals and position < len(known):
            key = known[position]
        if key not in known or key in values:
            raise MinriskError(
                f"{quoted(word)} does not fit {family.name}, which takes {listed(known)} once each."
            )
        # `uniform 2 5` reaches from 2 to 7, and `expon 2` starts at 2: few would mean that.
        if not equals and key not in shapes and (family.a, family.b) != (-math.inf, math.inf):
            raise MinriskError(
                f"For {family.name}, say what {quoted(word)} is: "
                f"{' or '.join(_MEANINGS[k] for k in known[len(shapes) :])}."
            )
        values[key] = number(text, f"The {key} of {quoted(name)}")
    # A bare location asks for its scale, lest `norm 0,1` pass for a mean of 0.1.
    bare = sum("=" not in word for word in words[1:])
    needed = known if bare > len(shapes) else shapes
    if missing := [key for key in needed if key not in values]:
        raise MinriskError(
            f"The {family.name} distribution of {quoted(name)} needs {listed(missing)}."
        )
    return family(**values)


def _family(word: str) -> Any:
    families = {
        name: family
        for name, family in vars(stats).items()
        if isinstance(family, stats.rv_continuous | stats.rv_discrete)
    }
    name = _ALIASES.get(word.lower(), word.lower())
    if name not in families:
        known = dict.fromkeys(["norm", "poisson", "binom", "gamma", *families, *_ALIASES])
        raise MinriskError(f"SciPy has no distribution {quoted(word)}. {hint(word, known)}")
    return families[name]


def multivariate(name: str, mean: str, covariance: str) -> Any:
    """The Gaussian with a mean such as `3 6` and a covariance such as `0.5 0; 0 2`."""
    centre = vector(mean, f"The mean of {quoted(name)}")
    rows = [
        vector(row, f"The covariance of {quoted(name)}")
        for row in re.split(r";|\n|\]\s*,?\s*\[", covariance)
        if row.strip(" []")
    ]
    if {len(rows), *map(len, rows)} != {len(centre)}:
        raise MinriskError(
            f"The mean of {quoted(name)} has {counted(len(centre), 'number')}, so its covariance "
            'needs as many rows and columns, as in "0.5 0; 0 2".'
        )
    root = Gaussian(name, centre, rows).root
    # SciPy's own check would call a covariance singular just because its units are unlike.
    return stats.multivariate_normal(centre, stats.Covariance.from_cholesky(root))


def vector(text: str, what: str) -> list[float]:
    """Numbers with spaces between them, or else commas.

    >>> vector("3,6", "x"), vector("[3, 6]", "x"), vector("0,5 1,5", "x")
    ([3.0, 6.0], [3.0, 6.0], [0.5, 1.5])
    """
    words = text.strip().strip("[]()").split()
    parts = (
        [word.removesuffix(",") for word in words] if len(words) > 1 else "".join(words).split(",")
    )
    return [number(part, what) for part in parts]
