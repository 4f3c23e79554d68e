"""The ROC curve of two known distributions."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.theory.division import divide
from minrisk.theory.models import Model
from minrisk.theory.rule import Rule

_TOLERANCE = 2e-4  # how far a chord may lie inside the curve: some 60 points for a smooth one


def roc_curve(model: Model) -> Floats:
    """[point, class]: how often each class is taken for the second, as the threshold falls.

    The rule whose threshold is a chord's slope gives the point that lies farthest from that chord.
    So the points gather where the curve bends, and between counts they are its corners.
    """
    done, ahead = [np.zeros(2)], [np.ones(2)]
    while ahead:
        run, rise = ahead[-1] - done[-1]
        rule = Rule([rise, run], 1 - np.eye(2))
        point = divide(model, rule, [0, 1]).confusion[:, 1]
        if (point - done[-1]) @ [-rise, run] > _TOLERANCE * np.hypot(run, rise):
            ahead.append(point)
        else:
            done.append(ahead.pop())
    return np.array(done)
