import io
import sys
from dataclasses import dataclass
from json import loads
from pathlib import Path

import pytest
from hypothesis import settings

from minrisk.cli import main
from tests.browsers import browser, firefox, phone  # noqa: F401 (fixtures for every folder)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "phone"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.program)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference answers that may lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data in ../shared, which is not part of the project")
    return SHARED


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return loads(self.out)


@pytest.fixture
def minrisk(capfd, monkeypatch, tmp_path):
    """Run the command line in this process, inside the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(*argv, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main([str(argument) for argument in argv])
        return Result(status, *capfd.readouterr())

    return run
