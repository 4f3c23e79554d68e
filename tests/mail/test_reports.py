"""A message inside SpamAssassin's report is learned as itself."""

import pytest

from minrisk import MailFilter
from minrisk.mail.marks import without_reports
from tests.mail.conftest import counts
from tests.mail.letters import HAM, SPAM, letters


def reported(message, kind=b"message/rfc822", report=b"Our scanner took this for junk.", line=b"w"):
    return (
        b"Received: from localhost with SpamAssassin\nX-Spam-Flag: YES\n"
        b'Content-Type: multipart/mixed; boundary="%b"\n\nA preamble.\n\n'
        b"--%b\nContent-Type: text/plain\n\n%b\n"
        b"--%b\nContent-Type: %b; x-spam-type=original\nContent-Disposition: inline\n\n%b\n"
        b"--%b--\n\n"
    ) % (line, line, report, line, kind, message, line)


@pytest.mark.parametrize(
    "wrap",
    [
        reported,
        lambda message: reported(message, b"text/plain"),
        lambda message: reported(message).replace(b"\n", b"\r\n"),
        lambda message: reported(reported(message, line=b"w2")),
    ],
    ids=["attached", "as text", "CRLF", "twice"],
)
def test_a_report_teaches_what_its_original_does(home, store, wrap):
    mail, wrapped = MailFilter(home / "wrapped"), list(map(wrap, letters("spam", 40)))
    mail.learn(letters("ham", 40), "ham")
    mail.learn(wrapped, "spam")
    assert counts(mail.status().path) == counts(store)
    assert mail.judge(wrap(SPAM)).probability >= mail.judge(SPAM).probability > 0.9
    assert mail.evaluate(letters("ham", 9), wrapped[:9]) == mail.evaluate(
        letters("ham", 9), letters("spam", 9)
    )
    assert (mail.learn(letters("spam", 40), "spam"), mail.forget(wrapped)) == (0, 40)


def test_a_forged_report_hides_nothing(trained):
    forged = reported(HAM, report=b"cheap pills")
    assert "cheap pills" in {clue.token for clue in trained.explain(forged)}


def test_a_letter_that_forwards_a_report_stays_a_letter():
    unflagged = reported(SPAM).replace(b"X-Spam-Flag: YES\n", b"")
    outer = b"X-Spam-Status: No\nContent-Type: multipart/mixed; boundary=f\n\n--f\n\nLook!\n"
    forwarded = outer + b"--f\nContent-Type: message/rfc822\n\n%b\n--f--\n" % reported(SPAM)
    assert [without_reports(unflagged), without_reports(forwarded)] == [unflagged, forwarded]


def test_a_report_that_was_learned_whole_can_be_forgotten(trained, store, monkeypatch):
    before = counts(store)
    with monkeypatch.context() as earlier:
        earlier.setattr("minrisk.mail.marks._MOST_REPORTS", 0)
        trained.learn(reported(SPAM), "spam")
    assert (trained.forget(SPAM), trained.forget(reported(SPAM)), counts(store)) == (0, 1, before)
