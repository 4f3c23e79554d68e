"""Tables to try things on. The class or the amount is the last column."""

import numpy as np
import polars as pl


def example(name: str) -> pl.DataFrame:
    if name == "loans":
        return _simulated_loans(2_000)
    if name == "bakery":
        return _simulated_bakery(728)
    from sklearn.datasets import load_breast_cancer, load_digits

    bundle, target = (
        (load_digits(), "digit") if name == "digits" else (load_breast_cancer(), "diagnosis")
    )
    table = pl.DataFrame(bundle.data, schema=[str(column) for column in bundle.feature_names])
    return table.with_columns(pl.Series(target, bundle.target_names[bundle.target]))


def _simulated_bakery(days: int) -> pl.DataFrame:
    """Invented demand, from a Monday on. Rain keeps customers away, and Sundays are closed."""
    random = np.random.default_rng(0)
    day, product = np.divmod(np.arange(3 * days), 3)
    rain = random.gamma(0.4, 6, days).round(1)[day]
    usual = np.array([160, 40, 12])[product] * np.array([1, 0.9, 0.9, 1, 1.3, 2.2, 0])[day % 7]
    expected = usual * np.exp(-rain / 40) * random.gamma(25, 1 / 25, days)[day]
    return pl.DataFrame(
        {
            "date": np.datetime64("2024-01-01") + day,
            "product": np.array(["roll", "loaf", "cake"])[product],
            "rain": rain,
            "price": np.array([0.6, 3.5, 14])[product],
            "cost": np.array([0.1, 1, 6])[product],
            "demand": random.poisson(expected),
        }
    )


def _simulated_loans(rows: int) -> pl.DataFrame:
    """Invented loans. A heavy repayment is risky, and more so without steady work."""
    random = np.random.default_rng(0)
    income = np.round(random.lognormal(10.5, 0.45, rows), -2)
    amount = np.round(random.lognormal(8.8, 0.6, rows) * (income / 36_000) ** 0.5, -1)
    months = random.choice([12, 24, 36, 48, 60], rows)
    account = random.choice(3, rows, p=[0.25, 0.45, 0.3])
    work = random.choice(3, rows, p=[0.65, 0.2, 0.15])
    late = random.poisson(0.3 + 0.6 * (account == 0))
    burden = np.log(amount / months / (income / 12) / 0.07)
    log_odds = (
        -2.3 + np.array([1.2, 0, -1])[account] + 0.7 * late + burden * (0.5 + 1.3 * (work > 0))
    )
    bad = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    return pl.DataFrame(
        {
            "loan_id": [f"{number:05}" for number in range(1, rows + 1)],
            "applied": np.datetime64("2024-01-01") + np.sort(random.integers(0, 730, rows)),
            "amount": amount.astype(int),
            "months": months,
            "income": pl.Series(income.astype(int)).set(
                pl.Series(random.random(rows) < 0.04), None
            ),
            "account": np.array(["overdrawn", "in credit", "savings"])[account],
            "work": np.array(["salaried", "self-employed", "temporary"])[work],
            "late_payments": late,
            "outcome": np.where(bad, "bad", "good"),
        }
    )
