"""A model with bags behind the server."""

import json
from urllib.parse import quote, urlencode

import pytest

from minrisk import BayesClassifier


@pytest.fixture(scope="module")
def bagged(loans):
    return BayesClassifier("naive", bags=8).fit(loans, "outcome")


@pytest.fixture
def row(loans):
    return loans.drop("outcome").row(0, named=True)


def test_the_answer_the_log_and_the_schema_have_the_intervals(served, bagged, row, tmp_path):
    ask, expected = served(bagged, log="log.jsonl"), bagged.decide(row, interval=0.8)
    for level in "0.8", "80%25":
        assert ask(f"/decide?interval={level}", row).json == pytest.approx(expected)
    logged = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[0])
    assert {name: logged[name] for name in expected} == pytest.approx(expected)
    schema = ask("/openapi.json").json
    assert "interval" in [each["name"] for each in schema["paths"]["/decide"]["post"]["parameters"]]
    assert set(expected) <= set(schema["components"]["schemas"]["Decision"]["properties"])


def test_the_form_shows_them(served, bagged, row):
    page = served(bagged)("/", urlencode({quote(name): cell for name, cell in row.items()})).text
    decided = bagged.decide(row, interval=0.9)
    assert "90% interval" in page
    assert f"{decided['p_bad_low']:.1%} to {decided['p_bad_high']:.1%}" in page
    assert "Agreement: " in page


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("interval=wide", "interval"),
        ("interval=", "interval"),
        ("interval=90", "interval"),
        ("interval=0.9&reasons_for=nobody", "reasons_for"),
    ],
)
def test_a_bad_option_is_named(served, bagged, row, query, field):
    reply = served(bagged)(f"/decide?{query}", row)
    assert (reply.status, reply.json["field"]) == (422, field)


def test_a_model_without_bags_offers_none(served, loans, row):
    ask = served(BayesClassifier("naive").fit(loans, "outcome"))
    reply = ask("/decide?interval=0.9", row)
    assert (reply.status, reply.json["field"]) == (422, "interval")
    assert "--bags 8" in reply.json["error"]
    assert "interval" not in ask("/openapi.json").text
