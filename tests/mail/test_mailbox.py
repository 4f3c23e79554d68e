import bz2
import gzip
import lzma
import mailbox

import pytest

from minrisk import MailFilter, MinriskError
from minrisk.mail import mailbox as reader
from tests.mail.letters import FROM_LINE, HAM, SPAM, letters, mbox

THREE = letters("ham", 3)
ENCRYPTED = b"CRYPTED\x03\x07\x02" + bytes(range(256))
NO_HEADER = [
    b"%PDF-1.7\nTitle: x\n",
    b"Dear Ann: lunch?\n",
    b"From here on,\nall is prose.\n",
    b'{"subject": "x"}',
    b"https://example.org/\n",
]


def read(path):
    return [message.data for message in reader.read_path(str(path))]


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir, mailbox.MH])
def test_reads_what_the_standard_library_writes(kind, home):
    box = kind(home / "box")
    for message in THREE:
        box.add(message)
    box.close()
    found = [data[data.index(b"From: ") :].strip() for data in read(home / "box")]
    assert sorted(found) == sorted(message.strip() for message in THREE)


@pytest.mark.parametrize("block", [7, 100, 1 << 20])
@pytest.mark.parametrize(
    "change",
    [
        lambda box: box,
        lambda box: box.replace(b"\n", b"\r\n"),
        lambda box: b"\xef\xbb\xbf" + box,
        lambda box: b"\n" + box,
        lambda box: box.replace(b"\n\nFrom sender", b"\nFrom sender"),
        lambda box: box.replace(FROM_LINE, b"From nobody\n"),
        lambda box: box.replace(b"reference", b"\nFrom here on, at 10:30, prose\nreference"),
    ],
)
def test_an_mbox_splits_without_losing_a_byte(change, block, home, monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK_BYTES", block + 3)
    (home / "box").write_bytes(change(mbox(THREE)))
    found = read(home / "box")
    assert len(found) == 3
    assert b"".join(found) == change(mbox(THREE))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["new/b", "cur/a", "tmp/c", "dovecot-uidlist", ".Junk/new/d"], ["new/b", "cur/a"]),
        (["10", "9", ",8", ".mh_sequences", "notes"], ["9", "10"]),
        (["b.eml", "a.eml", ".DS_Store"], ["a.eml", "b.eml"]),
    ],
)
def test_which_files_of_a_folder_are_mail(names, expected, home):
    for name in names:
        (home / "box" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "box" / name).write_text(name)
    assert read(home / "box") == [name.encode() for name in expected]


def test_mboxes_are_split_in_a_plain_folder_but_not_in_a_maildir(home):
    (home / "Mail" / "cur").mkdir(parents=True)
    (home / "Mail" / "cur" / "inbox").write_bytes(mbox(THREE))
    assert [len(read(home / "Mail" / "cur")), len(read(home / "Mail"))] == [3, 1]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        *((packer.compress(HAM), "is compressed") for packer in (gzip, bz2, lzma)),
        (HAM.decode().encode("utf-16"), "is UTF-16"),
        (mbox(THREE).replace(b"\n", b"\r"), "is an mbox whose lines end in CR"),
        (ENCRYPTED, "is encrypted by Dovecot"),
        (b"Dovecot-LZ4\r*\x9b\xc5\0\1", "is compressed"),
        *((data, "is not mail: it has no header") for data in NO_HEADER),
    ],
    ids=lambda value: repr(value)[:20] if isinstance(value, str) else "",
)
def test_what_is_not_mail_is_refused_by_name(minrisk, home, data, problem):
    (home / "folder").mkdir()
    (home / "folder" / "file").write_bytes(data)
    for path, name in ("folder/file", "folder/file"), ("folder", "folder/file"), ("-", "The input"):
        result = minrisk("mail", "learn", "--ham", path, stdin=data)
        assert (result.status, f"{name} {problem}" in result.err) == (3, True)


@pytest.mark.parametrize("data", [ENCRYPTED, NO_HEADER[0]], ids=["encrypted", "no header"])
def test_no_way_of_learning_takes_what_is_not_mail(minrisk, bogofilter, home, data):
    maildir(home / "box", {"1": data})
    with pytest.raises(MinriskError, match="cur/1 is"):
        MailFilter().learn("box", "ham")
    assert "cur/1 is" in minrisk("mail", "evaluate", "--ham", "box", "--spam", stdin=SPAM).err
    assert [bogofilter("-nB", "box").status, bogofilter("-Ns", stdin=data).status] == [3, 3]
    assert MailFilter().status()[2:4] == (0, 0)


def test_a_blank_line_above_a_files_header_is_not_passed_over(home):
    (home / "file").write_bytes(b"\n" + HAM)
    with pytest.raises(MinriskError, match="first line is no field"):
        MailFilter().learn("file", "ham")


def test_bare_text_is_still_judged_and_forgotten(minrisk, trained, home):
    (home / "text").write_bytes(b"claim your FREE prize today")
    (home / "empty").touch()
    assert trained.learn([b"claim your FREE prize today", "empty"], "spam") == 1
    assert trained.judge_many("text")[0].probability > 0.6
    assert minrisk("mail", "forget", "text").out == "Forgot 1 message.\n"


def test_a_delivery_is_never_refused(bogofilter, store):
    result = bogofilter("-ep", stdin=b"PK\x03\x04 only looks like an archive")
    assert (result.status, result.out.endswith("an archive")) == (0, True)


def test_a_folder_of_folders_is_refused(home):
    (home / "Mail" / "inbox").mkdir(parents=True)
    with pytest.raises(MinriskError, match="only further folders"):
        read(home / "Mail")


def maildir(path, files):
    (path / "cur").mkdir(parents=True)
    for name, data in files.items():
        (path / "cur" / name).write_bytes(data)


def test_mboxes_named_for_years_are_no_mh_folder(home):
    (home / "Mail").mkdir()
    for name in "2023", "2024", "Sent":
        (home / "Mail" / name).write_bytes(mbox(THREE))
    (home / "Mail" / "Sent.msf").write_bytes(b"// <!-- <mdb:mork")
    (home / "Mail" / ",7").write_bytes(HAM)
    assert len(read(home / "Mail")) == 9
    (home / "Mail" / ".mh_sequences").touch()
    assert len(read(home / "Mail")) == 2


@pytest.mark.parametrize(
    "prose",
    [
        b"We are open\nFrom 9:00 to 17:00 on 3 May 2024\n",
        b"\nFrom 9:00 to 17:00 on 3 May 2024\nRoom: 12\n",
        b"\nFrom Monday on, the hours are these\nMonday: 9 to 5\n",
        b"It ran\nFrom about noon until Fri May  3 17:00:00 2024\nor so.\n",
    ],
)
def test_prose_does_not_split_an_mbox(home, prose):
    (home / "box").write_bytes(mbox([HAM + prose, HAM]))
    assert len(read(home / "box")) == 2


@pytest.mark.parametrize(
    "line",
    [
        b"From - Mon Jan 05 10:00:00 2026",
        b"From 1234567890@xxx Mon Jan 05 10:00:00 +0000 2026",
        b"From ann at example.org  Mon Jan  5 10:00:00 2026",
        b'From "Ann B"@example.org Mon Jan  5 10:00 PST 2026',
        b"From  Mon Jan  5 10:00:00 2026",
        b"From ann@example.org Mon, 5 Jan 2026 10:00:00 +0100",
    ],
)
def test_each_programs_separator_splits_even_without_a_blank_line(home, line):
    (home / "box").write_bytes((line + b"\n" + HAM) * 3)
    assert len(read(home / "box")) == 3


def test_deleted_mail_is_not_learned_but_can_be_forgotten(minrisk, bogofilter, home):
    maildir(home / "inbox", {"1.host:2,S": HAM})
    maildir(home / "junk", {"2.host:2,ST": HAM, "3.T.host:2,S": SPAM})
    marks = b"X-Mozilla-Status: 0009\n", b"X-Status: AD\n", b"X-Mozilla-Status: 0001\n"
    (home / "box").write_bytes(mbox(mark + m for mark, m in zip(marks, THREE, strict=True)))
    result = minrisk("mail", "learn", "--ham", "inbox", "box", "--spam", "junk")
    assert (result.err, MailFilter().status()[2:4]) == ("", (2, 1))
    assert (MailFilter().learn("junk", "spam"), bogofilter("-s", "-B", "junk").status) == (0, 0)
    assert bogofilter("-pMe", "-I", "box").out.count("X-Bogosity") == 3
    assert (MailFilter().status()[2:4], MailFilter().forget("junk")) == ((2, 1), 2)


@pytest.mark.parametrize("command", ["learn", "evaluate"])
def test_a_message_under_both_labels_is_reported(minrisk, home, command):
    for label in "ham", "spam":
        (home / label).write_bytes(mbox([*letters(label, 5), SPAM]))
    result = minrisk("mail", command, "--ham", "ham", "--spam", "spam")
    assert result.status == 0
    assert "1 message came as both ham and spam" in result.err
    assert "'claim your FREE prize today'" in result.err


def test_a_maildirs_compressed_members_are_read(home, monkeypatch):
    packed = {packer.__name__: packer.compress(HAM) for packer in (gzip, bz2, lzma)}
    maildir(home / "box", {**packed, "plain": HAM})
    assert read(home / "box") == [HAM] * 4
    monkeypatch.setattr(reader, "MAX_MESSAGE_BYTES", 100)
    with pytest.raises(MinriskError, match="bz2 is compressed, and holds over"):
        read(home / "box")
