"""Costs that are arithmetic on columns."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import Loss, MinriskError
from minrisk.decision.loss import arguments_of

COLUMNS = {"a": 7.0, "b": 3.0, "loan-amount": 100.0, "Fee (USD)": 5.0, "2023": 11.0, "km/h": 2.0}


def cost(text):
    loss = Loss({0: {1: text}, 1: {0: 0}})
    assert Loss(**arguments_of(loss)) == loss
    return loss.risks([1, 0], columns=COLUMNS)[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*b*-0.01+25", 24.79),
        ("a+b*2", 13),
        ("2*a+b", 17),
        ("(a+b)*2", 20),
        ("a-b-1", 3),
        ("a - -b", 10),
        ("-a", -7),
        ("-(a+b)/4", -2.5),
        ("a/b/7", 1 / 3),
        ("a*60% + $1,250.50", 1254.7),
        ("1e-1*a-2e+1", -19.3),
        ("25--3+a", 35),
        ("a-(5)", 2),
        ("a × b − 1", 20),
        ("100*5+1", 501),
        # Names with signs in them, which were whole columns before costs had arithmetic.
        ("loan-amount", 100),
        ("Loan Amount*0.5", 50),
        ("0.5*loan-amount", 50),
        ("loan-amount-a", 93),
        ("fee (usd)*a", 35),
        ("2023*2", 22),
        ("km/h*1/4", 0.5),
    ],
)
def test_arithmetic(text, expected):
    assert cost(text) == pytest.approx(expected)


def sums(sides):
    return st.tuples(sides, st.sampled_from("+-*"), sides, st.sampled_from(["{}", "-({})"])).map(
        lambda parts: parts[3].format(" ".join(parts[:3]))
    )


@given(st.recursive(st.sampled_from(["a", "b", "2", "0.5", "-3"]), sums, max_leaves=10))
def test_it_agrees_with_python(text):
    assert cost(f"{text} + a") == pytest.approx(eval(f"{text} + a", {"a": 7, "b": 3}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*bb+1", "names 'bb', .* Did you mean 'b'"),
        ("a+", "lacks a number or a column"),
        ("(a+b", "lacks a closing bracket"),
        ("a(b)+1", "needs an operator before"),
        ("a/(b-3)", "divides by 0"),
        ("a+1,500", "Write 1500 or 1.500"),
        ("len(a)", "names 'len'"),
        ("(" * 5000 + "a" + ")" * 5000, "more than 100 operators"),
    ],
    ids=range(8),
)
def test_mistakes_are_named(text, message):
    with pytest.raises(MinriskError, match=message):
        cost(text)


@given(st.text("ab12.+-*/() %e", max_size=12))
def test_any_text_gives_a_cost_or_a_message(text):
    with suppress(MinriskError):
        assert np.isfinite(Loss({0: {1: text}, 1: {0: 0}}).risks([1, 0], columns=COLUMNS)).all()
