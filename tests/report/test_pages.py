"""What every page shows, in a browser."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta, norm

from minrisk.mail.evaluate import Evaluation
from minrisk.mail.model import Clue, Cutoffs
from tests.report.helpers import HOSTILE, NAIVE, chart_text, write_rows

FISH = "theory", "--class", "salmon", "norm", 0, 1, "--class", "sea bass", "norm", 2, 1


def check_names_and_layout(page, charted=HOSTILE):
    text, in_charts = page.inner_text("body"), "\n".join(chart_text(page))
    assert [name for name in HOSTILE if name not in text] == []
    assert [name for name in charted if name not in in_charts] == []
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 680, "height": 700})  # the width of a printed page
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 680


def test_evaluate_opens_with_its_conclusion(minrisk, report):
    write_rows([0.7, 0.3])
    flags = *NAIVE, "--cost", "b", "a", 8
    figures, page = minrisk(*flags, "--json").json, report(*flags)
    saved = 1 - figures["cost"] / figures["map"]["cost"]
    assert page.inner_text("h1") == (
        f"Deciding by cost saves {saved:.0%} over picking the likeliest class"
    )
    assert (
        page.locator("svg").count() == 9 + 3
    )  # the decision curve among them; one for each column
    assert "the threshold in use, 11.1%" in chart_text(page)


def test_evaluate_says_when_the_model_is_of_no_use(minrisk, report):
    pl.DataFrame({"x": list("uv") * 50, "y": list("aaaab") * 20}).write_csv("rows.csv")
    assert report(*NAIVE).inner_text("h1") == "The model does no better than always deciding a"


def test_evaluate_keeps_names_as_typed(minrisk, report):
    random = np.random.default_rng(0)
    y = random.integers(0, 4, 400)
    columns = {name: y + random.normal(size=400) for name in HOSTILE[1:]}
    columns[HOSTILE[0]] = np.array(HOSTILE)[(y + random.integers(0, 2, 400)) % 4]
    pl.DataFrame({**columns, "y": np.array(HOSTILE)[y]}).write_csv("rows.csv")
    page = report(
        *NAIVE,
        *(word for c in HOSTILE for word in ("--cost", c, c, "</script>*-0.1")),
        *(w for a in HOSTILE for b in HOSTILE if a != b for w in ("--cost", a, b, 1)),
    )
    assert sorted(page.locator("#matrix tbody th").all_inner_texts()) == sorted(HOSTILE)
    check_names_and_layout(page)


def test_evaluate_holds_no_input_cells(minrisk, tmp_path):
    table = write_rows([0.5, 0.5], rows=200)
    secrets = [f"secret{i}z" for i in range(200)]
    table.with_columns(
        who=pl.Series(secrets[:100] * 2),
        note=pl.Series(
            [f"a note about {word} and {y}{y}" for word, y in zip(secrets, table["y"], strict=True)]
        ),
    ).write_csv("rows.csv")
    kinds = "--kind", "who", "category", "--kind", "note", "text"
    assert minrisk(*NAIVE, *kinds, "--report", "page.html").status == 0
    html = (tmp_path / "page.html").read_text()
    assert ">aa<" in html, "a word that many rows share is shown"
    assert [cell for cell in [*secrets, *map(repr, table["x"])] if cell in html] == []


def test_one_rate(report):
    page = report("rate", "118/129", "--next", 20)
    low, high = beta(119, 12).interval(0.95)
    assert page.inner_text("h1") == f"The rate is about {119 / 131:.2%}"
    assert f"between {low:.2%} and {high:.2%}" in page.inner_text(".lead")
    wanted = {"prior", "likelihood", "posterior", "95% interval", "successes in 20 more trials"}
    assert wanted <= set(chart_text(page))


def test_shrunk_rates(report):
    counts = "1/1", "30/100", "90/120", "12/80"
    page = report("rate", *map("=".join, zip(HOSTILE, counts, strict=True)), "--shrink")
    assert page.inner_text("h1").endswith(f"for {HOSTILE[3]} to 74.2% for {HOSTILE[2]}")
    assert "raw rate" in chart_text(page)
    check_names_and_layout(page)


@pytest.mark.parametrize(
    ("counts", "conclusion"),
    [
        (["A=120/1000", "B=140/1000"], "B is ahead, but it is too early to be sure"),
        (["A=120/1000", "B=190/1000"], "Choose B"),
        (["A=14/3.5", "B=45/2.8", "--family", "gamma", "--lowest"], "Choose A"),
        (["A=5/10", "B=5/10"], "No variant is ahead"),
    ],
)
def test_compare_concludes(minrisk, report, counts, conclusion):
    page = report("compare", *counts)
    assert page.inner_text("h1") == conclusion
    assert page.inner_text(".lead") == " ".join(minrisk("compare", *counts).out.splitlines()[-3:])


def test_compare_keeps_names_as_typed(report):
    check_names_and_layout(report("compare", *(f"{n}={len(n)}/99" for n in HOSTILE)))


def test_the_theory_slider_gives_the_commands_figures(minrisk, report):
    page = report(*FISH, "--cost", "sea bass", "salmon", 10)
    assert page.inner_text("h1") == "Decide salmon up to −0.1513, and sea bass above it"
    before = page.inner_html(".frame:visible svg")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    frame, boundary = page.locator(".frame:visible"), 1 - np.log(5) / 2
    risk = float(frame.get_attribute("data-risk"))
    assert risk == minrisk(*FISH, "--cost", "sea bass", "salmon", 5, "--json").json["risk"]
    assert risk == pytest.approx((norm.sf(boundary) + 5 * norm.cdf(boundary, 2)) / 2)
    assert page.inner_html(".frame:visible svg") != before


@pytest.mark.parametrize("plane", [False, True])
def test_theory_keeps_names_as_typed(report, plane):
    classes = [
        ("--gaussian", name, f"{k} {k % 2}", "1 0; 0 1")
        if plane
        else ("--class", name, "norm", k, 1)
        for k, name in enumerate(HOSTILE[:2])
    ]
    further = "--action", HOSTILE[2], 0.3, "--action", HOSTILE[3], 0.4
    check_names_and_layout(report("theory", *classes[0], *classes[1], *further))


def test_mail(opened, tmp_path):
    evaluation = Evaluation(
        labels=["ham"] * 4 + ["spam"] * 4,
        probabilities=[0, 0.01, 0.5, 0.95, 0.5, 0.9, 0.999, 1],
        lost_cost=9,
        missed_cost=1,
        cutoffs=Cutoffs(spam=0.9, ham=0.1),
        strongest=[Clue(token, i, 4 - i, 1.5 - i) for i, token in enumerate(HOSTILE)],
        model="auto",
    )
    evaluation.save_report(tmp_path / "mail.html")
    page = opened(tmp_path / "mail.html")
    assert page.inner_text("h1") == (
        "The filter stops 75.0% of the spam, and loses 1 of 4 good messages"
    )
    assert "Cost 10: 1 good message lost" in page.inner_text("body")
    assert page.locator("svg").count() == 2
    check_names_and_layout(page, charted=[])
