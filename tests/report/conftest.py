import pytest


@pytest.fixture
def opened(browser):
    """Opens a file. Afterwards, no page may have logged anything or asked for another address."""
    context, files, requests, messages = browser.new_context(offline=True), [], [], []
    context.set_default_timeout(10_000)
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: messages.append(message.text))
    context.on("weberror", lambda error: messages.append(str(error.error)))

    def open_file(path):
        files.append(path.as_uri())
        page = context.new_page()
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert messages == []
    assert requests == files


@pytest.fixture
def report(minrisk, opened, tmp_path):
    """Runs a command with --report, and opens its page."""

    def run(*argv):
        result = minrisk(*argv, "--report", "page.html")
        assert result.status == 0, result.err
        return opened(tmp_path / "page.html")

    return run
