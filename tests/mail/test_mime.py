import base64
import email
import email.header
import quopri
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk.mail.marks import Marks
from minrisk.mail.mime import MAX_DEPTH, MAX_ENCODED_DEPTH, MAX_PARTS, Part, field_text
from minrisk.mail.tokens import tokenize

TEXTS = st.text(st.sampled_from("ab c=-.\né中ж"), max_size=200)


def nested(depth, core=b"\nneedle\n"):
    opening = b'Content-Type: multipart/mixed; boundary="b%d"\n\n--b%d\n'
    head = b"".join(opening % (level, level) for level in range(depth))
    return head + core + b"".join(b"\n--b%d--\n" % level for level in reversed(range(depth)))


@st.composite
def mime_trees(draw, depth=3):
    message = EmailMessage()
    kind = draw(st.sampled_from(["text", "file", "multipart", "message"][: 4 if depth else 2]))
    if kind == "text":
        message.set_content(
            draw(TEXTS),
            subtype=draw(st.sampled_from(["plain", "html"])),
            charset=draw(st.sampled_from(["utf-8", "gb18030"])),
            cte=draw(st.sampled_from(["8bit", "base64", "quoted-printable"])),
        )
    elif kind == "file":
        name = draw(st.text(st.sampled_from("ab中é"), min_size=1, max_size=90))
        message.set_content(b"\0\1", "image", "png", filename=name)
    elif kind == "message":
        message.set_content(draw(mime_trees(depth - 1)))
    else:
        message.make_mixed()
        for child in draw(st.lists(mime_trees(depth - 1), min_size=1, max_size=3)):
            message.attach(child)
    return message


@given(mime_trees(), st.sampled_from(["\n", "\r\n"]))
def test_parts_agree_with_the_email_package(tree, newline):
    data = tree.as_bytes(policy=tree.policy.clone(linesep=newline))
    expected = []
    for part in email.message_from_bytes(data).walk():
        if not part.is_multipart():
            charset = part.get_content_charset()
            text = part.get_payload(decode=True).decode(charset) if charset else ""
            expected.append((part.get_content_type(), part.get_filename(""), text.split()))
    found = [(p.type.decode(), p.filename(), p.text().split()) for p in Part(data).leaves()]
    assert found == expected


@given(st.text(st.sampled_from("ab é中"), max_size=150))
def test_encoded_words_agree_with_the_email_package(subject):
    encoded = email.header.Header(subject, "utf-8").encode()
    assert field_text(encoded.encode()) == subject


@pytest.mark.parametrize(
    ("text", "actual", "declared"),
    [
        ("免费代开发票", "gbk", "gb2312"),
        ("免费代开发票", "gbk", ""),
        ("免费代开发票", "utf-8", ""),
        ("免费代开发票", "utf-8", "us-ascii"),
        ("Überweisung fällig ····", "latin-1", "iso-8859-1"),
        ("it’s", "cp1252", ""),
        ("“€5”", "cp1252", "latin1"),
        ("สวัสดี", "cp874", "windows-874"),
        ("שלום", "iso-8859-8", "iso-8859-8-i"),
        *(
            ("①髙こんにちは", "cp932", name)
            for name in ("Windows-31J", "x-sjis", "shift_jis", "cp932")
        ),
        ("똠방각하", "cp949", "ks_c_5601-1987"),
        ("안녕", "iso-2022-kr", "iso-2022-kr"),
        ("grüße", "utf-7", "utf-7"),
        ("免費發票", "big5", "big5"),
        ("こんにちは", "iso-2022-jp", "ISO-2022-JP"),
        ("ｾｰﾙ 無料", "iso2022_jp_ext", "iso-2022-jp"),
        ("①無料", "euc_jis_2004", "euc-jp"),
        *(("Größe 发票 𠀀", "gb18030", name) for name in ("gbk", "GB2312", "x-gbk", "cp936")),
        *((text, "utf-8", "") for text in ("£5 £6", "©", "€5", "nee\u200bdle", "🎁🎁 WIN")),
        ("привет мир", "koi8-r", "koi8-r"),
        ("grüße señor", "utf-16", "utf-16"),
        *(
            ("grüße señor", "cp1252", name)
            for name in ("", "us-ascii", "no-such", "hex", "undefined", "idna", "a\0b")
        ),
    ],
)
def test_text_is_read_whatever_charset_is_declared(text, actual, declared):
    header = f'Content-Type: text/plain; charset="{declared}"\n\n'
    assert Part(header.encode() + text.encode(actual)).text() == text


@pytest.mark.parametrize(
    "data",
    [
        b"Subject: x\nthe needle has no blank line above it\n",
        b"a needle with no header",
        b"Content-Type: multipart/mixed\n\nneedle",
        b"Content-Type: multipart/mixed; boundary=gone\n\nneedle",
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nnever closed, needle",
        b"Content-Transfer-Encoding: BASE64 \n\nbmVl\nZGxl",
        b"Content-Transfer-Encoding: base64\n\nbmVlZGxlIA\n",
        b"Content-Transfer-Encoding: base64\n\nbmVlZGxlIA==\nx",
        b"Content-Transfer-Encoding: base64\n\na needle, in fact, is not encoded.",
        b"Content-Transfer-Encoding: base64\n\nbmVlZGxlIA==\n-- \nA list's footer, in plain text.",
        b"Content-Transfer-Encoding: base64\n\nYSBsb25nIGhheXN0YWNr*IGFuZCBhIG5lZWRsZQ==",
        b"Content-Transfer-Encoding: quoted-printable\n\nnee=\ndl=65 =ZZ",
        b"Content-Type: text/html\n\n<p>nee<!-- x -->dl&#101;</p>&#" + b"9" * 5000,
        b"\n<html>undeclared <b>n&#00101;edle</b>",
        "\nnee\u200bdle".encode(),
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n"
        + b"padding " * 200_000
        + b"\n--b\nContent-Type: text/html\n\nneedle\n--b--\n",
        nested(MAX_DEPTH),
        nested(MAX_DEPTH + 5),
    ],
    ids=lambda data: repr(data[:60]),
)
def test_malformed_or_disguised_text_is_still_read(data):
    assert b"needle" in tokenize(data, Marks()).body


def attached(message, kind="rfc822", encoding="base64"):
    encode = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring}[encoding]
    header = f"Content-Type: message/{kind}\nContent-Transfer-Encoding: {encoding}\n\n"
    return header.encode() + encode(message)


@pytest.mark.parametrize("kind", ["rfc822", "global"])
@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize("depth", [0, 2])
def test_an_encoded_message_is_read_as_a_plain_one_is(kind, encoding, depth):
    html = "Content-Type: text/html; charset=utf-8\n\nn<b>é</b>edle".encode()
    inner = b"Content-Type: multipart/mixed; boundary=in\n\n--in\n%b\n--in--\n" % html
    twice = attached(attached(inner, kind, encoding), kind, encoding)
    for data in attached(inner, kind, encoding), twice:
        assert tokenize(nested(depth, data), Marks()).body == {"néedle".encode(), b"type:text/html"}


def test_encoded_messages_are_followed_only_to_their_limit():
    data = b"Subject: inner\n\nneedle"
    for _ in range(MAX_ENCODED_DEPTH + 1):
        data = attached(data)
    assert [part.text() for part in Part(data).leaves()] == ["Subject: inner\n\nneedle"]


def test_nesting_and_parts_are_followed_only_to_their_limits():
    [deepest] = Part(nested(3000)).leaves()
    assert deepest.boundary() == b"b%d" % MAX_DEPTH
    wide = b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 100_000
    assert len(list(Part(wide).leaves())) == MAX_PARTS


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_line_endings_change_no_token(newline):
    data = b"Subject: a\n b\n" + nested(2)
    assert tokenize(data.replace(b"\n", newline), Marks()) == tokenize(data, Marks())


def test_tokens_of_a_small_message():
    data = (
        b"Received: from a.example; Mon, 5 Jan 2026\nStatus: RO\nx-bogosity: Ham\nDate: today\n"
        b"Subject: [SPAM] Hi\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\n\n\xe5\x8f\x91\xe7\xa5\xa8\n"
        b"--b\nContent-Type: text/html\n\n<a href='http://X.biz/p'>Go</a>\n"
        b"--b\nContent-Type: application/zip; name=Bill.zip\n\nsecret\n--b--\n"
    )
    header, body = ({token.decode() for token in group} for group in tokenize(data, Marks()))
    assert {token for token in header if not token.startswith("content-type:")} == {
        *("subject:Hi", "subject:hi", "received:", "received:from", "received:a.example"),
        "received:from a.example",
    }
    assert body == {
        *("Hi", "hi", "发", "票", "发 票", "Go", "go", "url:x.biz", "url:x", "url:biz"),
        *("type:text/html", "type:application/zip", "file:bill", "file:zip"),
    }
