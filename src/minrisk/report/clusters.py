"""The page of `minrisk cluster`."""

from typing import TYPE_CHECKING

from minrisk.report.page import render

if TYPE_CHECKING:
    from minrisk.table.mixture.workflow import Clustering

_TRAITS = 20  # lines of the table: about a screen


def clusters_page(result: "Clustering") -> str:
    return render(
        "clusters.html",
        result=result,
        rows=sum(result.sizes),
        traits=result.profiles.traits[:_TRAITS],
    )
