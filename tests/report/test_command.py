"""The `--report` flag itself, which needs no browser."""

import os
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

from tests.report.helpers import NAIVE, write_rows


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        ("nowhere/page.html", "its folder does not exist"),
        ("rows.csv", "would destroy an input"),
        (".", "takes the name of a file"),
        ("", "takes the name of a file"),
        ("-", "takes the name of a file"),
    ],
)
@pytest.mark.parametrize("command", [NAIVE, ("rate", "rows.csv"), ("compare", "rows.csv")])
def test_a_bad_path_is_refused_before_the_rows_are_read(minrisk, command, page, problem):
    Path("rows.csv").write_text("no table")
    result = minrisk(*command, "--report", page)
    assert (result.status, result.out) == (1, "")
    assert problem in result.err
    assert Path("rows.csv").read_text() == "no table"


def test_the_page_cannot_replace_the_output_table(minrisk):
    result = minrisk("rate", "1/2", "-o", "both.csv", "--report", "./both.csv")
    assert (result.status, os.listdir()) == (1, [])


def test_the_page_is_named_apart_from_the_figures(minrisk):
    result = minrisk("rate", "3/10", "--json", "--report", "rate.html")
    assert result.json == minrisk("rate", "3/10", "--json").json
    assert result.err == "Wrote the report to rate.html.\n"


@pytest.mark.slow
def test_the_page_is_written_though_nobody_reads_the_figures(minrisk):
    write_rows([0.7, 0.3])
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([sys.executable, "-m", "minrisk", *NAIVE, "--report", "p.html"], stdout=writer)
    os.close(writer)
    assert Path("p.html").read_text(encoding="utf-8").endswith("</html>")


@pytest.mark.slow
def test_a_page_is_repeatable_and_leaves_the_users_settings_alone(minrisk):
    write_rows([0.7, 0.3])
    minrisk(*NAIVE, "--report", "first.html")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        settings = matplotlib.rcParams.copy()
        minrisk(*NAIVE, "--report", "second.html")
        assert dict.__eq__(matplotlib.rcParams, settings)
    assert Path("first.html").read_bytes() == Path("second.html").read_bytes()


def test_no_home_folder_and_no_pyplot(tmp_path):
    script = (
        "import sys; from minrisk.cli import main; main(['rate', '1/3', '--report', 'rate.html']);"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL"))}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=kept | {"HOME": os.devnull},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "Wrote the report to rate.html.\n")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "command",
    [
        "rate 0/0",
        "rate 0/5 --prior jeffreys",
        "rate 1000000000000/1000000000000",
        "rate 3/1000000000",
        "rate 0/2 --family gamma",
        "rate 900000000/0.001 --family gamma",
        "rate 5/10 5/10 0/0 --shrink",
        "rate 0/0 --prior 0.001,0.001",
        "compare 0/0 999999/1000000",
        "theory --class a norm 0 1 --class b norm 0 1 --rule map",
        "theory --class a norm 1e9 1e-3 --class b norm 1e9 1 --rule ml",
        "theory --class a cauchy 0 1 --class b gamma 0.3 --rule map",
        "theory --class a poisson 1e6 --class b bernoulli 0.5 --rule map",
        "theory --class a norm 0 1 --class b norm 1 1 --cost a b 0 --cost b a 0",
        "theory --gaussian a 0,0,0 1,0,0;0,1,0;0,0,1 --gaussian b 0,0,3 1,0,0;0,1,0;0,0,1",
    ],
)
def test_extremes_still_get_a_page(minrisk, command):
    result = minrisk(*command.split(), "--report", "page.html")
    assert (result.status, result.err) == (0, "Wrote the report to page.html.\n")
    assert "<svg" in Path("page.html").read_text(encoding="utf-8")


def test_the_renderers_know_no_subject_even_for_their_types():
    graph = pytest.importorskip("grimp").build_graph("minrisk", cache_dir=None)
    below = graph.find_upstream_modules("minrisk.report", as_package=True)
    assert "minrisk.summary" in below
    assert not below & graph.find_downstream_modules("minrisk.report", as_package=True)
