"""An experiment is believed only as far as its days, shops or users allow."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from minrisk import MinriskError, MinriskWarning, compare, count_by_group, rate, shrink

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

COUNTS = {"successes": "orders", "trials": "visits"}
OUTCOME = {"outcome": "bought", "success": True}
ORDERS = [92, 145, 68, 93, 145, 55, 94, 59, 123, 190, 81, 109, 66, 50]
ORDERS += [60, 180, 223, 116, 79, 140, 85, 150, 109, 104, 128, 69, 87, 43]


def days(orders, arms=2):
    arm, day = np.divmod(np.arange(len(orders)), len(orders) // arms)
    return pl.DataFrame({"arm": arm, "day": day, "orders": orders}).with_columns(visits=1000)


def users(random, count=200):
    """A row a visit. Users differ in how often they come, buy and spend, but the arms do not."""
    user = np.repeat(np.arange(count), np.ceil(random.lognormal(1.2, 1, count)).astype(int))
    bought = random.random(len(user)) < random.beta(0.5, 2, count)[user]
    paid = bought * random.lognormal(3, 1, count)[user]
    stars = np.clip(random.integers(1, 6, count)[user] + bought, 1, 5)
    columns = {"user_id": user, "arm": user % 2, "bought": bought, "paid": paid, "stars": stars}
    return pl.DataFrame(columns)


@pytest.mark.parametrize("roles", [COUNTS, {"events": "orders", "exposure": "visits"}])
@pytest.mark.parametrize("within", [None, "day"])
def test_the_spread_of_daily_rows_counts(roles, within):
    found = compare(count_by_group(days(ORDERS), "arm", **roles, within=within))
    assert (found.settled(), found.p_best[1] < 0.95) == (False, True)
    assert_allclose(found.posterior.mean, [1370 / 14_000, 1573 / 14_000], rtol=1e-3)
    assert "allow for how much the rows differ" in str(found)


@pytest.mark.parametrize("roles", [COUNTS, {"amount": "orders", "trials": "visits"}])
def test_daily_rows_get_about_students_interval(roles):
    found = compare(count_by_group(days(ORDERS), "arm", **roles))
    wanted = stats.ttest_ind(ORDERS[14:], ORDERS[:14]).confidence_interval()
    assert_allclose(1000 * np.array(found.difference_interval())[:, 1], wanted, atol=3)


def test_one_rate_allows_for_its_rows_too():
    table = days(ORDERS)
    wanted = stats.ttest_1samp(ORDERS, 0).confidence_interval()
    found = rate(count_by_group(table, **COUNTS))
    assert_allclose(1000 * np.ravel(found.interval), wanted, atol=1.5)
    assert shrink(count_by_group(table, "arm", **COUNTS)).pooled


def test_plain_binomial_rows_keep_their_answer():
    random, kept = np.random.default_rng(0), 0
    for _ in range(60):
        orders = random.binomial(1000, 0.1, (2, 14))
        found = compare(count_by_group(days(orders.ravel()), "arm", **COUNTS))
        kept += (found.p_best == compare(successes=orders.sum(axis=1), trials=14_000).p_best).all()
    assert kept >= 54


@pytest.mark.parametrize(("arms", "rows"), [(2, 2), (2, 14), (3, 4)])
def test_days_that_vary_100_times_as_much_as_chance_seldom_give_a_winner(arms, rows):
    random = np.random.default_rng(0)
    tests = random.binomial(1000, random.beta(0.91, 8.18, (120, arms * rows)))
    counts = (count_by_group(days(orders, arms), "arm", **COUNTS) for orders in tests)
    assert np.mean([compare(each).settled() for each in counts]) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("roles", [OUTCOME, {"amount": "paid"}, {"rating": "stars"}])
def test_users_with_many_rows_seldom_give_a_winner(roles):
    random = np.random.default_rng(0)
    counts = (count_by_group(users(random), "arm", **roles) for _ in range(400))
    assert np.mean([compare(each).settled() for each in counts]) <= 0.05


def test_a_real_lift_is_still_found():
    orders = np.add(ORDERS, np.repeat([0, 60], 14))
    assert compare(count_by_group(days(orders), "arm", **COUNTS)).settled()


def test_a_ratio_has_the_delta_methods_variance():
    table = users(np.random.default_rng(0), 6000).rename({"user_id": "who"})
    found = rate(count_by_group(table, **OUTCOME, unit="who")).to_frame()
    paid = compare(count_by_group(table, "arm", amount="paid", unit="who")).posterior
    for column, rows, variance in [
        ("bought", table, ((found["high"] - found["low"])[0] / 3.92) ** 2),
        ("paid", table.filter(arm=np.argmax(paid.variance)), paid.variance.max()),
    ]:
        total, size = rows.group_by("who").agg(pl.sum(column), pl.len())[:, 1:].to_numpy().T
        residuals = total - total.sum() / size.sum() * size
        assert variance == pytest.approx((residuals**2).sum() / size.sum() ** 2, rel=0.15)


def test_what_a_day_does_to_every_arm_cancels_where_it_is_the_unit():
    orders = np.r_[ORDERS[:14], np.add(ORDERS[:14], 15)]
    found = [count_by_group(days(orders), "arm", **COUNTS, unit=unit) for unit in (None, "day")]
    assert [compare(counts).settled() for counts in found] == [False, True]


def keen_user(name="user_id"):
    """Equal variants, but for one user who buys 40 times more."""
    rows = [f"{arm}{i},{arm},{int(i < 50)}\n" for arm in "AB" for i in range(500)]
    Path("visits.csv").write_text(f"{name},arm,bought\n" + "".join(rows) + "B1,B,1\n" * 40)
    return "compare", "visits.csv", "--by", "arm", "--outcome", "bought", "--success", 1, "--json"


def test_an_identifier_that_repeats_is_the_unit_and_is_named(minrisk):
    found = minrisk(*keen_user())
    assert (found.json["settled"], "'user_id' repeats" in found.err) == (False, True)
    named = minrisk(*keen_user("who"), "--unit", "Who")
    assert (named.json["variants"], named.err) == (found.json["variants"], "")
    assert [variant["units"] for variant in named.json["variants"]] == [500, 500]


def test_units_in_both_arms_are_counted_and_named(minrisk):
    words = keen_user()
    with Path("visits.csv").open("a") as file:
        file.write("A7,B,0\n B9 ,A,0\n")
    assert "has 2 of the 1,000 values of 'user_id': 'A7', 'B9'" in minrisk(*words).err


def test_the_unit_is_the_coarsest_identifier_that_keeps_to_one_arm():
    table = users(np.random.default_rng(0)).with_row_index("order_id")
    table = table.with_columns(
        test_id=7,
        variant_id="arm",
        product_id=pl.col("order_id") % 30,
        session_id=pl.col("order_id") // 2 * 2 + pl.col("arm"),
    )
    assert count_by_group(table, "arm", **OUTCOME).counted["unit"] == "user_id"
    plain = table.select("arm", "bought", "order_id", "test_id", "variant_id")
    counts = count_by_group(plain.with_columns(country_id=pl.col("order_id") % 5), "arm", **OUTCOME)
    assert ("unit" in counts.counted, counts.warnings) == (False, ())


def test_a_row_with_no_unit_is_one_of_its_own():
    table = users(np.random.default_rng(0)).with_row_index()
    anonymous = pl.col("user_id") % 3 == 0
    found = [
        compare(count_by_group(table.with_columns(user_id=ids), "arm", **OUTCOME)).to_frame()
        for own in (None, pl.col("index") + 1000)
        for ids in [pl.when(anonymous).then(own).otherwise("user_id")]
    ]
    assert_allclose(*(each["units", "design_effect", "p_best"].to_numpy() for each in found))


def test_the_split_is_that_of_the_units():
    table = {"user": np.r_[:200, [0] * 300], "bought": np.arange(500) % 7 == 0}
    counts = count_by_group(table | {"arm": table["user"] % 2}, "arm", **OUTCOME, unit="user")
    assert compare(counts).warnings == []
    with pytest.warns(MinriskWarning, match="split of 'user' is too far"):
        compare(counts, split=[9, 1])


def test_segments_have_units_of_their_own():
    table = users(np.random.default_rng(0)).with_columns(part=pl.col("user_id") // 150)
    found = compare(count_by_group(table, "arm", amount="paid", within="part"), sequential=True)
    assert found.to_frame()["units"].to_list() == [100, 100, 75, 75, 25, 25]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (COUNTS | {"unit": "arm"}, "No group has two values of 'arm'"),
        (COUNTS | {"unit": "dai"}, "Did you mean 'day'"),
        ({"amount": "orders", "trials": "visits"}, "only one total"),
    ],
)
def test_refusals(roles, message):
    with pytest.raises(MinriskError, match=message):
        compare(count_by_group(days([100, 200]), "arm", **roles))
