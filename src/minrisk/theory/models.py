"""The three kinds of known distributions, and what is left of one when a feature is missing."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from minrisk.arrays import Floats, Mask
from minrisk.errors import MinriskError, quoted
from minrisk.theory.features import Features, features, has_features
from minrisk.theory.line import Line
from minrisk.theory.space import Gaussian, Space
from minrisk.theory.univariate import Univariate

Model: TypeAlias = Line | Space | Features


def model_of(distributions: Mapping[Any, Any]) -> Model:
    if any(map(has_features, distributions.values())):
        return features(distributions)
    return _line_or_space([_distribution(name, given) for name, given in distributions.items()])


def _distribution(name: Any, given: Any) -> Univariate | Gaussian:
    if hasattr(given, "cov_object"):
        return _gaussian(name, given.mean, given.cov)
    return Univariate(name, given)


def _gaussian(name: Any, mean: Floats, covariance: Floats) -> Univariate | Gaussian:
    gaussian = Gaussian(name, mean, covariance)
    if len(gaussian.mean) > 1:
        return gaussian
    return Univariate(name, stats.norm(gaussian.mean[0], gaussian.root[0, 0]))


def _line_or_space(classes: list[Univariate | Gaussian]) -> Line | Space:
    several = [c for c in classes if isinstance(c, Gaussian)]
    if not several:
        return Line(c for c in classes if isinstance(c, Univariate))
    if len(several) < len(classes):
        raise MinriskError("If one class is a multivariate Gaussian, every class must be.")
    return Space(several)


def marginal(model: Model, kept: Sequence[int]) -> Model:
    """The distributions of the features at the positions `kept`, whatever the others are."""
    assert not isinstance(model, Line), "its one measurement cannot be missing"
    if isinstance(model, Features):
        return model.marginal(kept)
    if not kept:
        return Features([], len(model.classes))
    at = list(kept)
    classes = enumerate(model.classes)
    return _line_or_space(
        [_gaussian(i, c.mean[at], c.covariance[np.ix_(at, at)]) for i, c in classes]
    )


def observations(model: Model, x: Any) -> tuple[NDArray[Any], Mask, tuple[int, ...]]:
    """One observation a row, which of its features are present, and the shape that they came in."""
    if isinstance(model, Line):
        points = numbers(x, "An observation")
        return points.reshape(-1, 1), np.ones((points.size, 1), dtype=bool), points.shape
    if isinstance(model, Space):
        points = numbers(x, "An observation", missing=True)
        present, noun = ~np.isnan(points), "measurements"
    else:
        points = model.by_position(x)
        present, noun = np.vectorize(_is_present, otypes=[bool])(points), "features"
    size = model.dimension
    if points.shape[-1:] != (size,):
        given = points.shape[-1] if points.ndim else 1
        raise MinriskError(f"An observation needs {size} {noun}, not {given}.")
    return points.reshape(-1, size), present.reshape(-1, size), points.shape[:-1]


def _is_present(value: Any) -> bool:
    if not isinstance(value, Hashable):
        raise MinriskError(f"A feature must have a single value, not {quoted(value)}.")
    try:
        return value is not None and bool(value == value)
    except TypeError:  # pandas' NA is neither equal to itself nor unequal
        return False


def numbers(values: Any, what: str, *, missing: bool = False) -> Floats:
    """`values` as finite numbers, among which `missing` allows None and NaN."""
    with suppress(TypeError, ValueError, OverflowError):
        found = np.asarray(values, dtype=float)
        bad = np.isinf(found) if missing else ~np.isfinite(found)
        if not bad.any():
            return found
        values = found[bad][0]
    raise MinriskError(f"{what} must be a finite number, not {quoted(values)}.")
