"""One answer from the command, a frame, one row, the server, SQL and ONNX.

A case is a kind of model and a seed, which draws its table, its weights and groups, and whether it
is updated. A new kind joins by one function under `@kind`. `AGREEMENT_SEEDS="1 2 3"` draws more.
"""

import os
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from minrisk import BayesClassifier, BayesRegressor, Loss, load, read_table
from minrisk.cli import main
from minrisk.table.model.terms.bag import Bag
from minrisk.table.model.terms.combination import Combination
from tests import awkward
from tests.export.conftest import postgres_address  # noqa: F401 (a fixture)
from tests.servers.conftest import served  # noqa: F401 (a fixture)

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

SEEDS = os.environ.get("AGREEMENT_SEEDS", "0").split()
NEW_ROWS = 60
KINDS = {}


@dataclass
class Recipe:
    """One model, as flags of `fit` and as an estimator."""

    flags: list
    estimator: object
    table: awkward.Table | None = None  # where the kind has changed it
    target: str = "--target"
    unread: tuple = ()  # the kinds of column that it leaves out
    no_export: str = ""  # words of the refusal, where it cannot be exported
    term: type = object  # that the model must have, or the case would test nothing new


def kind(rows=400, with_text=False):
    def join(recipe_for):
        KINDS[recipe_for.__name__] = recipe_for, rows, with_text
        return recipe_for

    return join


def classifier(model, costs, actions=None, spend=None, flags=(), **parameters):
    flags = ["--model", model, *flags]
    for label, cells in costs.items():
        flags += [word for cell in cells.items() for word in ("--cost", label, *cell)]
    for flag, amounts in (("--action", actions), ("--spend", spend)):
        flags += [word for cell in (amounts or {}).items() for word in (flag, *cell)]
    loss = Loss(costs, actions, spend=spend) if spend else Loss(costs, actions)
    return Recipe(flags, BayesClassifier(model, loss, **parameters))


def dear_miss(table):
    return {table.classes[0]: {table.classes[1]: 3}}


def by_row(table):
    first = table.classes[0]
    return {
        true: {
            taken: "amount*0.6" if true == first else "(amount+50)/4"
            for taken in table.classes
            if taken != true
        }
        for true in table.classes
    }


def named(table):
    costs = {label: {"don't": 0, "call": 0, "Visit €": 5} for label in table.classes}
    return costs | {table.classes[0]: {"don't": 0, "call": "amount*-0.1", "Visit €": "amount*-0.3"}}


@kind()
def naive(table):
    return classifier("naive", dear_miss(table), {"review": 0.3})


@kind()
def gaussian(table):
    return classifier("gaussian", by_row(table))


@kind()
def auto(table):
    return classifier("auto", by_row(table), {"review": 60})


@kind(rows=2_100)
def interactions(table):
    return classifier("counts", dear_miss(table))


@kind(rows=6_100)
def boosted(table):
    return classifier("auto", dear_miss(table))


@kind()
def bags(table):
    recipe = classifier("auto", by_row(table), {"review": 60}, flags=["--bags", 3], bags=3)
    recipe.term = Bag
    return recipe


@kind(rows=3_000)
def pairs_of_codes(table):
    """Each of 300 agents has one product that goes with the first class, and one that does not."""
    random, y = np.random.default_rng(0), table.values["y"]
    table = table.with_column("y", y.shuffle(0))  # or the other columns would hide the pair
    is_other = (table.values["y"] != table.classes[0]).to_numpy().astype(int)
    agents = random.integers(300, size=len(y))
    products = random.integers(40, size=(300, 2))[agents, is_other]
    recipe = classifier("counts", dear_miss(table))
    table = table.with_column("agent", [f"agent {n}" if n else None for n in agents])
    recipe.table = table.with_column("product", [f"p'{n}" for n in products])
    recipe.term = Combination
    return recipe


@kind(with_text=True)
def words(table):
    recipe = classifier("auto", dear_miss(table))
    recipe.no_export = "Cannot export the text"
    return recipe


@kind()
def scorecard(table):
    two = table.with_column(
        "y", [("good", "bad")[y == table.classes[0]] for y in table.values["y"]]
    )
    rising = table.names["number"], "good"
    flags = ["--rising", *rising]
    recipe = classifier("scorecard", {"bad": {"good": 3}}, flags=flags, rising=dict([rising]))
    recipe.table, recipe.unread = two, ("date",)
    return recipe


@kind()
def lenders_scorecard(table):
    table, grades = scorecard(table).table, ["AAA", "b+", "C", "D (poor)"]
    is_bad, amount = (table.values["y"] == "bad").to_numpy(), table.values["amount"].to_numpy()
    table = table.with_column("grade", np.array(grades)[amount % 3 + is_bad])
    table = table.with_column(
        "months", np.where(amount % 7 < 1 + is_bad, -9, amount // 9 - 20 * is_bad + 20)
    )
    flags = ["--special", "months", -9, "--order", "grade", *grades, "--round-points"]
    how = {"special": {"months": [-9]}, "order": {"grade": grades}, "round_points": True}
    recipe = classifier("scorecard", {"bad": {"good": 3}}, flags=flags, **how)
    recipe.table, recipe.unread = table, ("date",)
    return recipe


@kind(rows=1_000)
def treatment(table):
    """A letter wins over most of those whose flag is missing or off, and nobody else."""
    amount, flag = table.values["amount"].to_numpy(), table.values[table.names["flag"]]
    sent = np.array(["nothing", "Letter", "it's a call"])[amount % 3]
    is_won = (sent == "Letter") & (flag != flag.max()).fill_null(True).to_numpy() & (amount % 5 > 0)
    bought = np.where(is_won | (table.values["y"] == table.classes[0]).to_numpy(), "yes", "no")
    spend = {"Letter": "amount/30", "it's a call": 3}
    flags = [word for cell in spend.items() for word in ("--spend", *cell)]
    return Recipe(
        ["--treatment", "sent", "--worth", "yes", 50, *flags],
        BayesClassifier(loss=Loss(worth={"yes": 50}, spend=spend), treatment="sent"),
        table.with_column("sent", sent).with_column("y", bought),
    )


@kind()
def half_life(table):
    table = table.with_column("week", np.arange(len(table.cells)) // 20)
    flags = ["--time", "week", "--half-life", 10]
    recipe = classifier("naive", dear_miss(table), flags=flags, time="week", half_life=10)
    recipe.table = table
    return recipe


@kind()
def cap(table):
    flags = ["--max-error", table.classes[0], "15%"]
    return classifier("naive", {}, flags=flags, max_error={table.classes[0]: 0.15})


@kind()
def budget_and_limit(table):
    flags = ["--budget-per-row", 6, "--limit", "call", "30%"]
    spend, goals = (
        {"call": 8, "Visit €": "40+amount/20"},
        {"budget_per_row": 6, "limits": {"call": 0.3}},
    )
    return classifier("naive", named(table), spend=spend, flags=flags, **goals)


@kind()
def amount(table):
    ranks = [table.classes.index(label) for label in table.values["y"]]
    sold = 10 * np.array(ranks) + table.values["amount"].to_numpy() % 13
    return Recipe(
        ["--under", "amount/100", "--over", 2, "--step", 0.5],
        BayesRegressor(under="amount/100", over=2, step=0.5),
        table.with_column("y", sold),
        target="--amount",
    )


@kind()
def calibration(table):
    is_first = (table.values["y"] == table.classes[0]).to_numpy()
    score = 0.3 + 0.1 * is_first + table.values["amount"].to_numpy() / 4000
    loss = Loss({"bad": {"good": "amount"}, "good": {"bad": 400}})
    return Recipe(
        "--probability bad score --cost bad good amount --cost good bad 400".split(),
        BayesClassifier(loss=loss, probabilities={"bad": "score"}),
        table.with_column("score", score).with_column("y", np.where(is_first, "bad", "good")),
        unread=("number", "date", "category"),
    )


@dataclass
class Case:
    recipe: Recipe
    folder: Path  # with model.json and new.csv
    rows: awkward.Table  # the new ones, of which the last two have a cell that does not fit
    expected: pl.DataFrame  # the columns that the command adds to them

    def check(self, found, rows=slice(None)):
        """`found` has the added columns, in order."""
        expected, cells = self.expected[rows], self.rows.cells[rows]
        for (name, given), wanted in zip(found.items(), expected.iter_columns(), strict=True):
            if wanted.dtype.is_float():
                wrong = ~np.isclose(np.array(given, float), wanted, rtol=1e-6, atol=1e-6)
            else:
                wrong = np.not_equal([*map(str, given)], [*map(str, wanted)])
            assert not wrong.any(), f"{name} differs in {cells.filter(wrong).rows()[:3]}"

    def check_records(self, records, rows=slice(None)):
        names = [name for name in records[0] if name != "warnings"]
        self.check({name: [record[name] for record in records] for name in names}, rows)

    def export(self, name, capfd):
        """The exported file. The test ends here if the kind is rightly refused."""
        status = main(["export", str(self.folder / "model.json"), "-o", str(self.folder / name)])
        if refusal := self.recipe.no_export:
            assert status == 1
            assert refusal in capfd.readouterr().err
            return None
        assert status == 0, capfd.readouterr().err
        return self.folder / name


def run(*words):
    assert main([*map(str, words)]) == 0


@pytest.fixture(scope="module", params=[f"{name}-{seed}" for name in KINDS for seed in SEEDS])
def case(request, tmp_path_factory):
    """A model that is fitted twice, by the command and in Python, and some rows for it."""
    folder = tmp_path_factory.mktemp("case")
    random = np.random.default_rng(zlib.crc32(request.param.encode()))
    recipe_for, size, with_text = KINDS[request.param.split("-")[0]]
    table = awkward.draw(random, size + 200 + NEW_ROWS, with_text)
    recipe = recipe_for(table)
    table, flags, roles = recipe.table or table, recipe.flags, {}
    for flag, parameter, name in (
        ("--weight", "sample_weight", "weight"),
        ("--group", "groups", "branch"),
    ):
        if random.random() < 0.4:
            flags, roles[parameter] = [*flags, flag, name], name
        else:
            table = table.without(name)
    separator = awkward.pick(random, ",,;\t")

    def written(name, rows):
        rows.cells.write_csv(folder / name, separator=separator)
        return folder / name

    model, first, more = folder / "model.json", table[:size], table[size:-NEW_ROWS]
    run("fit", written("first.csv", first), recipe.target, "y", *flags, "-o", model)
    recipe.estimator.fit(first.cells.with_columns(first.values["y"]), "y", **roles)
    if random.random() < 0.5:
        run("update", model, written("more.csv", more))
        recipe.estimator.partial_fit(more.cells.with_columns(more.values["y"]), "y")
    rows = table[-NEW_ROWS:].without("y").with_surprises()
    run("decide", model, written("new.csv", rows), "-o", folder / "decided.parquet")
    added = pl.read_parquet(folder / "decided.parquet")[:, rows.cells.width :]
    return Case(recipe, folder, rows, added.rename(lambda name: name.removeprefix("minrisk_")))


def test_columns_are_taken_for_what_they_hold(case):
    columns = load(case.folder / "model.json").describe()["columns"]
    found = {each["name"]: each["kind"] for each in columns if each["name"] in case.rows.kinds}
    unread = case.recipe.unread
    assert found == {
        name: "ignore" if kind in unread else kind for name, kind in case.rows.kinds.items()
    }
    assert case.expected["decision"].n_unique() > 1  # or a route could not go wrong
    assert any(isinstance(term, case.recipe.term) for term in case.recipe.estimator._model.terms)


def test_a_fit_in_python(case):
    case.check(case.recipe.estimator.decide(case.rows.cells).to_dict())


@pytest.mark.parametrize("form", ["text", "typed", "read", "pandas"])
def test_a_frame(case, form):
    frames = {"text": case.rows.cells, "typed": case.rows.values}
    frames["read"] = read_table(case.folder / "new.csv")
    frames["pandas"] = pd.DataFrame(case.rows.values.to_dict(as_series=False))
    decided = load(case.folder / "model.json").decide(frames[form])
    case.check({name: decided[name].to_list() for name in decided.columns})


@pytest.mark.parametrize("form", ["cells", "values"])
def test_one_row(case, form):
    model, rows = load(case.folder / "model.json"), getattr(case.rows, form)[-8:].to_dicts()
    case.check_records([model.decide(row) for row in rows], slice(-8, None))


def test_the_server(case, served):  # noqa: F811
    ask, (*rows, no_number, no_date) = (
        served(case.recipe.estimator),
        case.rows.cells[-10:].to_dicts(),
    )
    together = ask("/decide", rows)
    assert together.status == 200, together.text
    case.check_records(together.json, slice(-10, -2))
    case.check_records([ask("/decide", row).json for row in rows], slice(-10, -2))
    for kind, row in ("number", no_number), ("date", no_date):
        assert ask("/decide", row).status == (200 if kind in case.recipe.unread else 422)


@pytest.fixture(
    params=[
        "sqlite",
        pytest.param("duckdb", marks=pytest.mark.slow),
        pytest.param("postgresql", marks=pytest.mark.program),
    ]
)
def database(request):
    if request.param == "postgresql":
        psycopg, address = (
            pytest.importorskip("psycopg"),
            request.getfixturevalue("postgres_address"),
        )
        connection = psycopg.connect(
            **address, cursor_factory=psycopg.RawCursor, options="-c jit=off"
        )
    else:
        connection = (
            sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
        ).connect(":memory:")
    with closing(connection):
        yield connection.cursor()


def test_sql(case, database, capfd):
    """On the cells as text, and on typed values. DuckDB plans slowly, so it gets one of the two."""
    if not (query := case.export("model.sql", capfd)):
        return
    types = {pl.String: "TEXT", pl.Float64: "DOUBLE PRECISION", pl.Datetime: "TIMESTAMP"}
    frames = [case.rows.cells, case.rows.values]
    if "duckdb" in type(database).__module__:
        del frames[case.rows.values["amount"][0] % 2]
    for frame in frames:
        frame = frame.with_row_index("row number")
        names = ['"{}"'.format(name.replace('"', '""')) for name in frame.columns]
        kinds = [types.get(each.base_type(), "BIGINT") for each in frame.dtypes]
        database.execute("DROP TABLE IF EXISTS data")
        columns = ", ".join(map("{} {}".format, names, kinds))
        database.execute(f"CREATE TEMPORARY TABLE data ({columns})")
        rows = frame.with_columns(pl.selectors.temporal().cast(pl.String)).rows()
        mark = "?" if isinstance(database, sqlite3.Cursor) else "$"
        marks = ", ".join(f"{mark}{n + 1}" for n in range(frame.width))
        database.executemany(f"INSERT INTO data VALUES ({marks})", rows)
        answers = sorted(database.execute(query.read_text()).fetchall(), key=lambda row: row[0])
        names = [column[0] for column in database.description]
        assert len({name.casefold() for name in names}) == len(names)
        case.check(dict([*zip(names, zip(*answers, strict=True), strict=True)][frame.width :]))


def test_onnx(case, capfd):
    """It takes numbers as doubles, and all else as it is written."""
    onnxruntime, _ = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx")
    if not (path := case.export("model.onnx", capfd)):
        return
    session, feed = onnxruntime.InferenceSession(path), {}
    for each in session.get_inputs():
        name = each.name.removeprefix("input_")
        if each.type == "tensor(string)":
            feed[each.name] = case.rows.cells[name].fill_null("").to_numpy()[:, None]
        else:
            feed[each.name] = case.rows.values[name].cast(pl.Float64).to_numpy()[:, None]
    names = [each.name for each in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, feed), strict=True))
    shares = outputs.pop("probabilities", np.empty((NEW_ROWS, 0))).reshape(NEW_ROWS, -1)
    case.check({name: each.tolist() for name, each in outputs.items()} | dict(enumerate(shares.T)))
    nothing = session.run(None, {name: cells[:0] for name, cells in feed.items()})
    assert {len(output) for output in nothing} == {0}
