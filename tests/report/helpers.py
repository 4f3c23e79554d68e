import numpy as np
import polars as pl

HOSTILE = ["<img src=x onerror=a()>", "</script>", "$x^$", "한국어 이름"]
NAIVE = "evaluate", "rows.csv", "--target", "y", "--model", "naive"


def write_rows(shares, rows=400, names="abcdefghij"):
    """Overlapping classes with these shares, two measurements and an amount."""
    random = np.random.default_rng(0)
    y = random.choice(len(shares), rows, p=shares)
    table = pl.DataFrame(
        {
            "x": y + random.normal(0, 0.8, rows),
            "z": y % 2 + random.normal(0, 2, rows),
            "amount": random.lognormal(8, 0.5, rows).round(2),
            "y": np.array(list(names))[y],
        }
    )
    table.write_csv("rows.csv")
    return table


def values(page, selector):
    return [float(v) for v in page.eval_on_selector_all(selector, "all => all.map(e => e.value)")]


def live_figures(page):
    """The figures that the controls move, under the keys of `evaluate --json`."""
    lines = page.locator("#matrix tbody tr").count()
    cost, _, error = values(page, ".totals data")
    counts = np.reshape(values(page, "#matrix data:first-child"), (lines, -1))
    return {"cost": cost, "error": error, "confusion": counts.tolist()}


def cost_entry(page, true, action):
    return page.get_by_label(f"Deciding {action} when the truth is {true}", exact=False).first


def prior_entry(page, position):
    return page.locator(f'#priors [data-class="{position}"]')


def add_cost(page, true, action):
    if not page.locator("#add").is_visible():
        page.click("summary")
    page.select_option("#true", label=true)
    page.select_option("#action", label=action)
    page.click("#add")
    return page.locator("input:focus")


def chart_text(page):
    return page.eval_on_selector_all("svg text", "all => all.map(e => e.textContent)")
