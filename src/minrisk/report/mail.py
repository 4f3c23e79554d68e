"""The page of `minrisk mail evaluate`."""

from typing import TYPE_CHECKING

import numpy as np

from minrisk.mail.score import LABELS
from minrisk.report.decision_charts import score_chart, threshold_chart
from minrisk.report.page import house_style, render

if TYPE_CHECKING:
    from minrisk.mail.evaluate import Evaluation


@house_style()
def mail_page(evaluation: "Evaluation") -> str:
    spam, cutoffs = np.array(evaluation.labels) == "spam", evaluation.cutoffs
    scores = {label: evaluation.sorted_probabilities(label) for label in LABELS}
    sides = {
        "spam": [clue for clue in evaluation.strongest if clue.weight > 0],
        "good mail": [clue for clue in reversed(evaluation.strongest) if clue.weight < 0],
    }
    return render(
        "mail.html",
        result=evaluation,
        folds=evaluation.folds,
        verdicts={label: evaluation.verdicts(label) for label in LABELS},
        scores=score_chart(scores, "spam", [cut for cut in cutoffs if 0 < cut <= cutoffs.spam]),
        threshold=threshold_chart(
            evaluation.probabilities,
            above=evaluation.lost_cost * ~spam,
            below=evaluation.missed_cost * spam,
            name="spam",
            cutoff=cutoffs.spam,
        ),
        sides={side: clues for side, clues in sides.items() if clues},
        strongest=max((abs(clue.weight) for clue in evaluation.strongest), default=1),
    )
