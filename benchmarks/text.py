"""Short texts: cost and log loss beside scikit-learn's usual recipes, and speed.

python benchmarks/text.py ../shared/data/sms.tsv

The file has a header, a label and a text on each line, and no quoting.
"""

import argparse

import numpy as np
import polars as pl
from measuring import duration, print_header, print_row, timed
from scoring import cross_validate, usual_loss
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from minrisk import BayesClassifier

COPIES = 40  # of the texts, for timing


def costs(texts, y):
    tuned = LogisticRegressionCV(Cs=np.logspace(0, 4, 5), cv=3, scoring="neg_log_loss")
    models = {
        "`auto`": BayesClassifier(),
        "`naive`": BayesClassifier("naive"),
        "`MultinomialNB`": make_pipeline(CountVectorizer(), MultinomialNB()),
        "TF-IDF logistic regression": make_pipeline(TfidfVectorizer(), LogisticRegression()),
        "The same, with its penalty tuned": make_pipeline(TfidfVectorizer(), tuned),
    }
    print_header("Model", "Cost", "Log loss")
    for name, model in models.items():

        def learner(train, labels, test, model=model):
            return model.fit(train.tolist(), labels).predict_proba(test.tolist())

        score = cross_validate(learner, texts, y, usual_loss(y))
        print_row(name, f"{score.cost:.4f}", f"{score.log_loss:.4f}")


def speed(texts, y):
    ours, frame = BayesClassifier("naive", kinds={0: "text"}), pl.DataFrame({"text": texts})
    theirs = make_pipeline(CountVectorizer(binary=True), BernoulliNB())
    jobs = {
        "Fit": (lambda: ours.fit(frame, y), lambda: theirs.fit(texts, y)),
        "Probabilities": (lambda: ours.predict_proba(frame), lambda: theirs.predict_proba(texts)),
    }
    print_header(f"{len(y):,} texts", "`naive`", "`CountVectorizer`, `BernoulliNB`", "Speed-up")
    for name, works in jobs.items():
        times = [timed(work, 2)[1] for work in works]
        print_row(name, *map(duration, times), f"{times[1] / times[0]:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    labels, texts = pl.read_csv(parser.parse_args().file, separator="\t", quote_char=None)
    y = np.unique(labels.to_numpy(), return_inverse=True)[1]
    costs(texts.to_numpy(), y)
    speed(texts.to_list() * COPIES, np.tile(y, COPIES))


if __name__ == "__main__":
    main()
