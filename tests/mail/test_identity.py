"""A message is known again in whatever form it comes back, also by a store of release 0.1."""

import email
import email.policy
import json

import pytest

from minrisk import MailFilter
from minrisk.mail.marks import Marks
from tests.mail.conftest import FIXTURES, counts

WHOLE = (
    b"Message-ID: <1@example.org>\nContent-Type: multipart/mixed; boundary=b\n\n"
    b"--b\nContent-Type: text/plain\n\nfirst\n--b\n\nsecond\n--b--\n"
)
# Each message, in Latin-1, with the digest that release 0.1 gave it. Never write these again.
RELEASED = json.loads((FIXTURES / "identities-1.json").read_text())


@pytest.mark.parametrize("policy", [email.policy.compat32, email.policy.SMTP], ids=["old", "new"])
@pytest.mark.parametrize(
    "data",
    [
        WHOLE.removesuffix(b"--b--\n"),
        WHOLE.replace(b"--b\n", b"--b \t\n"),
        WHOLE.replace(b": text/plain", b":text/plain;" + b" a=bbbbbbbbbbbbbbbbbbbbbbbbbbbbb;" * 4),
        WHOLE.replace(b"\n\nfirst", b"\nfirst"),
        WHOLE.replace(b"boundary=b", b"boundary=absent"),
        b"To: " + b"=?iso-8859-1?q?Se=F1or?= <a@example.org>, " * 4 + b"b@example.org\n" + WHOLE,
        b"From: Se\xf1or <a@example.org>\nSubject: " + b"caf\xe9 " * 30 + b"\n\nno id\n",
    ],
    ids=["unclosed", "padded", "long field", "no blank line", "no boundary", "encoded", "raw"],
)
def test_an_email_object_is_the_message_it_was_parsed_from(home, data, policy):
    mail = MailFilter(home)
    mail.learn(data, "spam")
    assert mail.forget(email.message_from_bytes(data, policy=policy)) == 1
    assert counts(mail.status().path) == ([], [("ham", 0), ("spam", 0)])


def test_parts_that_differ_make_another_message():
    assert Marks().identity(WHOLE) != Marks().identity(WHOLE.replace(b"second", b"third"))


@pytest.mark.parametrize("text", RELEASED, ids=lambda text: ascii(text[:40]))
def test_what_the_first_release_learned_is_known_moved_and_forgotten(home, text):
    (home / "dump").write_text(
        "minrisk-mail-dump 1\ncalibration 0 0 1 1 0 1 0 0 0 1 0 0 0 1\n"
        f"spam {RELEASED[text]} person 2026-01-05 0000000a / 0000000b\nend 1\n"
    )
    data, kept, moved = text.encode("latin-1"), MailFilter("kept"), MailFilter("moved")
    assert kept.restore("dump") == moved.restore("dump") == 1
    assert (kept.learn(data, "spam"), kept.forget(data), kept.status()[2:5]) == (0, 1, (0, 0, 0))
    assert (moved.learn(data, "ham"), moved.status()[2:4]) == (1, (1, 0))
