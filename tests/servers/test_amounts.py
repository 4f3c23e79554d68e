"""A model of an amount, served."""

import pytest

from minrisk import BayesRegressor
from tests.amounts.data import sales

CASE = {"shop": "station", "day": "Sat", "heat": 21.5, "price": 3}


def test_the_service_its_schema_and_its_form(served):
    reg = BayesRegressor("price-1", 1, 6, kinds={"price": None}).fit(sales(300)[0], "sold")
    ask, expected = served(reg), reg.decide(CASE, reasons=1)
    assert ask("/decide?reasons=1", [CASE]).json == [pytest.approx(expected)]
    assert ask("/decide", CASE | {"price": None}).json["field"] == "price"
    assert ask("/decide?risks=true", CASE).json["field"] == "risks"
    schema = ask("/openapi.json").json["components"]["schemas"]["Decision"]
    assert schema["required"] == ["decision", "risk", "mean", "low", "high"]
    page = ask("/", "shop=station&day=Sat&heat=21.5&price=3").text
    assert f"The decision is <bdi>{expected['decision']:.0f}</bdi>" in page
    assert expected["reason_1"] in page
