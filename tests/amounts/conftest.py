import pytest

from minrisk import BayesRegressor
from tests.amounts.data import sales


@pytest.fixture(scope="session")
def _fitted():
    return BayesRegressor().fit(sales(1_500)[0], "sold")


@pytest.fixture
def reg(_fitted):
    return _fitted.forget(1).set_params(under=5, over=1)
