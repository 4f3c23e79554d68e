import pytest

from minrisk import BayesClassifier
from tests.audit.data import LOSS, applications


@pytest.fixture(scope="package")
def fitted():
    rows = applications(2000, seed=0)
    kinds = "auto", "naive", "gaussian"
    return {kind: BayesClassifier(kind, LOSS).fit(rows, "outcome") for kind in kinds}


@pytest.fixture(params=["auto", "naive", "gaussian"])
def each(request, fitted):
    return fitted[request.param]


@pytest.fixture
def clf(fitted):
    return fitted["auto"]
