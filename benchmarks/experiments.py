"""Simulated experiments whose truth is known: how often verdicts, plans and intervals are right.

python benchmarks/experiments.py [PART ...]

Everything is drawn from a seeded generator, so there is no data to give.
"""

import argparse
import warnings

import numpy as np
from measuring import print_header, print_row, timed
from scipy.stats import binom

from minrisk import MinriskWarning, compare, count_by_group, plan, shrink

DAYS = 28
STARS = np.array([0.10, 0.05, 0.10, 0.25, 0.50])


def row(*cells):
    print_row(*(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in cells))


def daily(random, rates, per_day, tests, days=DAYS):
    """The running totals of successes and trials, [test, day, variant]."""
    shape = tests, days, len(rates)
    trials = np.broadcast_to(per_day, shape)
    return {"successes": random.binomial(trials, rates).cumsum(1), "trials": trials.cumsum(1)}


def revenue(random, visitors, sigma, share=0.02, scale=1.0):
    buys = random.random(visitors) < share
    amounts = np.zeros(visitors)
    amounts[buys] = scale * random.lognormal(3.5, sigma, buys.sum())
    return amounts


def day_rows(random, rates, rows, dispersion, sizes=1000):
    """A row a day for each arm, whose rate varies `dispersion` times as much as in 1,000 trials."""
    arm = np.repeat(np.arange(len(rates)), rows)
    rate, visits = np.array(rates)[arm], np.broadcast_to(sizes, arm.shape)
    if dispersion > 1:
        strength = 999 / (dispersion - 1) - 1
        rate = random.beta(rate * strength, (1 - rate) * strength)
    table = {"arm": arm, "orders": random.binomial(visits, rate), "visits": visits}
    return count_by_group(table, "arm", successes="orders", trials="visits")


def user_rows(random, rates, each, alike=True, crossing=0.0, amounts=False, **unit):
    """A row a visit. A user's visits are log-normal in number, about 7, and perhaps `alike`."""
    count = each * len(rates)
    user = np.repeat(np.arange(count), np.ceil(random.lognormal(1.2, 1.2, count)).astype(int))
    arm = (user + (random.random(len(user)) < crossing)) % len(rates)
    rate = np.array(rates)[arm]
    if alike:
        rate = np.minimum(rate * random.gamma(0.5, 2, count)[user], 1)
    bought = random.random(len(user)) < rate
    paid = bought * random.lognormal(3, 1, count)[user]
    outcome = {"amount": "paid"} if amounts else {"outcome": "bought", "success": True}
    table = {"user_id": user, "arm": arm, "bought": bought, "paid": paid}
    return count_by_group(table, "arm", **outcome, **unit)


def verdicts(draw, tests):
    """The share of tests that are settled, and that would be if each trial were independent."""
    settled = np.zeros(2)
    for counts in (draw() for _ in range(tests)):
        sums = counts.to_frame()
        if "total" in sums.columns:
            settled += compare(counts).settled(), np.nan
        else:
            totals = compare(successes=sums["successes"], trials=sums["trials"])
            settled += compare(counts).settled(), totals.settled()
    return ["" if np.isnan(share) else share for share in settled / tests]


def teller(random, tests, title):
    """A function that prints the row of a job, under a header that is printed now."""
    print_header(title, "minrisk", "From the totals alone")

    def tell(job, draw, *arguments, **options):
        row(job, *verdicts(lambda: draw(random, *arguments, **options), tests))

    return tell


def days(random, tests):
    tell = teller(random, tests, "Equal variants, a row a day: a winner is named")
    for rows in 2, 3, 7, 14, 60:
        tell(f"{rows} days, 100 times the variance of chance", day_rows, [0.1] * 2, rows, 100)
    for arms, rows in (3, 3), (3, 14), (5, 14):
        tell(f"{rows} days, 100 times, {arms} variants", day_rows, [0.1] * arms, rows, 100)
    uneven = np.tile([100, 300, 500, 1000, 1000, 2000, 8000], 2)
    tell("7 days of 100 to 8,000 trials, 100 times", day_rows, [0.1] * 2, 7, 100, uneven)
    for rows, times in (3, 3), (14, 1.5), (14, 3), (14, 1):
        tell(f"{rows} days, {times} times", day_rows, [0.1] * 2, rows, times)


def users(random, tests):
    tell = teller(random, tests, "Equal variants, a row a visit: a winner is named")
    for each in 20, 500:
        tell(f"{each} users with many rows", user_rows, [0.1] * 2, each)
    tell("200 users, 3 variants", user_rows, [0.1] * 3, 200)
    tell(
        "500 users, a tenth of their rows in the other arm", user_rows, [0.1] * 2, 500, crossing=0.1
    )
    tell(
        "500 users, revenue for each visit", user_rows, [0.1] * 2, 500, amounts=True, unit="user_id"
    )


def power(random, tests):
    tell = teller(random, tests, "A real lift in independent trials: it is found")
    for rows, lifted in (3, 0.123), (14, 0.1103):
        tell(f"{rows} days", day_rows, [0.1, lifted], rows, 1)
    for each, lifted in (20, 0.22), (500, 0.121):
        tell(f"{each} users with many rows", user_rows, [0.1, lifted], each, alike=False)


def exactly(_random, _tests):
    """Every outcome of two equal variants is tried, so these shares have no error."""
    print_header("Trials", "A winner is named, at the worst rate")
    rates = np.linspace(0.005, 0.5, 100)[:, None, None]
    for sizes in (10, 10), (100, 100), (200, 200), (3, 2000), (30, 300):
        first, second = np.indices(np.add(sizes, 1))
        settled = compare(successes=np.stack([first, second], axis=-1), trials=sizes).settled()
        chances = binom.pmf(first[:, :1], sizes[0], rates) * binom.pmf(second[:1], sizes[1], rates)
        row("{:,} and {:,}".format(*sizes), (chances * settled).sum(axis=(1, 2)).max())


def looks(random, tests):
    print_header(f"Equal variants, looked at for {DAYS} days", "Plain", "`--sequential`")

    def both(job, **counts):
        named = [
            compare(**counts, sequential=s).settled().any(axis=1).mean() for s in (False, True)
        ]
        row(job, *named)

    both("5%, 1,000 trials a day each", **daily(random, [0.05] * 2, 1000, tests))
    both("50%, 20 a day", **daily(random, [0.5] * 2, 20, tests))
    both("0.1%, 1,000 a day", **daily(random, [0.001] * 2, 1000, tests))
    both("5%, 900 against 100 a day", **daily(random, [0.05] * 2, [900, 100], tests))
    both("5%, four variants", **daily(random, [0.05] * 4, 1000, tests))
    both("5%, 7,000 a week, looked at for 52 weeks", **daily(random, [0.05] * 2, 7000, tests, 52))
    exposure = np.arange(1, DAYS + 1)[:, None]
    both("3 events a day", events=random.poisson(3, (tests, DAYS, 2)).cumsum(1), exposure=exposure)
    both(
        "50 ratings a day", rating_counts=random.multinomial(50, STARS, (tests, DAYS, 2)).cumsum(1)
    )
    named, tests = np.zeros(2), tests // 4  # amounts come one comparison at a time
    for _ in range(tests):
        amounts = np.array([revenue(random, 500 * DAYS, 1.5) for _ in "AB"])
        so_far = [amounts[:, : 500 * day] for day in range(1, DAYS + 1)]
        named += [any(compare(amounts=x, sequential=s).settled() for x in so_far) for s in (0, 1)]
    row(f"amounts, 500 a day, 2% buyers, log sd = 1.5 ({tests} tests)", *named / tests)


def delay(random, tests):
    print_header(
        "A real lift, in trials of each", "One look", "`--sequential`: 80% have stopped", "mean"
    )
    for rate, lift in (0.05, 0.10), (0.05, 0.50), (0.40, 0.05):
        fixed = plan(rate, lift).trials
        per_day = round(fixed / 14)
        counts = daily(random, [rate, rate * (1 + lift)], per_day, tests, days=140)
        found = compare(**counts, sequential=True)
        stopped = found.settled() & (found.best == 1)
        assert stopped.any(axis=1).all()
        trials = per_day * (1 + stopped.argmax(axis=1))
        ratios = (f"{n:,.0f} ({n / fixed:.1f}×)" for n in (np.quantile(trials, 0.8), trials.mean()))
        row(f"{rate:.0%}, lifted by {lift:.0%}", f"{fixed:,}", *ratios)


def plans(random, tests):
    print_header("Plan", "Trials of each", "Asked for", "Stated", "Delivered")
    for rate, lift, options in [
        (0.05, 0.10, {}),
        (0.05, 0.10, {"power": 0.5}),
        (0.001, 0.50, {"power": 0.9}),
        (0.30, 1.00, {}),
        (0.60, -0.05, {"level": 0.99}),
        (0.05, 0.20, {"variants": 5}),
        (0.05, 0.10, {"sequential": True}),
        (0.05, 0.10, {"split": [90, 10]}),
    ]:
        made = plan(rate, lift, **options)
        rates, trials = np.full(made.variants, rate), made.trials_by_variant
        rates[1] *= 1 + lift
        successes = random.binomial(trials, rates, (10 * tests, made.variants))
        found = compare(
            successes=successes, trials=trials, lowest=lift < 0, sequential=made.sequential
        )
        delivered = (found.settled(made.level) & (found.best == 1)).mean()
        extra = "".join(f", {k}={v}" for k, v in options.items() if k != "power")
        job = f"{rate:.1%}, lifted by {lift:.0%}{extra}"
        row(job, f"{made.trials:,}", options.get("power", 0.8), made.power, delivered)


def against_peer(job, samples, ours, theirs, second_is_better):
    """How often each side names a winner: any, or where one is better, that one."""
    wanted = [1] if second_is_better else [0, 1]

    def our_winner(sample):
        found = ours(sample)
        found.posterior.interval()  # the peer always works these out too
        return found.best if found.settled() else None

    def their_winners(sample):
        chances = np.array(
            [variant["prob_being_best"] for variant in theirs(sample).evaluate(seed=0)]
        )
        return [chances.argmax() if chances.max() >= level else None for level in (0.95, 0.975)]

    named, seconds = np.zeros(3), np.zeros(2)
    for tests, sample in enumerate(samples, 1):  # noqa: B007
        winner, our_time = timed(lambda sample=sample: our_winner(sample))
        winners, their_time = timed(lambda sample=sample: their_winners(sample))
        named += [each in wanted for each in (winner, *winners)]
        seconds += our_time, their_time
    row(job, *named / tests, f"{seconds[1] / seconds[0]:.1f}×")


def means(random, tests):
    from bayesian_testing.experiments import DeltaLognormalDataTest, DiscreteDataTest

    def lognormal(sample):
        test = DeltaLognormalDataTest()
        for name, amounts in zip("AB", sample, strict=True):
            logs = np.log(amounts[amounts > 0])
            test.add_variant_data_agg(
                name, len(amounts), len(logs), amounts.sum(), logs.sum(), logs @ logs
            )
        return test

    def discrete(sample):
        test = DiscreteDataTest([1, 2, 3, 4, 5])
        for name, counts in zip("AB", sample.tolist(), strict=True):
            test.add_variant_data_agg(name, counts)
        return test

    def amounts(job, draw, better=False):
        samples = (draw() for _ in range(tests))
        against_peer(job, samples, lambda x: compare(amounts=x), lognormal, better)

    def ratings(job, sizes, shares, better=False):
        samples = random.multinomial(sizes, shares, (tests, 2))
        against_peer(job, samples, lambda x: compare(rating_counts=x), discrete, better)

    def priced(visitors, prices, shares):
        return random.choice([0, *prices], visitors, p=[1 - sum(shares), *shares]).astype(float)

    header = "minrisk", "Peer at 95%", "Peer at 97.5%", "Speed-up"
    print_header("Equal means: a winner is named", *header)
    for sizes, sigma in (
        ((1000, 1000), 1),
        ((10_000, 10_000), 1),
        ((10_000, 10_000), 2),
        ((18_000, 2000), 1.5),
    ):
        job = f"2% buyers, log sd = {sigma}, {sizes[0]:,} and {sizes[1]:,} visitors"
        amounts(job, lambda n=sizes, s=sigma: [revenue(random, visitors, s) for visitors in n])
    amounts(
        "2% buyers against 1% who spend twice as much",
        lambda: [revenue(random, 10_000, 1), revenue(random, 10_000, 1, share=0.01, scale=2)],
    )
    amounts(
        "prices of 5 and 100 against one of 43",
        lambda: [priced(10_000, [5, 100], [0.012, 0.008]), priced(10_000, [43], [0.02])],
    )
    for sizes in (20, 20), (500, 500), (900, 100):
        ratings(f"stars, {sizes[0]} and {sizes[1]} ratings", sizes, STARS)
    print_header("A real difference: it is found", *header)
    for sigma in 1, 2:
        amounts(
            f"2% buyers who spend 40% more, log sd = {sigma}, 10,000 visitors",
            lambda s=sigma: [revenue(random, 10_000, s, scale=scale) for scale in (1, 1.4)],
            better=True,
        )
    ratings("0.2 stars more, 500 ratings", (500, 500), [STARS, [0.05, 0.05, 0.1, 0.25, 0.55]], True)


def closely(random, tests):
    """The cases whose share of false winners is nearest to 5%, with enough tests to tell."""
    print_header("Equal means", "Tests", "A winner is named", "A mean's interval holds it")

    def tally(job, count, comparisons, truth):
        found = [(each.settled(), *each.posterior.interval()) for each in comparisons]
        named, low, high = map(np.array, zip(*found, strict=True))
        row(job, f"{count:,}", named.mean(), ((low < truth) & (truth < high)).mean())

    for share, sigma, visitors, count in [
        (0.02, 1, 10_000, 10 * tests),
        (0.02, 2, 10_000, 2 * tests),
        (0.03, 2, 2_000, 4 * tests),
        (0.03, 2, 500, 2 * tests),
    ]:
        samples = ([revenue(random, visitors, sigma, share) for _ in "AB"] for _ in range(count))
        job = f"{share:.0%} buyers, log sd = {sigma}, {visitors:,} visitors"
        truth = share * np.exp(3.5 + sigma**2 / 2)
        tally(job, count, (compare(amounts=x) for x in samples), truth)
    for raters in 20, 500:
        found = compare(rating_counts=random.multinomial(raters, STARS, (50 * tests, 2)))
        tally(f"stars, {raters} ratings", 50 * tests, [found], STARS @ np.arange(1, 6))


def coverage(random, tests):
    sizes = 4, 8, 18, 50
    print_header(
        "95% intervals, then with the prior taken as known", *(f"{n} groups" for n in sizes)
    )

    def trials(a, b, fewest, most):
        def draw(groups):
            rates, n = random.beta(a, b, groups), random.integers(fewest, most + 1, groups)
            return rates, shrink(successes=random.binomial(n, rates), trials=n)

        return draw

    def events(groups):
        rates, exposure = random.gamma(5, 1 / 5, groups), random.uniform(1, 20, groups)
        return rates, shrink(events=random.poisson(rates * exposure), exposure=exposure)

    def ratings(groups):
        shares = STARS * np.exp(random.normal(0, 0.25, (groups, 1)) * np.arange(5))
        shares /= shares.sum(axis=1, keepdims=True)
        counts = random.multinomial(random.geometric(1 / 20, groups), shares)
        return shares @ np.arange(1, 6), shrink(rating_counts=counts)

    for job, draw in {
        "Beta(2, 14), 10 to 50 trials": trials(2, 14, 10, 50),
        "Beta(20, 60), 45 trials": trials(20, 60, 45, 45),
        "Beta(200, 600), 20 to 200 trials": trials(200, 600, 20, 200),
        "Beta(5, 495), 50 to 2,000 trials": trials(5, 495, 50, 2000),
        "Beta(0.5, 2), 5 to 100 trials": trials(0.5, 2, 5, 100),
        "Gamma(5, 5), an exposure of 1 to 20": events,
        "stars, 20 ratings on average": ratings,
    }.items():
        cells = []
        for groups in sizes:
            inside = []
            for truth, found in (draw(groups) for _ in range(max(2 * tests // groups, 1))):
                known = found.posterior.average() if draw is ratings else found.posterior
                inside += [
                    [(a <= truth) & (truth <= b) for a, b in (found.interval(), known.interval())]
                ]
            cells.append("{:.1%} ({:.0%})".format(*np.mean(inside, axis=(0, 2))))
        row(job, *cells)


def main():
    every = exactly, days, users, power, looks, delay, plans, means, closely, coverage
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--tests", type=int, default=1_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", MinriskWarning)  # some splits are uneven on purpose
    for name in arguments.parts or parts:
        parts[name](np.random.default_rng(0), arguments.tests)


if __name__ == "__main__":
    main()
