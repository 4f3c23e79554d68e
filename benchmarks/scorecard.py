"""What the scorecard's decisions cost on the two-class tables, beside optbinning's scorecard.

python benchmarks/scorecard.py ../shared/data/tables
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from measuring import print_header, print_row
from optbinning import BinningProcess, Scorecard
from scoring import cross_validate, ratio
from sklearn.linear_model import LogisticRegression
from tables import minrisk, read_tables


def optbinning(train, y, test):
    """Its default binning and a logistic regression, with a bin for missing cells."""
    levels = dict.fromkeys(train.select_dtypes("category"), object)
    binning = BinningProcess(list(train), categorical_variables=list(levels))
    card = Scorecard(binning, LogisticRegression(max_iter=2000))
    card.fit(train.astype(levels), y, metric_missing="empirical")
    return card.predict_proba(test.astype(levels))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    warnings.simplefilter("ignore")
    scores = []
    print_header("Table", "Rows", "Cost", "optbinning's", "Log loss", "optbinning's")
    for name, (X, y, loss) in read_tables(parser.parse_args().folder):
        if len(loss) == 2:
            pair = [cross_validate(each, X, y, loss) for each in (minrisk("scorecard"), optbinning)]
            scores.append(pair)
            print_row(name, f"{len(y):,}", *(f"{s[i]:.4f}" for i in (0, 1) for s in pair))
    cost, log_loss = (ratio(*np.array(scores)[:, :, i].T) for i in (0, 1))
    print_row("Ratio, as a geometric mean", "", f"{cost:.3f}×", "", f"{log_loss:.3f}×", "")


if __name__ == "__main__":
    main()
