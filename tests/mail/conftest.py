import io
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from minrisk import MailFilter
from minrisk.cli.bogofilter import status_of
from minrisk.mail import settings
from tests.conftest import Result
from tests.mail.letters import letters

FIXTURES = Path(__file__).parents[1] / "fixtures" / "mail"
# The installed script does the same, but this finds it in any environment.
BOGOFILTER = [
    sys.executable,
    "-c",
    "from minrisk.cli.bogofilter import main; main()",
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the real user's store and settings."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)
    monkeypatch.delenv("BOGODIR", raising=False)
    monkeypatch.setattr(settings, "SYSTEM_FILE", str(tmp_path / "system.cf"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def trained_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    for label in "ham", "spam":
        MailFilter(directory).learn(letters(label, 40), label)
    return directory


@pytest.fixture
def store(home, trained_directory):
    """The path of a trained store, in the default place."""
    shutil.copytree(trained_directory, home / ".bogofilter")
    return home / ".bogofilter" / "minrisk.sqlite"


@pytest.fixture
def trained(store):
    return MailFilter(store.parent)


@pytest.fixture
def bogofilter(capfd, monkeypatch):
    """Run `minrisk-bogofilter` in this process."""

    def run(*argv, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Result(status_of([str(argument) for argument in argv]), *capfd.readouterr())

    return run


def process(*argv, stdin=b"", **options):
    """Run `minrisk-bogofilter` as a process of its own."""
    command = [*BOGOFILTER, "-C", *map(str, argv)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)


def needs(program):
    """Mark a test that runs another program, and skip it where that is missing."""
    skip = pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")
    return lambda test: pytest.mark.program(skip(test))


def delivery_agent(agent, recipe, home, script):
    """A function that delivers through procmail or maildrop, by a recipe that calls `script`."""
    if not shutil.which(agent):
        pytest.skip(f"needs {agent}")
    for folder in "Maildir", "Maildir/.Junk":
        for name in "new", "cur", "tmp":
            (home / folder / name).mkdir(parents=True)
    script.chmod(0o700)
    (home / "recipe").write_text(recipe.replace("$HOME", str(home)))
    (home / "recipe").chmod(0o600)
    command = [agent, *["-m"] * (agent == "procmail"), str(home / "recipe")]
    return lambda message: subprocess.run(command, input=message, capture_output=True).returncode


def sql(store, statement):
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def counts(store):
    return sql(store, "SELECT * FROM tokens"), sql(store, "SELECT label, messages FROM labels")
