"""The JSON keys that `theory` and `bayes` released in 0.1. Keys may be added, and never taken."""

import shlex

import pytest

LINE = "theory --class a norm 0 1 --class b norm 2 1"
COUNTS = "theory --class a poisson 3 --class b poisson 8 --class c poisson 20 --action ask 0.2"
PLANE = "theory --gaussian a '3 6' '0.5 0; 0 2' --gaussian b '3 -2' '2 0; 0 2'"
BAGS = "bayes --likelihood A white 0.4 --likelihood B white 0.8"

SOLUTION = """
    rule classes actions priors boundaries decisions never_chosen confusion error_probability risk
    error_standard_error risk_standard_error threshold mahalanobis bhattacharyya_distance
    bhattacharyya_bound
"""
AT = "at.x at.decision at.risk at.likelihoods at.posterior at.risks"
OWN = "own.boundaries own.decisions own.confusion own.error_probability own.risk"
SURFACES = "boundaries.between boundaries.quadratic boundaries.weights boundaries.offset"
WORKED = """
    classes evidence posterior steps.observation steps.prior steps.likelihood steps.joint
    steps.evidence steps.posterior
"""


def keys(value, prefix=""):
    for item in value if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) else ():
            yield prefix + key
            yield from keys(inner, f"{prefix}{key}.")


@pytest.mark.parametrize(
    ("line", "released"),
    [
        (LINE, SOLUTION),
        (f"{LINE} --rule ml --at 1 --boundary 0", f"{SOLUTION} {AT} {OWN}"),
        (f"{COUNTS} --at 4 --decisions ask", f"{SOLUTION} {AT} {OWN}"),
        (f"{PLANE} --at '3 2'", f"{SOLUTION} {SURFACES} {AT}"),
        (f"{PLANE} --gaussian c '0 0' '1 0; 0 1' --rule map", f"{SOLUTION} {SURFACES}"),
        (BAGS, WORKED),
        (f"{BAGS} --observe white 'not white' --cost A B 2", f"{WORKED} actions risks decision"),
    ],
)
def test_the_released_keys_stay(minrisk, line, released):
    assert set(released.split()) <= set(keys(minrisk(*shlex.split(line), "--json").json))


def test_the_defaults_stay(minrisk):
    figures = minrisk(*LINE.split(), "--json").json
    assert (figures["rule"], figures["priors"]) == ("risk", [0.5, 0.5])
    assert figures["risk"] == figures["error_probability"]
