"""What a reviewer sees on the `evaluate` page, and what typing into it does."""

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

from minrisk import BayesClassifier, MinriskError, evaluate
from minrisk.columns.numerals import number
from minrisk.report import capacity_chart, gains_chart
from tests.report.helpers import (
    HOSTILE,
    NAIVE,
    chart_text,
    cost_entry,
    live_figures,
    prior_entry,
    values,
    write_rows,
)
from tests.report.test_pages import check_names_and_layout

COSTS = "--cost", "b", "a", 5, "--action", "review", 0.5


def cells(page, selector):
    return [row.split("\t") for row in page.locator(f"{selector} tbody tr").all_inner_texts()]


def type_into(entry, text):
    entry.click()
    entry.press("ControlOrMeta+a")
    entry.press_sequentially(text)


def test_the_first_screen_has_the_rule_the_costs_and_the_shares(minrisk, report):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, *COSTS)
    a, b, review = (
        f"{e['share']:.1%}" for e in minrisk(*NAIVE, *COSTS, "--json").json["by_action"]
    )
    rule = [["a", "below 10.0%", a], ["review", "10.0% to 50.0%", review], ["b", "above 50.0%", b]]
    costs = [["a", "b", "5"], ["b", "a", "1"], ["review", "anything", "0.5"]]
    for media in "screen", "print":
        page.emulate_media(media=media)
        assert (cells(page, "#rule"), cells(page, "#assumed")) == (rule, costs)
        box = page.locator(".card").bounding_box()
        assert box["y"] + box["height"] < 720


def test_the_rule_under_a_limit_is_the_one_that_the_rows_got(report):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, *COSTS, "--limit", "review", "10%", "--predictions", "out.csv")
    _, (_, span, share), _ = cells(page, "#rule")
    reviewed = pl.read_csv("out.csv").filter(decision="review")["p_b"]
    ends = [float(end.strip("%")) / 100 for end in span.split(" to ")]
    assert (share, ends) == ("10.0%", pytest.approx([reviewed.min(), reviewed.max()], abs=0.01))
    assert "in use, 10.0%" in chart_text(page)
    type_into(cost_entry(page, "b", "a"), "6")
    assert page.inner_text("#basis").startswith("The limits are kept.")


def test_a_saving_that_may_be_none_is_called_uncertain(minrisk, report):
    write_rows([0.7, 0.3], rows=60)
    flags = *NAIVE, "--cost", "b", "a", 3
    figures = minrisk(*flags, "--json").json["map"]
    assert figures["saving_interval"][0] < 0 < figures["saving"]
    headline = report(*flags).inner_text("h1")
    assert headline.startswith("Deciding by cost may save")
    assert headline.endswith("uncertain")


def test_costs_and_priors_are_typed_as_for_the_command(minrisk, report):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, "--cost", "b", "a", 3)

    def agrees(*flags):
        expected, shown = minrisk(*NAIVE, *flags, "--json").json, live_figures(page)
        assert shown["cost"] == pytest.approx(expected["cost"], rel=1e-12)
        assert page.inner_text("#problem") == ""

    for text in "0,5", "2,5", "1/4", "$1,250.50", "40%":
        type_into(cost_entry(page, "b", "a"), text)
        agrees("--cost", "b", "a", text)
    for text, meant in ("0,5", "0,5%"), ("2,5", "2,5%"), ("1/4", "1/4"), ("40 %", "40%"):
        type_into(prior_entry(page, 1), text)
        agrees("--cost", "b", "a", "40%", "--class-prior", "b", meant)
    type_into(cost_entry(page, "b", "a"), "1,250")
    assert page.inner_text("#problem") == "1,250 can be read in two ways. Write 1250 or 1.250."


def test_the_page_and_the_command_read_any_text_alike(report):
    def read(text):
        try:
            return number(text, "It")
        except MinriskError:
            return None

    write_rows([0.7, 0.3])
    random, signs = np.random.default_rng(0), [*"0011250.,,-%/ e€()_'−x", "\uff15", "000"]
    texts = ["".join(random.choice(signs, random.integers(1, 7))) for _ in range(3_000)]
    found = report(*NAIVE).evaluate("all => all.map(number).map(n => isNaN(n) ? null : n)", texts)
    assert dict(zip(texts, found, strict=True)) == {text: read(text) for text in texts}
    assert 500 < found.count(None) < 2_500


def test_a_double_click_on_add_changes_nothing(report):
    write_rows([0.5, 0.3, 0.2])
    page = report(*NAIVE, "--cost", "b", "a", 3)
    before = live_figures(page)
    page.click("summary")
    page.select_option("#true", label="a")
    page.select_option("#action", label="c")
    page.locator("#add").scroll_into_view_if_needed()
    place = page.locator("#add").bounding_box()
    page.dblclick("#add", delay=30)
    assert page.locator("#add").bounding_box() == place
    assert values(page, "[data-added] input") == [1, 0]
    assert live_figures(page) == before


def test_row_names_stay_in_view_on_a_phone(report):
    write_rows([1 / 16] * 16, names="abcdefghijklmnop")
    page = report(*NAIVE, "--by", "z")
    page.set_viewport_size({"width": 360, "height": 700})
    for table in page.locator(".scrolls:has(#matrix), #segments .scrolls").all():
        assert table.evaluate("table => (table.scrollLeft = 1e4, table.scrollLeft)") > 30
        assert 0 <= table.locator("tbody th").first.bounding_box()["x"] < 30


def test_a_short_row_name_is_not_broken_on_a_phone(report):
    write_rows([0.5, 0.3, 0.2], names=["good", "doubtful", "bad"])
    page = report(*NAIVE, "--action", "review", 0.3)
    page.set_viewport_size({"width": 360, "height": 700})
    lines = """names => names.map(name => {
        const text = document.createRange();
        text.selectNodeContents(name);
        return new Set([...text.getClientRects()].map(line => line.top)).size;
    })"""
    assert page.locator("#matrix tbody th").evaluate_all(lines) == [1, 1, 1]


def test_thresholds_need_no_javascript(browser, report):
    write_rows([0.5, 0.3, 0.2])
    page = report(*NAIVE, *COSTS)
    with browser.new_context(offline=True, java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(page.url)
        assert plain.locator("#thresholds data").all_inner_texts() == ["90.0%", "50.0%", "50.0%"]
    assert values(page, "#thresholds data") == pytest.approx([0.9, 0.5, 0.5])


def test_weights_count_when_a_cost_is_changed(minrisk, report):
    table = write_rows([0.7, 0.3])
    table.with_columns(w=0.5 + 4 * (pl.col("z") > 0)).write_csv("rows.csv")
    flags = *NAIVE, "--weight", "w", "--cost", "b", "a"
    page = report(*flags, 3)
    type_into(cost_entry(page, "b", "a"), "8")
    expected, shown = minrisk(*flags, 8, "--json").json, live_figures(page)
    assert shown["cost"] == pytest.approx(expected["cost"])
    assert np.array(shown["confusion"]) == pytest.approx(np.array(expected["confusion"]))


def test_models_and_segments_keep_their_names(minrisk, opened, tmp_path):
    table = write_rows([0.7, 0.3])
    models = {HOSTILE[0]: BayesClassifier("naive"), HOSTILE[1]: GaussianNB()}
    result = evaluate(models, table, "y", by=HOSTILE * 100)
    result.save_report("page.html")
    page = opened(tmp_path / "page.html")
    assert f"{HOSTILE[1]}, AUC {result.auc[HOSTILE[1]]:.3f}" in chart_text(page)
    assert page.inner_text("#models .marked th") == min(models, key=result.cost.get)
    check_names_and_layout(page, charted=HOSTILE[:2])


def test_the_capacity_chart_takes_the_largest_savings_first():
    line = capacity_chart([1, 3, -1, 2], [1] * 4, [0, 9, 5, 5], share=0.25).axes[0].lines[0]
    costs = np.interp([0, 0.25, 0.5, 0.9], *line.get_data())
    assert costs == pytest.approx([19 / 4, 11 / 4, 7 / 4, 8 / 4], abs=0.01)


@pytest.mark.slow
def test_a_perfect_ranking_finds_the_class_within_its_share():
    line = gains_chart({"perfect": ([0, 0, 1], [0, 1, 1])}, 0.2).axes[0].lines[1]
    assert line.get_xydata().tolist() == [[0, 0], [0.2, 1], [1, 1]]
