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

from minrisk.compiled import cores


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
    goal = _objective(int(y.max()) + 1)
    trials = []
    for leaves in (4, 24):
        settings = {**goal, "num_leaves": leaves, "learning_rate": 0.1, "verbose": -1, "seed": 0}
        stop = lightgbm.early_stopping(30, verbose=False)
        curves = lightgbm.cv(settings, lightgbm.Dataset(train, y), 1000, nfold=3, callbacks=[stop])
        losses = next(curve for name, curve in curves.items() if name.endswith("mean"))
        trials.append((losses[-1], len(losses), settings))
    _, rounds, settings = min(trials, key=lambda trial: trial[0])
    return _by_class(lightgbm.train(settings, lightgbm.Dataset(train, y), rounds).predict(test))


def lightgbm_stopped(train, y):
    """Gives the function for probabilities."""
    model = stopped_booster(train, y)
    return lambda test: _by_class(model.predict(test, num_threads=cores()))


def stopped_booster(train, y):
    """63 leaves, stopped early on a tenth of the rows."""
    classes, held = int(y.max()) + 1, np.random.default_rng(0).random(len(y)) < 0.1
    settings = {"num_leaves": 63, "lambda_l2": 1, "num_threads": cores(), "verbose": -1}
    rows = lightgbm.Dataset(train[~held], y[~held])
    return lightgbm.train(
        settings | _objective(classes),
        rows,
        600,
        [rows.create_valid(train[held], y[held])],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )


def catboost(train, y):
    """With its defaults. Gives the function for probabilities."""
    from catboost import CatBoostClassifier

    names = list(train.select_dtypes("category"))

    def coded(table):  # it takes no missing level
        return table.assign(**{name: table[name].cat.codes for name in names})

    model = CatBoostClassifier(thread_count=cores(), verbose=False, allow_writing_files=False)
    model.fit(coded(train), y, cat_features=names)
    return lambda test: model.predict_proba(coded(test), thread_count=cores())


def chimeraboost(train, y):
    """With its defaults. Gives the function for probabilities."""
    from chimeraboost import ChimeraBoostClassifier

    names = list(train.select_dtypes("category"))
    return ChimeraBoostClassifier().fit(train, y, cat_features=names or None).predict_proba


def _objective(classes):
    if classes > 2:
        return {"objective": "multiclass", "num_class": classes}
    return {"objective": "binary"}


def _by_class(found):
    return found if found.ndim > 1 else np.column_stack([1 - found, found])
