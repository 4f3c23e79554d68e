"""Whatever comes in, there is a result or a clear error, and no control character gets out."""

import io
import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from minrisk import MailFilter, MinriskError
from minrisk.mail.bulk import token_ids
from minrisk.mail.dump import read_dump
from minrisk.mail.mailbox import read_stream
from minrisk.mail.marks import Marks
from minrisk.mail.settings import DEFAULTS
from minrisk.mail.tokens import read_runs, tokenize
from tests.mail.conftest import FIXTURES
from tests.mail.letters import FROM_LINE, SPAM

PIECES = [
    *(b"\n", b"\r\n", b"\r", b"\n\n", b" ", b"\t", b"\0", b"\x1b[2J", b"\xc2\x9b", b"\xff", b'"'),
    *(b"Subject: ", b"From ", FROM_LINE, b"=?utf-8?b?", b"=?utf-7?q?+2AA-", b"?=", b"=1B", b"="),
    *(b"Content-Type: multipart/mixed; boundary=b\n", b"\n--b\n", b"\n--b--\n", b"; name*0*="),
    *(b"Content-Type: message/rfc822\n", b"Content-Type: text/html; charset=", b"utf-16", b"%"),
    *(b"Content-Type: a/\x1b", b"unicode_escape", b"\\ud800"),
    b"Content-Transfer-Encoding: base64\n",
    *(b"<", b">", b"<!--", b"&#", b"xD800;", b"://", b"Message-ID: ", "\u202e中".encode(), SPAM),
]
MAIL = st.lists(st.sampled_from(PIECES) | st.binary(max_size=5), max_size=25).map(b"".join)
SHARING_A_STORE = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def is_harmless(text):
    return text.replace("\n", "").isprintable()


@settings(SHARING_A_STORE, max_examples=300)
@given(MAIL)
def test_any_bytes_are_judged_and_pass_through(trained, data):
    assert 0 <= trained.judge(data).probability <= 1
    out = trained.filter(data)
    before, after = re.split(rb"X-Bogosity: .*\n", out)
    assert before + after == data or (not after and before[len(data) :] in (b"\n", b"\r\n"))
    assert trained.filter(out).count(b"X-Bogosity") == 1


@given(st.lists(MAIL | st.text("aB é中.", max_size=99).map(str.encode), min_size=1, max_size=4))
@example([b"", b"To: " + b"x" * 39 + b" y" * 2 + b"y" * 39 + b" " + b"z" * 41, b"\nhttp://a..b."])
def test_ids_in_bulk_are_those_of_each_token(messages):
    found = token_ids(read_runs(data, Marks()) for data in messages)
    expected = (tokenize(data, Marks()).ids() for data in messages)
    assert [list(map(sorted, ids)) for ids in found] == [list(map(sorted, ids)) for ids in expected]


@given(MAIL)
def test_splitting_keeps_every_byte(data):
    messages = read_stream(io.BytesIO(FROM_LINE + data), "-", split=True)
    assert b"".join(message.data for message in messages) == FROM_LINE + data


@given(MAIL)
def test_identity_ignores_the_verdict_and_the_tag(body):
    marks, data = Marks(spam_tag="[junk mail]"), b"Subject: hi\n\n" + body
    assert marks.identity(marks.stamp(data, "spam", ["X-Bogosity: Spam"])) == marks.identity(data)


@settings(SHARING_A_STORE, max_examples=25)
@given(MAIL)
def test_control_characters_reach_no_terminal(minrisk, bogofilter, trained, data):
    trained.learn(data, "spam")
    explained = minrisk("mail", "explain", "--top", 999, stdin=data)
    listed = bogofilter("-vvv", "--header-format=%I %Q", stdin=data)
    assert (explained.status, listed.status < 3) == (0, True)
    assert is_harmless(explained.out + listed.out)


def test_control_characters_reach_no_header(trained, bogofilter, home):
    data = b"Message-ID: <=?utf-8?q?=0ABcc:_x=1B?=>\n\n\xc2\x9b"
    out = bogofilter("-pvv", "--header-format=%I", stdin=data).out
    added = out[out.index("X-Bogosity") : out.index("\n\n")]
    assert added.replace("\n\t", "").isprintable()
    (home / "\x1b[2J").write_bytes(data)
    assert bogofilter("-T", "-B", "\x1b[2J").out.startswith("\\x1b[2J ")


@SHARING_A_STORE
@given(
    st.sampled_from(sorted(set(DEFAULTS) - {"bogofilter_dir", "wordlist", "user_config_file"})),
    st.text(st.sampled_from("%%%cpdefgI-.0019,, \n\x1bé:"), max_size=10),
)
def test_any_setting_works_or_is_refused_by_name(bogofilter, store, key, value):
    result = bogofilter("-pe", f"--{key.replace('_', '-')}={value}", stdin=SPAM)
    if result.status:
        assert (result.status, result.out, f"{key} must be" in result.err) == (3, "", True)
    else:
        assert result.out.partition("\n\n")[2] == SPAM.decode().partition("\n\n")[2]
        assert is_harmless(result.out)


@pytest.mark.slow
@settings(SHARING_A_STORE, max_examples=150)
@given(st.randoms(use_true_random=True))
def test_a_store_with_any_damage_answers_or_is_refused_by_name(home, rng):
    data = bytearray((FIXTURES / "format-1.sqlite").read_bytes())
    for at in rng.sample([at for at, byte in enumerate(data) if byte], 3):
        data[at] = rng.randrange(256)
    (home / "minrisk.sqlite").write_bytes(data)
    try:
        assert 0 <= MailFilter(home).judge(SPAM).probability <= 1
        MailFilter(home).learn(FIXTURES / "learned.eml", "ham")
    except MinriskError as error:
        problem = str(error)
        assert str(home) in problem


@given(
    st.lists(st.sampled_from(["calibration", "ham", "end", "0", "-1", "/", "é", "\n", "a" * 32]))
)
def test_any_nonsense_in_a_dump_is_refused(words):
    with pytest.raises(MinriskError):
        read_dump(io.BytesIO(f"minrisk-mail-dump 1\n{' '.join(words)}".encode()), "dump")
