"""The page and the charts of known distributions."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

from minrisk import Problem, report
from tests.report.helpers import HOSTILE, chart_text
from tests.report.test_pages import FISH, check_names_and_layout


def test_the_slider_moves_the_whole_page(report):
    asked = *FISH, "--at", 0, "--boundary", 1, "--cost", "sea bass", "salmon"
    page = report(*asked, 10)

    def shown(page):
        parts = "h1", ".tiles:visible", "main > section:nth-of-type(2)", ".marked"
        mark = page.locator("#roc svg:visible use[style*='fill: #3c4654']").first
        return [*map(page.inner_text, parts), mark.get_attribute("x"), mark.get_attribute("y")]

    before = shown(page)
    page.press("#slider", "ArrowLeft")
    after = shown(page)
    assert after[0] == f"Decide salmon up to {1 - math.log(5) / 2:.4f}, and sea bass above it"
    assert "costs 5. It is expected to cost" in page.inner_text(".lead")
    assert all(old != new for old, new in zip(before, after, strict=True))
    assert after == shown(report(*asked, 5))


def test_a_small_share_is_not_rounded_to_none(report):
    page = report(*"theory --class a norm 0 1 --class b norm 7 1".split())
    assert "is wrong 0.023% of the time" in page.inner_text(".frame:visible")


def test_a_boundary_far_out_is_drawn(report):
    page = report(
        "theory",
        "--class",
        "a",
        "norm",
        0,
        1,
        "--class",
        "b",
        "norm",
        0.1,
        1,
        "--cost",
        "b",
        "a",
        10,
    )
    assert "up to −22.976" in page.inner_text("h1")
    chart = page.locator(".frame:visible svg")
    line, box = chart.locator("path[style*='stroke: #3c4654']").bounding_box(), chart.bounding_box()
    assert box["x"] < line["x"] < box["x"] + box["width"] / 3


def test_a_boundary_far_out_in_a_plane_is_drawn():
    a, b = (stats.multivariate_normal(mean) for mean in ([0, 0], [0.2, 0.1]))
    axes = report.region_chart(Problem([a, b], loss=[[0, 20], [1, 0]])).axes[0]
    edge = axes.collections[1].get_paths()[0].vertices
    assert len(edge) > 1
    assert b.logpdf(edge) - a.logpdf(edge) == pytest.approx(np.full(len(edge), math.log(20)))


def test_a_second_boundary_too_far_out_to_draw_is_named():
    problem = Problem([stats.norm(0, 1), stats.norm(2, 1.01)])
    far, near = problem.solve().boundaries
    axes = report.region_chart(problem).axes[0]
    assert far < axes.get_xlim()[0] < near
    assert f"← −{-far:.4g}" in axes.get_xlabel()


def test_where_lots_are_drawn_the_shaded_area_is_still_the_error():
    problem = Problem([stats.poisson(3), stats.poisson(8)])
    shaded = report.region_chart(problem, "minimax").axes[0].collections
    outlines = (each.get_paths()[0].vertices.T for each in shaded)
    area = sum(abs(integrate.trapezoid(y, x)) for x, y in outlines)
    assert area == pytest.approx(problem.solve("minimax").error_probability, abs=1e-4)


def test_the_page_of_a_cap_opens_with_the_power(report):
    counts = "--class", "calm", "poisson", 3, "--class", "busy", "poisson", 8
    page = report("theory", *counts, "--max-error", "calm", "5%")
    assert page.inner_text("h1") == "The rule finds 72.7% of busy, and takes 5.0% of calm for it"
    assert {"false positive rate", "this rule"} <= set(chart_text(page))
    area = stats.skellam(8, 3).sf(0) + stats.skellam(8, 3).pmf(0) / 2
    assert f"The area under it is {area:.3f}." in page.inner_text("#roc")


def test_features_keep_their_names_as_typed(report):
    classes = [
        ("--features", name, f"{HOSTILE[2]}={p}", f"{HOSTILE[3]}=0.5")
        for name, p in zip(HOSTILE, (0.2, 0.7), strict=False)
    ]
    page = report("theory", *classes[0], *classes[1], "--rule", "minimax", "--at", "? 1")
    check_names_and_layout(page, charted=HOSTILE[:2])


@pytest.mark.slow
def test_python_writes_the_commands_page(minrisk):
    assert minrisk(*FISH, "--rule", "minimax", "--at", 2, "--report", "command.html").status == 0
    problem = Problem({"salmon": stats.norm(0, 1), "sea bass": stats.norm(2, 1)})
    problem.solve("minimax", at=[2]).save_report(Path("python.html"))
    assert Path("python.html").read_bytes() == Path("command.html").read_bytes()
    problem.evaluate(0.5).save_report("own.html")
    assert "a rule of your own" in Path("own.html").read_text(encoding="utf-8")
