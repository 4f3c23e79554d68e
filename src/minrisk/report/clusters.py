"""The page of `minrisk cluster`."""

from typing import TYPE_CHECKING

from minrisk.report.drawing import bar_chart
from minrisk.report.page import house_style, render

if TYPE_CHECKING:
    from minrisk.table.mixture.workflow import Clustering

_TRAITS = 20  # lines of the table: about a screen


@house_style()
def clusters_page(result: "Clustering") -> str:
    names = [f"cluster {n}" for n in range(len(result.sizes))]
    return render(
        "clusters.html",
        result=result,
        rows=sum(result.sizes),
        sizes=bar_chart(names, result.sizes, "rows"),
        traits=result.profiles.traits[:_TRAITS],
    )
