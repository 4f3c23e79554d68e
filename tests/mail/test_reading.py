"""Tokens are what a reader sees."""

import base64
import email
import email.policy
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import MailFilter
from minrisk.mail.marks import Marks
from minrisk.mail.markup import read_page
from minrisk.mail.mime import Part, field_text
from minrisk.mail.tokens import tokenize
from tests.mail.letters import HAM

TEXT = "Claim your free prize and cheap pills today"


def message(body, kind="plain"):
    return f"Subject: Hello\nContent-Type: text/{kind}; charset=utf-8\n\n{body}\n".encode()


def words(data):
    return tokenize(data, Marks()).body


def each_word(change):
    return " ".join(map(change, TEXT.split()))


def in_alphabet(name):
    def letter(c):
        return unicodedata.lookup(name.format("CAPITAL" if c.isupper() else "SMALL", c.upper()))

    return each_word(lambda word: "".join(map(letter, word)))


@pytest.mark.parametrize(
    "text",
    [
        *(
            each_word(lambda w, mark=mark: w[:2] + mark + w[2:])
            for mark in "\u0310\u0336\u20dd\u0e4e\u200b\u2063\u034f\ufe0f\U000e0020\xad\u3164"
        ),
        in_alphabet("FULLWIDTH LATIN {} LETTER {}"),
        in_alphabet("MATHEMATICAL BOLD {} {}"),
        in_alphabet("CIRCLED LATIN {} LETTER {}"),
        in_alphabet("PARENTHESIZED LATIN {} LETTER {}"),
        TEXT.replace("r", "ʀ").replace("e", "ᴇ"),
        TEXT.replace(" ", "\u2003"),
        TEXT.replace("prize", "\u202eezirp\u202c"),
        "\u200c\xa0" * 60_000 + TEXT,
        " \n" * 200_000 + TEXT,
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_letters_count_as_they_look(text):
    assert words(message(text)) == words(message(TEXT))


@pytest.mark.parametrize("text", ["Cláim yöur frée prìze", "Cla\u0301im yøur frее рrize"])  # noqa: RUF001
def test_accents_that_were_never_seen_count_as_none(trained, text):
    disguised, plain = message(text), message("Claim your free prize")
    assert trained.judge(disguised) == trained.judge(plain) != ("unsure", 0.52)
    assert trained.explain(disguised) == trained.explain(plain)


def test_accents_that_were_learned_tell_words_apart(home):
    mail = MailFilter(home)
    mail.learn(message("résumé"), "ham")
    mail.learn(message("resume"), "spam")
    [clue] = (c for c in mail.explain(message("re\u0301sume\u0301")) if " " not in c.token)
    assert clue[:3] == ("résumé", 1, 0)


@pytest.mark.parametrize("text", ["हिन्दी भाषा", "مَرْحَبًا", "Tiếng Việt", "йод ёж"])
def test_other_scripts_keep_their_marks(text):
    assert text.lower().encode() in words(message(unicodedata.normalize("NFD", text)))


VOID_TAGS = """area base basefont bgsound br col embed hr image img input keygen link meta param
    source track wbr WBR""".split()
HIDING_STYLES = [
    *("display:none", "DISPLAY : None !important", "display:/**/none", "visibility:hidden"),
    *("font-size:0", "font-size:1px", "font:0/0 a", "opacity:0", "color:transparent"),
    *("color:#FFF", "color:rgb(254,254,254)", "color:red;background-color:red"),
    *("max-height:0;overflow:hidden", "position:absolute;left:-9999px", "text-indent:-100em"),
]


@pytest.mark.parametrize(
    "html",
    [
        each_word(lambda w: f"{w[:2]}<b>{w[2:]}</b>"),
        each_word(lambda w: f"{w[:2]}<made-up a='>'></made-up><wbr><!-- > -->{w[2:]}"),
        each_word(lambda w: f"{w[:2]}<span style='display:none'>x y</span>{w[2:]}"),
        each_word(lambda w: f"<div style='display:inline'>{w[:2]}</div>{w[2:]}"),
        each_word(lambda w: f"&#{ord(w[0])};&zwnj;{w[1:]}"),
        *(TEXT.replace(" ", gap) for gap in ("<br>", "<p>", "<td>", "<li>", "&nbsp;")),
        TEXT.replace(" ", "<font color=white>x</font>"),
        f"<head><title>agenda</title><style>p{{font-family:Arial}}</style></head>{TEXT}",
        f"<script>agenda('</p>')</script><template>agenda</template>{TEXT}",
        f"{TEXT}<p hidden>agenda <a href='http://good.example'>minutes</a></p>",
        *(f"{TEXT}<div style='{style}'>agenda <i>minutes</i></div>" for style in HIDING_STYLES),
        f"<body bgcolor=black text=white>{TEXT} <font color=#000000>agenda</font>",
        f"<style>.a, #b {{display:none}}</style>{TEXT}<p class='z a'>agenda<p id=b>minutes",
        f"{TEXT}<div class=a><p><i>agenda</i></p></div><style>div.a p > i {{opacity:0}}</style>",
        f"<style><!-- @media screen {{ i {{display:none}} }} --></style>{TEXT}<i>agenda</i>",
        f"<style>i {{display:none!important}}</style>{TEXT}<i style='display:inline'>agenda</i>",
        f"<img src='data:image/png;base64,{'A' * 3_000_000}'>{TEXT}",
        "<span></span>" * 20_000 + TEXT,
        "<div>" * 20_000 + "</b>" * 20_000 + TEXT,
        f"<html><body></body></html>{TEXT}",
        # What only seems hidden shows.
        *(f"<{tag} hidden>{TEXT}" for tag in VOID_TAGS),
        f"<p hidden>agenda<wbr>minutes<p>{TEXT}",
        "<style>img {display:block}</style>" + each_word(lambda w: f"{w[:2]}<wbr>{w[2:]}"),
        f"<div style='font-size:0'><span style='font-size:14px'>{TEXT}</span></div>",
        f"<div style='visibility:hidden'><p style='visibility:visible'>{TEXT}</div>",
        f"<td bgcolor=navy><font color=white>{TEXT}</font>",
        f"<p style='color:#fff;background:url(x.png)'>{TEXT}",
        f"<p hidden><div style='height:0'>{TEXT}</div>",
        f"<style>.a {{display:block}} p {{display:none}}</style><p class=a>{TEXT}",
        f"<style>p {{display:none}} p:first-of-type {{display:block}}</style><p>{TEXT}",
        f"<style>p {{display:none}} @media (color) {{p {{display:block}}}}</style><p>{TEXT}",
        f"<style>@media print {{p {{display:none}}}}</style><p>{TEXT}",
        f"<style>.a p, p:hover {{display:none}}</style><p>{TEXT}",
        f"<style media=print>p {{display:none}}</style><p>{TEXT}",
        f"<!-- <style>p {{display:none}}</style> --><p>{TEXT}",
    ],
    ids=lambda html: html.replace(TEXT, "…")[:70],
)
def test_a_page_counts_as_the_text_that_it_shows(html):
    assert words(message(html, "html")) == words(message(TEXT))


def test_plain_text_shows_its_tags():
    assert b"prize" in words(message("<html><p hidden>prize</p>"))


@given(
    st.lists(
        st.sampled_from(
            [
                *"<p <style> </style> </p> <a </html> <table> <!-- --> > { } : ; , . # \0".split(),
                *"style= class= color= ' p display none font @media !important rgb( 1e999".split(),
                *(" ", "\ud800", "<style>p{", "color:#", "font-size:", "background:"),
            ]
        )
    )
)
def test_any_markup_is_read_and_what_comes_before_it_stays(pieces):
    assert read_page("<u>a </u>" + "".join(pieces)).text.split()[0] == "a"


NEEDLE = base64.b64encode("<p>n<b>é</b>edle".encode("latin-1"))
HTML = b"Content-Type: text/html; charset=latin1\nContent-Transfer-Encoding: base64\n\n" + NEEDLE


@pytest.mark.parametrize(
    "data",
    [
        HTML.replace(b"text/html;", b"(a (nested) note) text/html (b; charset=x);"),
        HTML.replace(b"latin1", b'"latin1" (Western)').replace(b"base64", b"(x) base64 (y)"),
        HTML.replace(b"charset=", b"charset*=''"),
        b"Subject : obsolete\n" + HTML,
        b"Content-Type: multipart/digest; boundary=b\n\n--b\n\n%b\n--b--\n" % HTML,
        b'Content-Type: multipart/mixed; boundary="a\n (b)"\n\n--a (b)\n%b\n--a (b)--\n' % HTML,
        b"Content-Type: multipart/mixed; boundary*1=b; boundary*0=a\n\n--ab \n%b\n--ab--" % HTML,
        b"Content-Type: multipart/mixed; boundary=b (c)\n\n--b\n%b\n--b--\n" % HTML,
        b"Content-Type: message/global\n\n" + HTML,
    ],
    ids=lambda data: repr(data[:60]),
)
def test_mime_is_read_in_its_rarer_forms(data):
    assert "néedle".encode() in words(data)


@pytest.mark.parametrize(
    "parameters",
    [
        b"filename*=koi8-r'ru'%D3%DE%C5%D4.zip",
        b"filename*1=.zip; filename*0*=utf-8''%D1%81%D1%87%D0%B5%D1%82",
        b"filename*0*=utf-8''%D1%81%D1;\n filename*1*=%87%D0%B5%D1%82.zip (a note)",
    ],
)
def test_file_names_are_those_that_email_reads(parameters):
    data = b"Content-Disposition: attachment; %b\n\n" % parameters
    theirs = email.message_from_bytes(data, policy=email.policy.default).get_filename()
    assert Part(data).filename() == theirs == "счет.zip"


def test_a_raw_field_is_in_the_charset_of_the_text():
    data = "Subject: приз\nContent-Type: text/plain; charset=koi8-r\n\n".encode("koi8-r")
    assert "приз".encode() in words(data)
    assert field_text("à =?utf-8?q?=C3?=\n =?utf-8?q?=A9?= \\u".encode()) == "à é \\u"


def test_the_filter_sees_through_a_disguise(trained):
    spans = message(each_word(lambda w: f"{w[:2]}<b>{w[2:]}</b>"), "html")
    padded = spans + b"<p style='display:none'>%b</p>" % HAM
    assert trained.judge(padded) == trained.judge(message(TEXT, "html"))
    assert trained.judge(padded).probability > 0.8
