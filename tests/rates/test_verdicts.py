"""Verdicts that do not mislead: the prior, repeated looks, the split, the baseline and segments."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad

from minrisk import Beta, Gamma, MinriskError, MinriskWarning, compare, count_by_group
from tests.rates import oracle

uneven = pytest.mark.filterwarnings("ignore:The split of trials")


@pytest.mark.parametrize(
    "words",
    [
        "A=20/1000 B=25/1000 C=0/0",
        "A=500/10000 B=1/2",
        "A=500/10000 B=1/2 --tolerance 1%",
        "A=500/10000 B=1/2 --sequential",
        "A=990/1000 B=0/0",
        "A=0/10000 B=0/10",
        "A=20/1000 B=0/10",
        "A=9500/10000 B=1/2 --lowest",
        "A=500/10000 B=5/100 --prior-mean 50% 1000",
        "A=50/10000 B=0/0.01 --family gamma",
    ],
)
def test_a_lead_from_the_prior_is_never_settled(minrisk, words):
    figures = minrisk("compare", *words.split(), "--json").json
    assert (figures["settled"], figures["lead_from_prior"]) == (False, True)
    assert figures["trials_to_settle"] != 0
    assert "Not settled: the lead comes from the prior" in minrisk("compare", *words.split()).out


@pytest.mark.parametrize(
    "words", ["A=500/10000 B=8/10", "A=1/10 B=9/10", "A=500/10000 B=565/10000", "A=0/50 B=6/50"]
)
def test_a_lead_from_the_counts_is_settled(minrisk, words):
    figures = minrisk("compare", *words.split(), "--json").json
    assert (figures["settled"], figures["lead_from_prior"]) == (True, False)


@pytest.mark.parametrize("trials", [(12, 12), (3, 150), (25, 9)])
@pytest.mark.parametrize("lowest", [False, True])
def test_the_verdict_is_fishers_exact_test(trials, lowest):
    first, second = np.indices(np.add(trials, 1))
    tails = [
        stats.hypergeom.sf(k - 1, sum(trials), first + second, n)
        for k, n in zip((first, second), trials, strict=True)
    ]
    found = compare(successes=np.stack([first, second], axis=-1), trials=trials, lowest=lowest)
    assert (found.settled() == (np.minimum(*tails) < 0.025)).all()


def test_the_verdict_on_events_is_the_exact_conditional_test():
    first, second = np.indices((15, 25))
    tails = stats.binom.sf([first - 1, second - 1], first + second, [[[0.25]], [[0.75]]])
    found = compare(events=np.stack([first, second], axis=-1), exposure=[0.5, 1.5])
    assert (found.settled() == (tails.min(axis=0) < 0.025)).all()


@uneven
@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random: {"successes": random.binomial([3, 2000], [0.3, 0.015]), "trials": [3, 2000]},
        lambda random: {"successes": random.binomial(40, [0.5, 0.25]), "trials": 40},
        lambda random: {"events": random.poisson([4, 12]), "exposure": 1},
        lambda random: {
            "rating_counts": random.multinomial(15, [[0.6, 0.2, 0.2], [0.2, 0.2, 0.6]])
        },
        lambda random: {"amounts": random.exponential([[1], [2.2]], (2, 15))},
    ],
)
def test_the_intervals_agree_with_the_verdict(draw, sequential):
    random = np.random.default_rng(0)
    for _ in range(12):
        found = compare(**draw(random), sequential=sequential)
        for low, high in found.difference_interval(), found.lift_interval():
            assert (low[1] > 0 or high[1] < 0) == found.settled()


@pytest.mark.parametrize("trials", [[2000] * 3, [50, 2000, 20_000], [500] * 8])
def test_equal_variants_seldom_have_a_winner_however_many(trials):
    successes = np.random.default_rng(0).binomial(trials, 0.1, (1000, len(trials)))
    assert compare(successes=successes, trials=trials).settled().mean() <= 0.05


def test_a_lead_that_was_settled_one_sided_needs_a_level_of_90(minrisk):
    words = "compare", "A=120/1000", "B=148/1000", "--json"
    assert [minrisk(*words, "--level", x).json["settled"] for x in (0.95, 0.9)] == [False, True]


def test_the_rival_that_keeps_it_open_is_named(minrisk):
    printed = minrisk("compare", "A=100/1000", "B=160/1000", "C=150/1000").out
    assert "Not settled at 95%: it is not clearly ahead of 'C'." in printed


def test_earlier_counts_in_each_variants_prior_are_evidence():
    earlier = Beta(1, 1).update(successes=[100, 200], trials=1000)
    found = compare(successes=[0, 0], trials=0, prior=earlier, sequential=True)
    assert (found.settled(), found.lead_from_prior()) == (True, False)


def daily(rates, per_day, tests=1000):
    trials = np.broadcast_to(per_day, (tests, 28, len(rates)))
    successes = np.random.default_rng(0).binomial(trials, rates)
    return {"successes": successes.cumsum(axis=1), "trials": trials.cumsum(axis=1)}


def test_daily_looks_at_equal_variants():
    counts = daily([0.05, 0.05], 1000, tests=400)
    plain, valid = (compare(**counts, sequential=s).settled().any(axis=1) for s in (False, True))
    assert plain.mean() > 0.2
    assert valid.mean() <= 0.05


@pytest.mark.parametrize(("rates", "per_day"), [([0.01] * 2, [900, 100]), ([0.5] * 3, 10)])
def test_a_sequential_verdict_holds_for_any_design(rates, per_day):
    found = compare(**daily(rates, per_day, tests=200), sequential=True)
    assert found.settled().any(axis=1).mean() <= 0.05


@pytest.mark.parametrize("lowest", [False, True])
def test_a_sequential_test_finds_a_real_lift_and_brackets_it(lowest):
    found = compare(**daily([0.05, 0.06], 1000, tests=100), sequential=True, lowest=lowest)
    assert (found.settled() & (found.best == int(not lowest))).any(axis=1).mean() > 0.9
    low, high = (end[..., 1] for end in found.difference_interval())
    assert ((low < 0.01) & (high > 0.01)).all(axis=1).mean() >= 0.95


def test_the_sequential_interval_ends_where_the_mixture_reaches_twenty():
    found = compare(successes=[5000, 5000], trials=10_000, sequential=True)
    z = found.difference_interval()[1][1] / np.sqrt(2 * 0.25 / 10_003)
    spreads = np.sqrt(1 + 5000 * np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1]) ** 2)
    assert stats.norm.pdf(z, scale=spreads).mean() / stats.norm.pdf(z) == pytest.approx(20)


def test_a_sequential_tolerance_settles_a_tie():
    found = compare(successes=[5000, 5000], trials=10_000, sequential=True, value=10)
    reach = 10 * found.difference_interval()[1][1]
    assert [found.settled(tolerance=reach * k) for k in (0.99, 1.01)] == [False, True]


def test_one_line_says_whether_the_verdict_survives_looking(minrisk):
    assert "is for one look" in minrisk("compare", "1/9", "2/9").out
    assert "however often you look" in minrisk("compare", "1/9", "2/9", "--sequential").out


@pytest.mark.parametrize(
    ("words", "warned"),
    [
        ("A=500/10000 B=400/8000", True),
        ("A=500/10000 B=400/9900", False),
        ("A=500/10000 B=400/8000 --split 5 4", False),
        ("A=500/9000 B=40/1000 --split 90/10", False),
        ("A=500/9000 B=40/1000 --split b=10% a=90%", False),
        ("A=500/9000 B=40/1000 --split 10 90", True),
        ("A=500/10000 B=400/8000 --family gamma", False),
    ],
)
def test_the_split(minrisk, words, warned):
    result = minrisk("compare", *words.split(), "--json")
    assert ("sample ratio mismatch" in result.err) == warned == bool(result.json["warnings"])


def test_the_splits_p_value_is_pearsons():
    split = compare(successes=1, trials=[520, 240, 240], split=[2, 1, 1]).to_dict()["split"]
    assert split["p_value"] == pytest.approx(stats.chisquare([520, 240, 240], [500, 250, 250])[1])


def test_a_tables_groups_take_their_shares_by_size():
    table = {"arm": ["new", "old"], "sold": [9, 80], "seen": [1000, 9000]}
    counts = count_by_group(table, "arm", successes="sold", trials="seen")
    assert compare(counts, split=[90, 10]).warnings == []
    with pytest.warns(MinriskWarning, match="'new' has 1,000 for 9,000 expected"):
        compare(counts, split={"new": 90, "old": 10})


@pytest.mark.parametrize(
    ("split", "message"),
    [("1 1 1", "a share for each of 'A', 'B'"), ("A=1 C=1", "'C' is no variant"), ("0 1", "above")],
)
def test_a_split_that_cannot_be(minrisk, split, message):
    result = minrisk("compare", "1/9", "2/9", "--split", *split.split())
    assert (result.status, message in result.err) == (1, True)


def test_the_chance_of_beating_the_baseline_ignores_the_others():
    found = compare(successes=[9, 14, 30], trials=100, names="abc", baseline="b")
    exact = [float(oracle.beta_exceeds(k + 1, 101 - k, 15, 87)) for k in (9, 30)]
    assert_allclose(found.p_beats_baseline, [exact[0], np.nan, exact[1]], atol=1e-11)
    assert_allclose(found.difference, np.array([-5, 0, 16]) / 102)
    fewest = compare(successes=[9, 14], trials=100, baseline=1, lowest=True)
    assert fewest.p_beats_baseline[0] == pytest.approx(1 - exact[0])


@pytest.mark.parametrize(
    "rates",
    [
        Beta([121, 141], [881, 861]),
        Beta([0.5, 30.5], [0.5, 70.5]),
        Beta([2, 1e6], [10, 9e6]),
        Beta([1e6, 1], [9e6, 1]),
        Gamma([14.5, 0.5], [3.5, 2.8]),
    ],
    ids=repr,
)
def test_the_difference_interval_leaves_its_tails_outside(rates):
    counts = ("successes", "trials") if isinstance(rates, Beta) else ("events", "exposure")
    base, other = rates[0].to_scipy(), rates[1].to_scipy()
    ends = compare(prior=rates, **dict.fromkeys(counts, 0)).difference_interval(0.9)
    for end, tail in zip(ends, (0.05, 0.95), strict=True):
        bends = base.cdf(other.ppf([1e-9, 0.5, 1 - 1e-9]) - end[1]).round(6)
        below, _ = quad(
            lambda q, d=end[1]: other.cdf(base.ppf(q) + d), 0, 1, points=bends, epsabs=1e-6
        )
        assert (end[0], below) == (0, pytest.approx(tail, abs=5e-5))


def test_a_control_is_suggested_as_the_baseline(minrisk):
    words = "compare", "new=9/99", "Control=7/99", "--json"
    result = minrisk(*words)
    assert (result.json["baseline"], "give --baseline Control" in result.err) == ("new", True)
    assert minrisk(*words, "--baseline", "control").err == ""
    assert minrisk("compare", "control=7/99", "new=9/99").err == ""


def segmented(*rows):
    table = pl.DataFrame(rows, schema=["arm", "part", "k", "n"], orient="row")
    return count_by_group(table, "arm", successes="k", trials="n", within="part")


# Charig and others, 1986: two treatments for kidney stones.
STONES = [("A", "small", 81, 87), ("A", "large", 192, 263), ("B", "small", 234, 270)]
STONES += [("B", "large", 55, 80)]


@uneven
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (STONES, "'B' leads overall, but 'A' does better in every segment of 'part'"),
        (
            [("A", "x", 450, 900), ("A", "y", 11, 100), ("B", "x", 49, 100), ("B", "y", 90, 900)],
            "most of its lead over 'B' is gone",
        ),
        (
            [("A", "x", 300, 999), ("A", "y", 99, 999), ("B", "x", 99, 999), ("B", "y", 200, 999)],
            "'B' does clearly better where 'part' is 'y'",
        ),
    ],
)
def test_the_whole_and_its_parts_disagree(rows, message):
    with pytest.warns(MinriskWarning, match=message):
        compare(segmented(*rows))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_segments_of_a_randomised_test_seldom_disagree():
    random, warned = np.random.default_rng(0), 0
    for _ in range(100):
        sizes = random.multinomial(3000, [0.6, 0.3, 0.1], 2)
        counts = random.binomial(sizes, [0.05, 0.1, 0.3])
        rows = [
            (f"v{i}", f"s{j}", int(counts[i, j]), int(n)) for (i, j), n in np.ndenumerate(sizes)
        ]
        warned += bool(compare(segmented(*rows)).warnings)
    assert warned <= 5


@pytest.mark.filterwarnings("ignore:'B' leads overall")
def test_each_segment_is_a_comparison_of_its_own():
    rows = [*STONES[:1], *STONES[:0:-1], ("A", "huge", 1, 2), ("B", None, 1, 2)]
    with pytest.warns(MinriskWarning, match=r"nothing to compare within 'huge', '\(missing\)'"):
        found = compare(segmented(*rows))
    alone = compare(successes=[192, 55], trials=[263, 80], split=[3, 1])
    assert (list(found.segments), found.segments["large"].names) == (["small", "large"], ["A", "B"])
    assert_allclose(found.segments["large"].p_best, alone.p_best)
    assert found.posterior.a.tolist() == [275, 291]


def test_the_table_that_compare_writes(minrisk):
    Path("stones.csv").write_text(
        "arm,part,k,n\n" + "".join("{},{},{},{}\n".format(*r) for r in STONES)
    )
    words = "compare", "stones.csv", "--by", "arm", "--successes", "k", "--trials", "n"
    figures = minrisk(*words, "--within", "part", "--json", "-o", "out.csv").json
    table = pl.read_csv("out.csv")
    assert table["segment"].to_list() == [None, None, "small", "small", "large", "large"]
    large = figures["segments"][1]["variants"][1]
    assert list(table["difference_low", "difference_high"].row(5)) == large["difference_interval"]
    assert minrisk(*words, "-o", "stones.csv").status == 1


def test_an_array_of_comparisons_has_no_table():
    with pytest.raises(MinriskError, match="holds one comparison"):
        compare(successes=[[1, 2], [3, 4]], trials=9).to_dict()
