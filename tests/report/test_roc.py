import numpy as np
import pytest
from sklearn.metrics import auc, roc_auc_score, roc_curve

from minrisk import MinriskError, report


def test_a_long_curve_is_thinned_and_keeps_its_area():
    random = np.random.default_rng(0)
    y = random.random(100_000) < 0.3
    scores = np.maximum(y + random.normal(size=len(y)), 0)  # many rows tie at 0
    false, true, _ = roc_curve(y, scores)
    figure = report.roc_chart({"model": (false, true)}, {"in use": (0.1, 0.4)})
    _, curve, mark = (line.get_data() for line in figure.axes[0].lines)
    assert len(curve[0]) < len(false) / 5
    assert auc(*curve) == pytest.approx(roc_auc_score(y, scores), abs=1e-5)
    assert np.ravel(mark).tolist() == [0.1, 0.4]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["model", "in use"]


@pytest.mark.parametrize(
    ("curves", "problem"),
    [
        ({}, "at least one"),
        ({"a": ([0, 1], [0])}, "Expected 2 true positive rates"),
        ({"a": ([0, 100], [0, 100])}, "from 0 to 1"),
    ],
)
def test_bad_curves(curves, problem):
    with pytest.raises(MinriskError, match=problem):
        report.roc_chart(curves)
