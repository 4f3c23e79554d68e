import pytest


@pytest.fixture(params=["auto", "naive", "gaussian"])
def model(request):
    return request.param
