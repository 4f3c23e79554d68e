"""The charts of the reports. Each function returns a Matplotlib figure, and leaves pyplot alone."""

from minrisk.report.decision_charts import (
    capacity_chart,
    evidence_chart,
    rejection_chart,
    reliability_chart,
    score_chart,
    threshold_chart,
)
from minrisk.report.drawing import bar_chart
from minrisk.report.rate_charts import interval_chart, posterior_chart, predictive_chart
from minrisk.report.roc import gains_chart, roc_chart
from minrisk.report.theory_charts import boundary_chart, region_chart

__all__ = [
    "bar_chart",
    "boundary_chart",
    "capacity_chart",
    "evidence_chart",
    "gains_chart",
    "interval_chart",
    "posterior_chart",
    "predictive_chart",
    "region_chart",
    "rejection_chart",
    "reliability_chart",
    "roc_chart",
    "score_chart",
    "threshold_chart",
]
