"""`minrisk bayes` and `minrisk theory`."""

import math
import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from minrisk import Problem
from minrisk.cli.commands import bayes, theory
from tests.theory.exact import close

BAGS = "bayes --likelihood A white 2/5 --likelihood B white 80%"
FISH = "theory --class salmon norm 0 1 --class bass norm 2 1"
PLANE = 'theory --gaussian a "3 6" "0.5 0; 0 2" --gaussian b 3,-2 "[[2, 0], [0, 2]]"'
CALLS = "theory --class calm poisson 3 --class busy poisson 8"
CLINIC = "theory --features ill 0.8 0.7 --features well 0.1 0.3"


@pytest.fixture
def run(minrisk):
    return lambda line: minrisk(*shlex.split(line))


def rows(result):
    return [line.split() for line in result.out.splitlines()]


@pytest.mark.parametrize("command", [bayes, theory])
def test_the_examples_in_the_help_run(run, command):
    for line in command.EXAMPLE.replace("\\\n", "").splitlines():
        result = run(line.strip().removeprefix("minrisk"))
        assert (result.status, result.err) == (0, "")


def test_the_worked_table(run):
    printed = rows(run(BAGS))
    assert ["A", "0.5", "0.4", "0.2", "0.333333"] in printed
    assert ["evidence", "0.6"] in printed


def test_several_observations_and_a_decision(run):
    figures = run(f"{BAGS} --observe white 'not white' --cost B A 2 --json").json
    assert figures["steps"][1]["prior"] == close([1 / 3, 2 / 3])
    assert figures["posterior"] == close([0.6, 0.4])
    assert figures["evidence"] == close(0.2)
    assert (figures["risks"], figures["decision"]) == (close([0.8, 0.6]), "B")


def test_a_class_comes_back_from_below_the_smallest_double(run):
    table = "--likelihood a x 1e-200 --likelihood b x 1 --likelihood a y 1 --likelihood b y 1e-200"
    assert run(f"bayes {table} --observe x x y y --json").json["posterior"] == close([0.5, 0.5])


def test_regions_costs_and_threshold(run):
    result = run(f"{FISH} --cost bass salmon 10")
    assert ["x", "<=", "-0.151293", "salmon"] in rows(result)
    assert "Risk: 0.358697" in result.out
    assert "p(x|salmon) / p(x|bass) > 10\n" in result.out


def test_an_observation_and_a_boundary_of_ones_own(run):
    figures = run(f"{FISH} --class-prior bass 20% --rule ml --at -1e-1 --boundary 0 --json").json
    assert figures["boundaries"] == [1]
    assert figures["at"][0]["posterior"][1] == close(1 / (1 + 4 * math.exp(2.2)))
    assert figures["own"]["error_probability"] == close(0.4 + 0.1 * math.erfc(math.sqrt(2)))


def test_a_dominated_action_is_named(run):
    out = run(f"{FISH} --cost salmon bass 0").out
    assert "Never chosen: salmon" in out
    assert "deciding 'bass' is never worse than deciding 'salmon'" in out


def test_close_boundaries_are_printed_apart(run):
    printed = rows(run("theory --class wide norm 0 1 --class needle norm 1 1e-9"))
    low, high = next((row[0], row[4]) for row in printed if row[-1:] == ["needle"])
    assert float(high) - float(low) == pytest.approx(2e-9 * math.sqrt(1 + 18 * math.log(10)), 0.02)


def test_gaussians_in_the_plane(run):
    assert "b beats a where 0.75 x1^2 - 4.5 x1 - 4 x2 + 14.0569 > 0" in run(PLANE).out
    figures = run(f"{PLANE} --at '3 2' --json").json
    assert figures["boundaries"][0]["quadratic"][0] == close([0.75, 0])
    assert figures["at"][0]["posterior"] == close([2 / 3, 1 / 3])
    assert "(standard error)" in run(f"{PLANE} --gaussian c '0 0' '1 0; 0 1'").out


def test_python_gives_the_commands_figures_and_warnings(run):
    result = run(f"{CALLS} --max-error calm 5% --at 6 --boundary 4 --json")
    problem = Problem({"calm": stats.poisson(3), "busy": stats.poisson(8)})
    with pytest.warns(UserWarning, match="draws lots") as caught:
        answer = problem.solve(max_error={"calm": 0.05}, at=[6], boundaries=[4])
    assert result.json == answer.to_dict()
    assert result.err == "".join(f"minrisk: warning: {each.message}\n" for each in caught)


def test_python_prints_what_the_command_does(run):
    problem = Problem({"salmon": stats.norm(0, 1), "bass": stats.norm(2, 1)})
    printed = run(f"{FISH} --at 0.5 --boundary 0").out
    assert printed == f"{problem.solve(at=[0.5], boundaries=[0])}\n"
    assert printed.endswith(f"{problem.decide(0.5)}\n")
    assert problem.decide(0.5).to_dict() == run(f"{FISH} --at 0.5 --json").json["at"][0]
    assert "<td>1</td><td>salmon</td><td>0.5</td>" in problem.decide([[0, 1]])._repr_html_()


def test_large_figures_have_no_exponent(run):
    assert "Risk: 1,586,553\n" in run(f"{FISH} --cost bass salmon 1e7 --cost salmon bass 1e7").out


def test_minimax_sets_ones_own_worst_case_beside_its_own(run):
    out = run(f"{FISH} --rule minimax --boundary 0").out
    assert "Whatever the priors, the risk is at most 0.158655." in out
    assert "Highest risk under any class: 0.5\n" in out


@pytest.mark.parametrize("missing", ["'? 1'", "NA,1", "'[nan, 1]'"])
def test_a_missing_feature(run, missing):
    (seen,) = run(f"{CLINIC} --at {missing} --json").json["at"]
    assert (seen["x"], seen["posterior"]) == ([None, 1], close([0.7, 0.3]))
    assert "At x = (?, 1), decide b." in run(f"{PLANE} --at {missing}").out


@pytest.mark.parametrize(
    "spelling",
    ["0,25", "x1=25%", "'0.75 0.25'", "'x1=3/4, 1/4'", "'bernoulli p=0.25'", "'binom(1, p=0.25)'"],
)
def test_spellings_of_a_feature(run, spelling):
    figures = run(f"theory --features a 0.5 --features b {spelling} --at 1 --json").json
    assert figures["at"][0]["likelihoods"] == close([0.5, 0.25])


@pytest.mark.parametrize(
    "spelling", ["norm 2 0.5", "Normal 2 0,5", "'norm(2, 1/2)'", "norm scale=0.5 loc=2"]
)
def test_spellings_of_a_distribution(run, spelling):
    figures = run(f"theory --class a norm 0 0.5 --class b {spelling} --json").json
    assert figures["boundaries"] == [1]


@pytest.mark.parametrize(
    "line",
    ["theory --class {} norm --class b norm 1 1", "bayes --likelihood {} x 1 --likelihood b x 1"],
)
def test_names_stay_text(run, line):
    out = run(line.format("'\x1b[2J[red]a'")).out
    assert "\\x1b[2J[red]a" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{BAGS} --observe whit", "Did you mean 'white'"),
        (f"{BAGS} --likelihood A white 1", "'A' 'white' is given twice"),
        (f"{BAGS} --likelihood A red 0.1", "Say what was seen"),
        (f"{BAGS} --likelihood A red 0.1 --observe red", "'red' under 'B' is missing"),
        (f"{BAGS} --likelihood A 'not white' 0.1 --observe white", "must add up to 1"),
        (f"{BAGS} --likelihood C white 95", "from 0 to 1"),
        (f"{BAGS} --cost A B price", "names the column 'price'"),
        ("bayes --likelihood A x 0 --likelihood B x 0", "'x' is impossible"),
        ("bayes --likelihood A x 1", "another class"),
        (f"{FISH} --class bass norm", "'bass' is given twice"),
        (f"{FISH} --class cod", "Give 'cod' a distribution"),
        (f"{FISH} --class cod gama 2", "Did you mean 'gamma'"),
        (f"{FISH} --class cod gamma", "needs 'a'"),
        (f"{FISH} --class cod norm 0,1", "needs 'scale'"),
        (f"{FISH} --class cod norm 0 1 2", "'2' does not fit norm"),
        (f"{FISH} --class cod norm sd=1", "takes 'loc', 'scale'"),
        (f"{FISH} --class cod uniform 2 5", "say what '2' is"),
        (f"{FISH} --class cod norm 0 0", "'cod' has a parameter out of its range"),
        (f"{FISH} --at big", "--at is 'big'"),
        (f"{FISH} --max-error bass 5", "from 0% to 100%"),
        (f"{FISH} --max-error bass 5% --max-error bass 1%", "'bass' is given twice"),
        (f"{CLINIC} --features odd '0.8 0.7'", "leave out the quotes"),
        (f"{CLINIC} --features odd a=0.8 a=0.7", "'a' of 'odd' is given twice"),
        (f"{CLINIC} --features odd", "'odd' has no features"),
        (f"{CLINIC} --at '2 0'", "no posterior at x = (2, 0)"),
        (f"{PLANE} --at 1", "needs 2 measurements, not 1"),
        (f"{PLANE} --boundary 1", "one dimension only"),
        (f"{PLANE} --gaussian c '0 0' '1 0'", "as many rows and columns"),
        (f"{PLANE} --gaussian c '0 0' '1 2; 2 1'", "'c' is not positive definite"),
    ],
)
def test_mistakes_are_named(run, line, message):
    result = run(line)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


values = st.sampled_from(
    ["0", "1", "-1", "0.5", "3", "1e-300", "1e300", "-1e300", "1e15", "nan", ""]
)
families = st.sampled_from(["norm", "cauchy", "t", "gamma", "beta", "poisson", "binom", "randint"])
distributions = st.builds(lambda f, rest: [f, *rest], families, st.lists(values, max_size=3))
planes = st.builds("{} {}|{} {}; {} {}".format, *[values] * 6).map(lambda text: text.split("|"))
anything = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)


def check_answer_or_error(result):
    if result.status:
        assert result.err.startswith("minrisk: error: ")
    else:
        assert [sum(row) for row in result.json["confusion"]] == pytest.approx([1, 1])


@anything
@given(distributions, st.sampled_from([["norm"], ["poisson", "2"]]))
def test_any_distribution_gives_an_answer_or_a_message(minrisk, first, second):
    check_answer_or_error(
        minrisk("theory", "--class", "a", *first, "--class", "b", *second, "--json")
    )


@anything
@given(planes)
def test_any_gaussian_gives_an_answer_or_a_message(minrisk, plane):
    other = ["--gaussian", "b", "0 0", "1 0; 0 1"]
    check_answer_or_error(minrisk("theory", "--gaussian", "a", *plane, *other, "--json"))
