"""Every output passes one check and one writer, and so nothing is lost."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from minrisk import MinriskError, load
from minrisk.atomic import locked, replacing
from minrisk.cli.bogofilter import status_of
from minrisk.files import Batch, write_table

MINRISK = [sys.executable, "-B", "-m", "minrisk"]
ROWS = "city,y\n" + "Łódź,yes\nOslo,no\n" * 400
FIT = "fit rows.csv --target y --model naive -o"
MESSAGE = "From: a@example.org\nSubject: hello\n\nsome words\n"
COUNT = "--by city --outcome y --success yes"


@pytest.fixture
def files(minrisk):
    """One file of each kind, and a way to see whether any has changed."""
    os.mkdir("folder")
    for name in ("rows.csv", "other.csv", "table.txt", "folder/part.csv"):
        Path(name).write_text(ROWS, encoding="utf-8")
    Path("message").write_text(MESSAGE)
    Path("lines.json").write_text('{"city": "Oslo", "y": "no"}\n')
    Path("page").write_text("<!DOCTYPE html><html></html>")
    Path("script.py").write_text("print(1)")
    Path("query.sql").write_text("SELECT 1\nFROM data")
    os.symlink("rows.csv", "link")
    assert minrisk(*FIT.split(), "model.json").status == 0
    assert minrisk("mail", "learn", "-d", "st", "--ham", "message").status == 0
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def shell(command, **variables):
    script = command.replace("minrisk", " ".join(f"'{word}'" for word in MINRISK))
    return subprocess.run(["sh", "-c", script], capture_output=True, env=os.environ | variables)


@pytest.mark.parametrize(
    ("command", "lost"),
    [
        (f"rate rows.csv {COUNT} -o rows.csv", "an input"),
        (f"compare rows.csv {COUNT} -o link", "an input"),
        ("decide model.json folder -o folder/part.csv", "an input"),
        ("decide model.json rows.csv -o model.json", "an input"),
        ("mail dump -d st -o st/minrisk.sqlite", "a mail store"),
        ("mail dump -d st -o st/minrisk.sqlite-wal", "a mail store"),
        ("mail dump -d st -o message", "mail"),
        (f"{FIT} other.csv", "a table"),
        (f"{FIT} lines.json", "a table"),
        (f"{FIT} table.txt", "a file that is not a model"),
        (f"{FIT} page", "a page"),
        ("update model.json rows.csv -o other.csv", "a table"),
        ("merge model.json model.json -o other.csv", "a table"),
        ("example loans -o model.json", "a model"),
        ("example loans -o st/minrisk.sqlite", "a mail store"),
        ("rate 1/2 -o script.py", "another kind of file"),
        ("decide model.json rows.csv -o query.sql", "a query"),
        ("export model.json -o other.csv", "a table"),
        ("audit model.json rows.csv --report other.csv", "a table"),
        ("anomalies rows.csv --usual other.csv -o other.csv", "an input"),
        ("cluster rows.csv -o model.json", "a model"),
        ("evaluate rows.csv --target y --predictions link", "an input"),
        ("serve model.json --port 0 --log st/minrisk.sqlite", "a mail store"),
        ("rate 1/2 --report model.json", "a model"),
        ("theory --class a norm 0 1 --class b norm 1 1 --report rows.csv", "a table"),
    ],
)
def test_no_output_replaces_an_input_a_store_or_another_kind_of_file(minrisk, files, command, lost):
    before = files()
    result = minrisk(*command.split())
    assert (result.status in (1, 3), result.out) == (True, "")
    assert f" {lost}" in result.err
    assert files() == before


@pytest.mark.parametrize(
    "command",
    [
        f"{FIT} again",
        "decide model.json rows.csv -o decided",
        "decide model.json rows.csv -o decided.json",
        "decide model.json folder -o folder/_decided.csv",
        "fit folder --target y --model naive -o folder/model.json",
        "merge model.json model.json -o model.json",
        "export model.json -o query.sql",
        "rate 1/2 --report report",
        "mail dump -d st -o backup",
    ],
)
def test_an_output_replaces_its_own_earlier_version(minrisk, files, command):
    assert [minrisk(*command.split()).status for _ in range(2)] == [0, 0]


def test_python_and_bogofilter_pass_the_same_check(files):
    before = files()
    with pytest.raises(MinriskError, match="would destroy a table"):
        load("model.json").save("rows.csv")
    for output in ("st/minrisk.sqlite", "message", "rows.csv"):
        assert status_of(["-C", "-d", "st", "-v", "-I", "message", "-O", output]) == 3
    assert files() == before


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    path = tmp_path / "new"
    with pytest.raises(MinriskError, match="a mail store"), replacing(path):
        path.write_bytes(b"SQLite format 3\0")
    assert os.listdir(tmp_path) == ["new"]


def test_a_file_behind_standard_input_or_output_is_kept(files):
    done = shell("minrisk decide model.json - -o other.csv < other.csv")
    assert b"would destroy an input" in done.stderr
    shell("minrisk rate 1/2 -o /dev/stdout >> other.csv")
    assert Path("other.csv").read_text(encoding="utf-8").startswith(ROWS)


@pytest.mark.parametrize("command", ["decide model.json rows.csv", "rate 1/2 --next 200 --json"])
def test_a_short_write_to_standard_output_is_an_error(files, command):
    done = shell(f"ulimit -f 2; minrisk {command} > out", PYTHONUNBUFFERED="1")
    assert done.returncode == 1
    assert done.stderr == b"minrisk: error: Cannot write standard output: File too large.\n"


def test_closed_streams_give_no_traceback(files):
    done = shell("minrisk rate 1/2 >&-")
    assert done.returncode == 1
    assert done.stderr == b"minrisk: error: Cannot write standard output: Bad file descriptor.\n"
    assert shell("minrisk mail dump -d st -o backup >&- <&-").returncode == 0
    done = shell("minrisk rate 1/2 --json --level 90% --level 80% 2>&-")
    assert json.loads(done.stdout)["level"] == 0.8


def test_letters_that_the_terminal_lacks_are_spelled_out(files):
    done = shell("minrisk explain model.json rows.csv", PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (0, b"")
    assert r"\u0141ód\u017a" in done.stdout.decode("cp1252")


ENDED = """
import os, sys, polars
from minrisk.files import Batch, open_table, write_table
table = open_table(["-"])
with write_table("out.parquet") as first, write_table("out.xlsx") as second:
    first.write(table.read())
    second.write(table.read())
    os.kill(os.getpid(), int(sys.argv[1]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file(tmp_path, number):
    script = f"import signal; signal.signal({number}, signal.SIG_DFL)" + ENDED
    done = subprocess.run(
        [sys.executable, "-c", script, str(int(number))],
        input=ROWS.encode(),
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert (done.returncode, os.listdir(tmp_path)) == (-number, [])


def test_the_signal_handlers_are_as_they_were_after_a_write(tmp_path):
    earlier = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        with replacing(tmp_path / "file"):
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGTERM, earlier)


@pytest.mark.parametrize("command", ["rate 1/2", "compare 1/2 1/3", "cluster rows.csv"])
def test_a_table_and_json_are_not_both_printed(minrisk, command):
    result = minrisk(*command.split(), "-o", "-", "--json")
    assert (result.status, result.out) == (1, "")
    assert "Both --json and -o - would print" in result.err


@pytest.mark.slow
def test_two_updates_at_once_are_both_counted(minrisk, files):
    command = [*MINRISK, "update", "model.json", "rows.csv"]
    with locked("model.json"):  # both get as far as the lock before either goes on
        updates = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(2)]
        assert all(update.stderr.readline().startswith(b"Waiting") for update in updates)
    for update in updates:
        update.communicate()
    assert minrisk("show", "model.json", "--json").json["rows"] == 3 * 800


@pytest.mark.parametrize("frame", [{"note": ["😀" * 20_000]}, {"😀" * 20_000: [1]}])
def test_excel_counts_an_emoji_as_two_characters(tmp_path, frame):
    with pytest.raises(MinriskError, match="too long"), write_table(tmp_path / "o.xlsx") as writer:
        writer.write(Batch(pl.DataFrame(frame)))


def test_a_repeated_flag_is_reported_unless_it_is_repeatable(minrisk, files):
    result = minrisk("compare", "rows.csv", "--by", "y", *COUNT.split())
    assert "--by is given more than once. Only the last counts: 'city'." in result.err
    assert "more than once" in minrisk("mail", "status", "-d", "x", "-d", "st").err
    costs = "--cost yes no 2 --cost no yes 3".split()
    assert "more than once" not in minrisk("decide", "model.json", "rows.csv", *costs).err
