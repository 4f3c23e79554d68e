"""Mail is never lost: real processes, real delivery agents, and stores in trouble."""

import os
import re
import resource
import shlex
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from minrisk import MailFilter, MinriskError
from minrisk.mail import store as stores
from tests.mail.conftest import BOGOFILTER, counts, delivery_agent, process, sql
from tests.mail.letters import HAM, SPAM, letter, letters, mbox
from tests.mail.test_mime import nested

GUIDE = Path(__file__).parents[2] / "docs" / "bogofilter.md"


def unstamped(data):
    return re.sub(b"X-Bogosity: .*\n", b"", data, count=1)


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


@pytest.mark.parametrize(
    "call",
    [
        "from minrisk.cli.bogofilter import status_of; status = status_of(['-Cuep'])",
        "from minrisk.cli import main; status = main(['mail', 'filter'])",
    ],
)
def test_a_delivery_imports_the_standard_library_alone(store, call):
    script = f"""import sys; before = set(sys.modules); {call}
loaded = {{name.partition('.')[0] for name in set(sys.modules) - before}}
print(status, *loaded - sys.stdlib_module_names, file=sys.stderr)"""
    done = subprocess.run([sys.executable, "-c", script], input=SPAM, capture_output=True)
    assert done.stderr == b"0 minrisk\n"


def test_a_locked_store(bogofilter, store, monkeypatch):
    monkeypatch.setattr(stores, "LOCK_WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert unstamped(bogofilter("-ep", stdin=SPAM).out.encode()) == SPAM
        result = bogofilter("-uep", stdin=SPAM)
    assert (result.status, result.out, "Try again" in result.err) == (3, "", True)


@pytest.mark.parametrize("kept", [50, 5000, 30_000])
def test_a_damaged_store(bogofilter, store, kept):
    store.write_bytes(store.read_bytes()[:kept].ljust(store.stat().st_size, b"\xff"))
    result = bogofilter("-uep", stdin=SPAM)
    assert (result.status, result.out, str(store) in result.err) == (3, "", True)


def test_threads_wait_out_a_queue_that_moves(trained, monkeypatch):
    monkeypatch.setattr(stores, "LOCK_WAIT_SECONDS", 0.5)

    def write(_):
        with stores.writing(path) as held:
            held.set_calibration(held.calibration(), [held.changes()[0] + 1, 0])
            time.sleep(0.05)

    path = trained.status().path
    with ThreadPoolExecutor(30) as pool:
        list(pool.map(write, range(30)))
    assert sql(path, "SELECT changes FROM labels WHERE label = 'ham'") == [(30,)]


def test_learning_that_fails_has_learned_nothing(trained, store, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database is locked")

    monkeypatch.setattr(stores.Store, "refit", fail)
    before = counts(store)
    with pytest.raises(MinriskError, match="locked"):
        trained.learn(letters("spam", 50), "spam")
    assert counts(store) == before


def test_a_read_only_store(bogofilter, store, monkeypatch):
    # Permissions do not bind root, so open the file as SQLite does when they do.
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, *a, **k: connect(f"file:{path}?mode=ro", *a, uri=True, **k)
    )
    assert unstamped(bogofilter("-ep", stdin=SPAM).out.encode()) == SPAM
    result = bogofilter("-uep", stdin=SPAM)
    assert (result.status, result.out, "permissions" in result.err) == (3, "", True)


def test_a_reader_who_may_not_undo_a_killed_learners_work(trained, store, monkeypatch):
    expected = trained.judge(SPAM)
    work = "PRAGMA cache_size = 1; BEGIN; UPDATE tokens SET ham = spam, spam = ham; "
    work += "CREATE TABLE spill AS SELECT zeroblob(1000000)"
    killed = (
        "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.executescript(sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", f"{killed}; os._exit(0)", store, work], check=True)
    connect, half_written = sqlite3.connect, store.read_bytes()

    def read_only(path, **options):
        mode = "ro" if path == str(store) else "rw"
        return connect(f"file:{path}?mode={mode}", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert trained.judge(SPAM) == expected
    assert (store.read_bytes(), os.path.exists(f"{store}-journal")) == (half_written, True)


def test_a_full_disk(store, home):
    before, full = counts(store), limited(resource.RLIMIT_FSIZE, 100)
    done = process("-uep", stdin=SPAM, **full)
    assert (done.returncode, done.stdout, counts(store)) == (3, b"", before)
    with open(home / "out", "wb") as out:
        unbuffered = [sys.executable, "-u", *BOGOFILTER[1:], "-Cep"]
        assert (
            subprocess.run(unbuffered, input=SPAM, stdout=out, stderr=out, **full).returncode == 3
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        lambda: nested(3000),
        lambda: nested(1, b"Content-Type: image/png\n\n" + (b"A" * 79 + b"\n") * 2_500_000),
        lambda: b"Subject: " + b"=?a?q?" * 500_000 + b"\n" + b"A: b\n" * 500_000 + b"\nbody",
        lambda: b"Content-Type: text/html\n\n" + b"<a <!-- &#" * 500_000,
        lambda: ("\na" + "\u0316\u0301" * 250_000).encode(),
    ],
    ids=["3,000 nested parts", "200 MB attachment", "endless header", "unclosed markup", "marks"],
)
def test_a_monstrous_message_comes_out_whole(store, build):
    message = build()
    done = process("-uep", "-o", "0.9,0", stdin=message, **limited(resource.RLIMIT_AS, 1 << 30))
    assert (done.returncode, done.stderr) == (0, b"")
    is_whole = unstamped(done.stdout) == message  # spares pytest a comparison of 200 MB
    assert is_whole


@pytest.mark.slow
def test_sixteen_deliveries_at_once(home):
    """They race to create the store, too."""

    def deliver(number):
        label, flag = [("ham", "-nep"), ("spam", "-sep")][number % 2]
        done = process(flag, stdin=letter(label, number))
        return done.returncode, unstamped(done.stdout) == letter(label, number)

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(deliver, range(16))) == {(0, True)}
    status = MailFilter().status()
    assert (status.ham, status.spam) == (8, 8)


@pytest.mark.parametrize("delay", [0, 0.02, 0.08])
def test_a_killed_learner_leaves_a_consistent_store(trained, store, home, delay):
    many = letters("spam", 1500)
    (home / "box").write_bytes(mbox(many))
    with subprocess.Popen([*BOGOFILTER, "-Cs", "-I", "box"]) as learner:
        while learner.poll() is None and not os.path.exists(f"{store}-journal"):
            time.sleep(0.001)
        time.sleep(delay)
        learner.kill()
    assert trained.status().spam in (40, 1500)
    assert sql(store, "PRAGMA integrity_check") == [("ok",)]
    trained.forget([*many, *letters("ham", 40)])
    assert counts(store) == ([], [("ham", 0), ("spam", 0)])


def test_work_spread_over_cores_gives_the_same_answers(home):
    alone = MailFilter(home / "alone")
    for label, flag in ("ham", "-n"), ("spam", "-s"):
        assert process(flag, "-d", "spread", stdin=mbox(letters(label, 210))).returncode == 0
        for part in range(3):
            alone.learn(letters(label, 210)[part::3], label)
    assert counts(home / "spread" / "minrisk.sqlite") == counts(alone.status().path)
    mixed = [*letters("ham", 101), *letters("spam", 110)]
    printed = process("-MTT", "-d", "spread", stdin=mbox(mixed)).stdout.split()
    expected = [alone.judge(message).probability for message in mixed]
    assert list(map(float, printed)) == pytest.approx(expected)


@pytest.fixture(params=["procmail", "maildrop"])
def deliver(request, home):
    """Deliver through a real agent, by the very recipe that the guide prints."""
    agent = request.param
    script = home / "filter"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(BOGOFILTER)} -C -d {home}/.bogofilter "$@"\n')
    recipe = re.search(rf"(?s)### {agent}\n.*?```text\n(.*?)```", GUIDE.read_text())[1]
    return delivery_agent(agent, recipe.replace("minrisk-bogofilter", str(script)), home, script)


@pytest.mark.program
def test_an_agent_sorts_mail(deliver, store, home):
    assert [deliver(b"X-Bogosity: Spam, tests=bogofilter\n" + HAM), deliver(SPAM)] == [0, 0]
    for folder, message in ("Maildir", HAM), ("Maildir/.Junk", SPAM):
        [file] = (home / folder / "new").iterdir()
        assert unstamped(file.read_bytes()).rstrip() == message.rstrip()


@pytest.mark.program
def test_an_agent_tries_again_after_a_failure(deliver, store, home):
    store.write_bytes(b"damaged" * 1000)
    assert deliver(HAM) == os.EX_TEMPFAIL
    assert not list(home.glob("Maildir/**/new/*"))
