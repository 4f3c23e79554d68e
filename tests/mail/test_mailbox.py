import bz2
import gzip
import lzma
import mailbox

import pytest

from minrisk import MinriskError
from minrisk.mail import mailbox as reader
from tests.mail.letters import FROM_LINE, HAM, letters, mbox

THREE = letters("ham", 3)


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
    ],
    ids=["gzip", "bzip2", "xz", "UTF-16", "CR"],
)
def test_what_is_not_mail_is_refused_by_name(minrisk, home, data, problem):
    (home / "folder").mkdir()
    (home / "folder" / "file").write_bytes(data)
    for path, name in ("folder/file", "folder/file"), ("folder", "folder/file"), ("-", "The input"):
        result = minrisk("mail", "learn", "--ham", path, stdin=data)
        assert (result.status, f"{name} {problem}" in result.err) == (3, True)


def test_a_delivery_is_never_refused(bogofilter, store):
    result = bogofilter("-ep", stdin=b"PK\x03\x04 only looks like an archive")
    assert (result.status, result.out.endswith("an archive")) == (0, True)


def test_a_folder_of_folders_is_refused(home):
    (home / "Mail" / "inbox").mkdir(parents=True)
    with pytest.raises(MinriskError, match="only further folders"):
        read(home / "Mail")
