import pytest

from minrisk import BayesClassifier, Loss
from tests.report import conftest

# Playwright keeps an event loop running, beside which other modules could not run their own.
browser = pytest.fixture(scope="module")(conftest.browser.__wrapped__)


@pytest.fixture
def visit(browser):
    """Opens a server's form. Afterwards, the page may have asked for no other address."""
    context, urls, requests = browser.new_context(), set(), set()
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
        page.get_by_label(name).fill(str(cell))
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
