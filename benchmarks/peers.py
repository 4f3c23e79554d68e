"""The table benchmarks' peers. Each takes a pandas frame whose text columns are categorical."""

import lightgbm
import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def categorical(frame):
    """A Polars frame as the peers take it."""
    table = frame.to_pandas()
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))


def _scaled():
    return make_pipeline(SimpleImputer(), StandardScaler())


def sklearn_nb(train, y, test):
    numbers, categories = train.select_dtypes("number"), train.select_dtypes("category")
    prior = np.log(np.bincount(y) / len(y))
    scores = np.tile(prior, (len(test), 1))
    if numbers.shape[1]:
        scale = _scaled().fit(numbers)
        model = GaussianNB().fit(scale.transform(numbers), y)
        scores += model.predict_joint_log_proba(scale.transform(test[numbers.columns])) - prior
    if categories.shape[1]:

        def codes(table):
            return np.column_stack([table[name].cat.codes + 1 for name in categories])

        levels = [len(categories[name].cat.categories) + 1 for name in categories]
        model = CategoricalNB(min_categories=levels).fit(codes(train), y)
        scores += model.predict_joint_log_proba(codes(test)) - prior
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def logistic(train, y, test):
    one_hot = OneHotEncoder(handle_unknown="ignore")
    columns = ColumnTransformer(
        [
            ("numbers", _scaled(), make_column_selector(dtype_include="number")),
            ("levels", one_hot, make_column_selector(dtype_include="category")),
        ]
    )
    return (
        make_pipeline(columns, LogisticRegression(max_iter=2000)).fit(train, y).predict_proba(test)
    )


def hist_boosting(train, y, test):
    return HistGradientBoostingClassifier(random_state=0).fit(train, y).predict_proba(test)


def lightgbm_tuned(train, y, test):
    """4 or 24 leaves, and the number of rounds, by the log loss of an inner three-fold split."""
    names = {name: f"f{j}" for j, name in enumerate(train)}
    train, test = train.rename(columns=names), test.rename(columns=names)
    classes = int(y.max()) + 1
    goal = (
        {"objective": "multiclass", "num_class": classes}
        if classes > 2
        else {"objective": "binary"}
    )
    trials = []
    for leaves in (4, 24):
        settings = {**goal, "num_leaves": leaves, "learning_rate": 0.1, "verbose": -1, "seed": 0}
        stop = lightgbm.early_stopping(30, verbose=False)
        curves = lightgbm.cv(settings, lightgbm.Dataset(train, y), 1000, nfold=3, callbacks=[stop])
        losses = next(curve for name, curve in curves.items() if name.endswith("mean"))
        trials.append((losses[-1], len(losses), settings))
    _, rounds, settings = min(trials, key=lambda trial: trial[0])
    found = lightgbm.train(settings, lightgbm.Dataset(train, y), rounds).predict(test)
    return found if classes > 2 else np.column_stack([1 - found, found])
