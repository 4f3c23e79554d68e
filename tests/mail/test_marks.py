import pytest

from minrisk.mail.marks import Marks
from tests.mail.letters import FROM_LINE, HAM

V = b"X-Bogosity: Spam"


def stamped(data, **marks):
    return Marks(**marks).stamp(data, "spam", [V.decode()])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"A: 1\n\nbody", b"A: 1\n%b\n\nbody"),
        (b"A: 1\r\n b\r\n\r\nbody\r\n", b"A: 1\r\n b\r\n%b\r\n\r\nbody\r\n"),
        (FROM_LINE + b"A: 1\r\n\r\n", FROM_LINE + b"A: 1\r\n%b\r\n\r\n"),
        (b"Subject: x", b"Subject: x\n%b\n"),
        (b"", b"%b\n"),
        (b"\nX-Bogosity: Ham\n", b"%b\n\nX-Bogosity: Ham\n"),
        (b" indented\n\nbody", b" indented\n%b\n\nbody"),
        (b"A: 1\nno blank line\n", b"A: 1\n%b\nno blank line\n"),
        (b"x-BOGOSITY : Ham,\n\tmore\nA: 1\nX-Bogosity:Ham\n\n", b"A: 1\n%b\n\n"),
        (b"A: 1\nbroken\nX-Bogosity: Ham\n\nb", b"A: 1\n%b\nbroken\n\nb"),
        (b"A: 1\n\r\nX-Bogosity: Ham\n\nb", b"A: 1\n%b\n\r\n\nb"),
        (b"X-Bogosity-Note: 1\n\nX-Bogosity: Ham", b"X-Bogosity-Note: 1\n%b\n\nX-Bogosity: Ham"),
    ],
)
def test_only_the_verdict_changes(data, expected):
    assert stamped(data) == expected % V


def test_a_subject_is_tagged_once():
    once = stamped(b"subject:  hi\n\n", spam_tag="[S]")
    assert once == b"subject:  [S] hi\n%b\n\n" % V == stamped(once, spam_tag="[S]")
    assert stamped(b"A: 1\n\n", spam_tag="[S]") == b"A: 1\nSubject: [S]\n%b\n\n" % V
    assert stamped(b"Subject: hi\n\n", unsure_tag="?") == b"Subject: hi\n%b\n\n" % V


def test_the_verdict_goes_above_the_configured_field():
    assert stamped(b"A: 1\nB: 2\n\n", place="b") == b"A: 1\n%b\nB: 2\n\n" % V


def test_control_characters_cannot_start_a_field():
    out = Marks(spam_tag="a\nBcc: x").stamp(b"Subject: s\n\n", "spam", ["V: \x1b\r\nBcc: y"])
    assert out == b"Subject: a\\nBcc: x s\nV: \\x1b\\r\\nBcc: y\n\n"


@pytest.mark.parametrize("original", [HAM, b"Subject: no id\n\nFrom me\n", b"To: a\n\nno subject"])
@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.replace(b"\n", b"\r\n"),
        lambda m: m.replace(b"\n", b"\r"),
        lambda m: FROM_LINE + m.replace(b"\nFrom me", b"\n>From me") + b"\n",
        lambda m: b"Return-Path: <a>\nReceived: by b\nDelivered-To: c\nStatus: RO\n" + m,
        lambda m: b"\xef\xbb\xbf" + m,
        lambda m: stamped(m, spam_tag="Odd tag:"),
        lambda m: stamped(m, spam_tag="***SPAM***"),
    ],
)
def test_identity_survives_delivery(original, change):
    marks = Marks(spam_tag="Odd tag:")
    assert marks.identity(change(original)) == marks.identity(original)


def test_identity_tells_messages_apart():
    different = [HAM, HAM + b"P.S.", HAM.replace(b"<1000", b"<1"), b"Subject: a\n", b"Subject: b\n"]
    assert len(set(map(Marks().identity, different))) == len(different)
