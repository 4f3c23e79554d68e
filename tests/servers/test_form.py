import re
import time
from contextlib import suppress

import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, load, read_table
from tests.browsers import PHONE, in_view

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@pytest.fixture
def visit(browser):
    """Opens a server's form. Afterwards, the page may have asked for no other address."""
    context, urls, requests = browser.new_context(viewport=PHONE), set(), set()
    context.on("request", lambda request: requests.add(request.url))

    def open_form(client):
        urls.add(client.url)
        page = context.new_page()
        page.goto(client.url)
        return page

    yield open_form
    context.close()
    assert {url for url in requests if not url.startswith("data:")} == urls


def submit(page, entries):
    for name, cell in entries.items():
        box = page.get_by_label(name)
        (box.select_option if box.locator("option").count() else box.fill)(str(cell))
    with page.expect_navigation():
        page.get_by_role("button").click()


def test_the_form_decides_a_case_and_says_why(visit, served, lender, case):
    page = visit(served(lender))
    submit(page, case | {"Net income": "lots"})
    assert "'Net income' is 'lots'" in page.get_by_role("alert").inner_text()
    submit(page, {"Net income": 9000})  # the other boxes have kept their entries
    answer = lender.decide(case, reasons=1)
    assert page.inner_text("h1") == f"The decision is {answer['decision']}"
    assert f"{answer['p_bad']:.1%}" in page.inner_text("#actions")
    assert answer["reason_1"] in page.inner_text("#why")


def test_names_and_entries_stay_text(visit, served, loans):
    name, level = '<i>"kind\nof" 100%25', '"><i>level'
    X = loans.select("work").rename({"work": name})
    X[0, name] = level
    classifier = BayesClassifier("naive").fit(X, "<i>" + loans["outcome"])
    page = visit(served(classifier))
    submit(page, {"kind": level})
    assert page.locator("i").count() == 0
    assert page.get_by_label("kind").input_value() == level
    assert f"{classifier.decide({name: level})['p_<i>bad']:.1%}" in page.inner_text("#actions")


def test_the_form_names_the_price_that_passes_over_the_cheapest_action(visit, served, loans):
    loss, rows = Loss(actions={"review": 0.01}), loans.select("Net income", "outcome")
    classifier = BayesClassifier("naive", loss, limits={"review": 0.05}).fit(rows, "outcome")
    page = visit(served(classifier))
    submit(page, {"Net income": 9000})
    assert page.inner_text("h1") == "The decision is bad"
    assert page.inner_text("#actions tbody th") == "review"
    price = classifier.prices_[0]["price"]
    assert f"to keep the limits: review +{price:.3g}" in page.inner_text(".verdict")


def is_in_sight(locator):
    box = locator.bounding_box()
    return all(
        0 <= box[at] <= PHONE[size] - box[size]
        for at, size in ("x width".split(), "y height".split())
    )


def test_a_phone_shows_an_error_beside_its_field_and_then_the_result(phone, served, loans):
    def decide_until(selector):
        ticket = "document.forms[0]?.elements[':ticket'].value"
        before = phone.evaluate(ticket)
        phone.click("button")
        for _ in range(300):
            with suppress(Exception):  # asked between the two pages
                found = f"{ticket} != '{before}' && !!document.querySelector('{selector}')"
                if phone.evaluate(found):
                    return
            time.sleep(0.1)
        pytest.fail(f"The new page has no {selector}.")

    wide = loans.with_columns((pl.col("amount") % (i + 7)).alias(f"score{i}") for i in range(25))
    phone.goto(served(BayesClassifier("naive").fit(wide, "outcome")).url)
    phone.fill("[name=score24]", "lots")
    decide_until("[aria-invalid]:focus")
    assert "'lots'" in phone.inner_text("[name=score24] + [role=alert]")
    assert in_view(phone, "[name=score24]")
    assert in_view(phone, "[role=alert]")
    phone.fill("[name=score24]", "-9000")
    decide_until("#actions")
    assert "far outside" in phone.inner_text("[role=alert]")
    for selector in ("h1", "[role=alert]", "#actions"):
        assert in_view(phone, selector)
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_form_shows_how_it_read_a_number(visit, served, loans, case, minrisk, tmp_path):
    loans.with_columns(pl.col("Net income") + 0.5).write_csv(
        tmp_path / "a.csv", separator=";", decimal_comma=True
    )
    minrisk("fit", "a.csv", "--target", "outcome", "--model", "naive", "-o", "comma.json")
    page = visit(served(load(tmp_path / "comma.json")))
    hint = page.get_by_label("Net income").get_attribute("placeholder")
    assert re.fullmatch(r"\d+ to \d+", hint)
    submit(page, case | {"Net income": "30,000", "amount": "1200,50"})
    alert = page.get_by_role("alert")
    assert "was read as 30 and is far outside" in alert.inner_text()
    assert is_in_sight(alert)
    assert "was read as 30" in page.inner_text("#said-1")
    assert page.inner_text("#said-4") == "Read as 1200.5"


def test_a_reload_logs_nothing_and_the_form_can_be_cleared(visit, served, lender, case, tmp_path):
    page = visit(served(lender, log="log.jsonl"))
    submit(page, case)
    page.reload()
    assert page.inner_text("h1").startswith("The decision is")
    assert read_table(tmp_path / "log.jsonl").select(list(case)).height == 1
    submit(page, {})  # the same entries, sent on purpose
    assert len(read_table(tmp_path / "log.jsonl")) == 2
    page.get_by_role("link", name="Clear").click()
    assert [page.get_by_label(name).input_value() for name in case] == [""] * 4


def test_a_mistake_is_on_screen_in_each_browser(phone, served, loans):
    classifier = BayesClassifier("naive").fit(loans.select("amount"), loans["outcome"])
    phone.goto(served(classifier).url)
    phone.fill("#box-1", "lots")
    phone.click("button")
    assert "'lots'" in phone.inner_text("#said-1")
    assert in_view(phone, "#said-1")
