"""SciPy distributions as they are typed on the command line."""

import argparse
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from scipy import stats

from minrisk.cli.options.costs import probability, refuse_repeats
from minrisk.columns.numerals import number, number_or_none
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
_MISSING = {"?", "na", "nan", "none"}
_MEANINGS = {"loc": "loc=L, which shifts it by L", "scale": "scale=S, which stretches it by S"}


def distributions_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """Each class's distribution, from `--class`, `--gaussian` or `--features`."""
    if arguments.gaussian:
        refuse_repeats("--gaussian", arguments.gaussian)
        return {name: multivariate(name, *rest) for name, *rest in arguments.gaussian}
    if arguments.features:
        refuse_repeats("--features", arguments.features)
        return {name: features(name, words) for name, *words in arguments.features}
    refuse_repeats("--class", arguments.classes)
    return {name: univariate(name, words) for name, *words in arguments.classes}


def observations_from(arguments: argparse.Namespace, size: int) -> list[Any]:
    """The observations of `--at`, each of `size` features."""
    if size == 1 and not arguments.features:
        return [number(text, "--at") for text in arguments.at or ()]
    return [vector(text, "--at", _number_or_missing) for text in arguments.at or ()]


def _number_or_missing(text: str, what: str) -> float:
    return math.nan if text.casefold() in _MISSING else number(text, what)


def features(name: str, words: Sequence[str]) -> dict[str, Any]:
    """The features that words such as `0.8`, `fever=0.8`, `0.2 0.5 0.3` or `poisson 3` spell."""
    found: dict[str, Any] = {}
    for position, word in enumerate(words, 1):
        named = re.fullmatch(r"([^=(]+)=(.*)", word) if not _is_family(word) else None
        feature, text = (named[1].strip(), named[2]) if named else (f"x{position}", word)
        what = f"The feature {quoted(feature)} of {quoted(name)}"
        if feature in found:
            raise MinriskError(f"{what} is given twice. Keep one.")
        if text.strip()[:1].isalpha():
            found[feature] = univariate(name, text.split())
        elif number_or_none(text, what) is not None:
            found[feature] = stats.bernoulli(probability(text, what))
        elif math.isclose(sum(chances := vector(text, what)), 1, abs_tol=1e-6):
            found[feature] = dict(enumerate(chances))
        else:
            raise MinriskError(
                f"{what} is {quoted(text)}, but the chances of its values must add up to 1. If "
                "these are several features, leave out the quotes."
            )
    return found


def _is_family(word: str) -> bool:
    """Whether an equals sign belongs to a parameter, as in `poisson mu=3`, and not to a name."""
    first, space, _ = word.strip().partition(" ")
    return bool(space) and first.lower() in {*_families(), *_ALIASES}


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


def _families() -> dict[str, Any]:
    return {
        name: family
        for name, family in vars(stats).items()
        if isinstance(family, stats.rv_continuous | stats.rv_discrete)
    }


def _family(word: str) -> Any:
    families, name = _families(), _ALIASES.get(word.lower(), word.lower())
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


def vector(text: str, what: str, read: Callable[[str, str], float] = number) -> list[float]:
    """Numbers with spaces between them, or else commas.

    >>> vector("3,6", "x"), vector("[3, 6]", "x"), vector("0,5 1,5", "x")
    ([3.0, 6.0], [3.0, 6.0], [0.5, 1.5])
    """
    words = text.strip().strip("[]()").split()
    parts = (
        [word.removesuffix(",") for word in words] if len(words) > 1 else "".join(words).split(",")
    )
    return [read(part, what) for part in parts]
