"""One summary, in a terminal, in a notebook and on a page."""

import json

import pytest
from lxml import html

from minrisk.cli.output import print_result
from minrisk.result import Result
from minrisk.summary import Chart, Fact, Facts, Summary, Table

HOSTILE = "<script>[red]$x$\x1b"


class Loans(Result):
    def __init__(self, name="grant", rows=1):
        self.name, self.rows = name, rows

    def to_dict(self):
        return {"cost": 0.5}

    def summary(self):
        name = self.name
        return Summary(
            [f"Mostly {name}.", "It pays."],
            None,
            Table(["nothing"], []),
            Facts(Fact("Cost", "0.5", f"if we {name}"), Fact("Error rate", "1%")),
            Table(["action", "rows"], [[name, 700]] * self.rows, f"To {name}", f"Or {name} not."),
            title="Loans",
            headline=f"Do {name}",
            warnings=[f"Few {name}."],
        )

    def charts(self):
        from minrisk.report import bar_chart

        return [Chart("Bars", bar_chart([self.name], [1]), "Longer is more.")]


def test_a_terminal_gets_the_parts_that_are_not_empty():
    assert str(Loans()).splitlines() == [
        "Mostly grant.",
        "It pays.",
        "",
        "Cost        0.5  (if we grant)",
        "Error rate  1%",
        "",
        "To grant:",
        "action   rows",
        "─────────────",
        "grant     700",
        "Or grant not.",
    ]


def test_a_page_has_the_charts_between_the_facts_and_the_tables():
    page = html.fromstring(Loans().to_html())
    assert page.findtext(".//h1") == "Do grant"
    assert page.find_class("lead")[0].text == "Mostly grant. It pays."
    assert [each.get("class") for each in page.find(".//main")] == [
        "caution",
        "tiles",
        "charts",
        "part",
    ]


def test_a_notebook_cuts_a_long_table_and_shows_the_warnings():
    shown = html.fromstring(Loans(rows=25)._repr_html_())
    assert len(shown.xpath("//td[.='grant']")) == 20
    assert "and 5 more" in shown.text_content()
    assert "Few grant." in shown.text_content()


@pytest.mark.parametrize("render", [Loans.to_html, Loans._repr_html_])
def test_users_text_stays_text(render):
    page = html.fromstring(render(Loans(HOSTILE)))
    assert not page.xpath("//script")
    assert page.xpath("//tbody/tr/*[1]")[0].text == r"<script>[red]$x$\x1b"
    assert "\x1b" not in str(Loans(HOSTILE))


def test_a_command_writes_the_page_before_it_prints(tmp_path, capsys):
    class Unprintable(Loans):
        def __repr__(self):
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        print_result(Unprintable(), page=str(tmp_path / "page.html"))
    assert "Do grant" in (tmp_path / "page.html").read_text()
    print_result(Loans(), as_json=True)
    assert json.loads(capsys.readouterr().out) == {"cost": 0.5}
