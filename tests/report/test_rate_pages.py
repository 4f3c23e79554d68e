from pathlib import Path

import pytest

from tests.report.helpers import HOSTILE, chart_text

COLOURS = """title => {
    const marks = document.querySelectorAll(`svg[aria-label="${title}"] :is(path, use)`);
    const all = [...marks].map(getComputedStyle).flatMap(style => [style.fill, style.stroke]);
    return [...new Set(all)];
}"""
BLUE, RED, GREEN = "rgb(0, 114, 178)", "rgb(213, 94, 0)", "rgb(0, 158, 115)"


def test_a_variant_has_one_colour_in_every_chart(report):
    page = report("compare", "A=120/1000", "B=140/1000", "C=110/1000")

    def colours(title):
        return [each for each in page.evaluate(COLOURS, title) if each in (BLUE, RED, GREEN)]

    for title in "What each rate may be", "What to expect next", "Which is best?", "Estimates":
        assert colours(title) == [BLUE, RED, GREEN], title
    assert colours("Against the baseline") == [RED, GREEN]


def test_the_page_says_what_would_mislead(report):
    page = report("compare", "A=200/10000", "B=210/8000", "C=0/0")
    assert "the lead of C comes from the prior" in page.inner_text("h1")
    assert "sample ratio mismatch" in page.inner_text(".caution")
    assert "for one look" in page.inner_text("main")


@pytest.mark.parametrize(
    ("words", "heading", "axis"),
    [
        ("compare --by arm --amount x --within part", "Choose", "difference in mean amount"),
        ("compare --by arm --rating x --sequential", "Choose", "rating"),
        ("rate --by arm --rating x --shrink --top 1", "ranks first", "raw mean"),
        ("rate --rating x", "The mean rating is about 3.00", "rating"),
    ],
)
def test_pages_of_means_keep_names_as_text(report, words, heading, axis):
    a, b, one, other = HOSTILE
    rows = f"{a},{one},1\n{a},{other},2\n{b},{one},5\n{b},{other},4\n"
    Path("rows.csv").write_text("arm,part,x\n" + rows * 40, encoding="utf-8")
    command, *flags = words.split()
    page = report(command, "rows.csv", *flags)
    assert heading in page.inner_text("h1")
    assert axis in chart_text(page)
    assert page.locator("img, script").count() == 0
    assert (f"{other}: {a}" in page.inner_text("main")) == ("--within" in flags)
