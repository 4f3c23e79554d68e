"""Classes on the number line: their likelihoods, and where it is worth looking at them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.theory.gaussian import log_ratios
from minrisk.theory.rule import ROUNDING
from minrisk.theory.univariate import Point, Univariate

# Distances from a class's median, in its spreads: close steps in its bulk, then growing ones.
_NEAR = np.concatenate([np.sinh(np.linspace(0, 5, 100)), np.geomspace(80, 1e6, 30)])
_FAR = np.concatenate([np.geomspace(1e3, 1e20, 120), np.geomspace(1e21, 1e100, 80)])
_TOWARD_AN_END = np.concatenate([np.geomspace(1, 1e-17, 80), np.geomspace(1e-18, 1e-300, 95)])
_MOST_UNLIKE = 1e300
_LARGEST_COUNT = 2.0**52
_FAINT = -70  # a log density this low may be beaten by one that SciPy has rounded to 0


class Line:
    """Some classes' distributions, all continuous or all discrete."""

    def __init__(self, classes: Iterable[Univariate]) -> None:
        self.classes = list(classes)
        self.names = ["x"]
        self.gaussian = all(c.gaussian for c in self.classes)
        self.discrete = any(c.discrete for c in self.classes)
        if self.discrete and not all(c.discrete for c in self.classes):
            raise MinriskError(
                "The distributions must be all continuous or all discrete, since a density "
                "cannot be weighed against a probability."
            )
        scales = [c.scale for c in self.classes]
        if max(scales) > _MOST_UNLIKE * min(scales):
            raise MinriskError(
                f"One class's scale is more than {_MOST_UNLIKE:g} times another's. Check the units."
            )

    def only(self, positions: Iterable[int]) -> "Line":
        return Line(self.classes[i] for i in positions)

    def log_densities(self, x: Floats, offset: Floats | float = 0.0) -> Floats:
        """The log-likelihoods, as [point, class]."""
        return np.column_stack([c.log_density(x, offset) for c in self.classes])

    def evidence(self, x: Floats, offset: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Log-likelihoods, up to a constant for each point, and how far off each may be."""
        if self.gaussian:
            return log_ratios(self.classes, x, offset)
        logs = np.minimum(self.log_densities(x, offset), 1e6)  # a density may be infinite
        lost = [c.underflows(x, column) for c, column in zip(self.classes, logs.T, strict=True)]
        standard = logs + np.log([c.scale for c in self.classes])
        logs[np.any(lost, axis=0) & (standard.max(axis=1) < _FAINT)] = np.nan
        sizes = np.maximum(np.abs(logs), np.abs(standard))
        return logs, ROUNDING * (1 + sizes) + np.column_stack([c.jitter(x) for c in self.classes])

    def masses(self, boundaries: Sequence[Point]) -> Floats:
        """The probabilities, as [class, region]."""
        return np.array([c.masses(boundaries) for c in self.classes])

    @property
    def ends(self) -> Floats:
        """Where a class's support starts or stops."""
        return np.unique([end for c in self.classes for end in c.ends if np.isfinite(end)])

    def landmarks(self) -> Floats:
        """Points close enough together that no likelihood does anything sudden between them."""
        widest = max(self.classes, key=lambda c: c.spread)
        points = [widest.median + widest.spread * np.concatenate([-_FAR, _FAR])]
        for c in self.classes:
            points.append(c.median + c.spread * np.concatenate([-_NEAR, _NEAR]))
            if not c.discrete and not c.gaussian:  # it may have several peaks
                points.append(c.quantiles(np.linspace(0.01, 0.99, 50)))
        for end in self.ends:
            steps = np.append(widest.spread * _TOWARD_AN_END, 4 * ROUNDING * end)
            points += [end - steps, end + steps]
        listed = [c.listed_values for c in self.classes]
        return np.union1d(self.observable(np.concatenate(points)), np.concatenate(listed))

    def observable(self, x: Floats) -> Floats:
        """The nearest points that are worth a look: whole numbers, where classes are discrete."""
        x = x[np.isfinite(x)]
        if self.discrete:
            return np.round(x[np.abs(x) < _LARGEST_COUNT])
        # Right at the end of a support, rounding decides whether a point is inside it.
        for c in self.classes:
            for end in filter(math.isfinite, c.ends):
                blur = 2 * ROUNDING * max(abs(end), abs(c.loc)) + 1e-300 * max(c.scale, 1e-7)
                x = x[np.abs(x - end) > min(blur, 1e-3 * c.spread)]
        return x
