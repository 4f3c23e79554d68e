"""Every page at a phone's size, in Chromium and in Firefox."""

import math

import pytest

from minrisk.cli import main
from tests.browsers import PHONE, in_view
from tests.report.helpers import NAIVE, write_rows

LIMITED = *NAIVE, "--cost", "b", "a", "5", "--limit", "review", "5%", "--action", "review"
COMMANDS = {
    "evaluate": [*LIMITED, "0.4", "--by", "z"],
    "theory": "theory --class salmon norm 0 1 --class bass norm 2 1 --cost bass salmon 10".split(),
    "rate": ["rate", "118/129"],
    "compare": ["compare", "A=120/1000", "B=190/1000"],
    "cluster": ["cluster", "rows.csv", "-o", "clustered.csv"],
    "audit": ["audit", "model.json", "rows.csv"],
}
REVIEW = '#costs [data-action="2"] [type=text]'


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The address of each command's page."""
    folder = tmp_path_factory.mktemp("pages")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_rows([0.7, 0.3])
        assert main(["fit", *NAIVE[1:], "-o", "model.json"]) == 0
        for name, command in COMMANDS.items():
            assert main([*command, "--report", f"{name}.html"]) == 0
    return {name: (folder / f"{name}.html").as_uri() for name in COMMANDS}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_page_fits_and_opens_with_its_conclusion(pages, phone, name):
    phone.goto(pages[name])
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert phone.inner_text("h1")
    assert in_view(phone, "h1")


def test_a_change_shows_its_result_beside_the_field(pages, phone, minrisk):
    write_rows([0.7, 0.3])
    before, after = (minrisk(*LIMITED, cost, "--json").json["cost"] for cost in ("0.4", "0.7"))
    phone.goto(pages["evaluate"])
    phone.fill(REVIEW, "0.7")
    assert phone.inner_text("#echo span") == f"Cost per row {after:.3g}, was {before:.3g}"
    assert in_view(phone, REVIEW)
    assert in_view(phone, "#echo")

    phone.fill(REVIEW, "dear")
    assert phone.inner_text("#problem") == "Give every cost as a number."
    assert in_view(phone, "#problem")

    phone.click("#undo")
    assert phone.evaluate(f"document.querySelector('{REVIEW}').value") == "0.4"
    assert phone.inner_text("#cost") == f"{before:.3g}"


def test_the_slider_moves_the_boundary(pages, phone):
    phone.goto(pages["theory"])
    phone.press("#slider", "ArrowLeft")
    assert f"up to {1 - math.log(5) / 2:.4f}," in phone.inner_text("h1")
