"""Bytes to text: by the declared charset, or by charset-normalizer where none is declared."""

from contextlib import suppress

# Mail programs still read these. The web's table of labels has dropped them, or never had them.
_MAIL_ONLY = ("utf-7", "iso-2022-kr", "hz-gb-2312", "utf-32", "cp932", "cp936", "cp949", "cp950")
# In these, bytes that look like ASCII are something else.
_NOT_ASCII = ("iso-2022", "csiso2022", "utf-7", "utf-16", "utf-32", "unicode", "ucs", "hz")
# Mail is ASCII unless it says otherwise, so on other bytes this label says nothing.
_UNDECLARED = ("us-ascii", "ascii")
# What undeclared mail is mostly in. With more to choose from, a short text is misread more often:
# in GB18030, even "it’s" passes for Chinese.
_LIKELY = ["cp1252", "gb2312"]


def decode(content: bytes, label: str = "", presumed: str = "") -> str:
    r"""The text that a mail program shows for `content` in the charset that `label` names.

    Undeclared mail is UTF-8, by RFC 6532. Older mail is in the `presumed` charset, or is guessed.

    >>> decode(b"\x93caf\xe9\x94", "ISO-8859-1")  # senders mean Windows-1252
    '“café”'
    """
    label = label.strip().lower()
    if content.isascii() and not label.startswith(_NOT_ASCII):
        return content.decode("ascii")
    if label in _MAIL_ONLY:
        return content.decode(label, "replace")
    import webencodings

    known = label.isascii() and label not in _UNDECLARED and webencodings.lookup(label)
    if known and known.name != "replacement":
        return str(webencodings.decode(content, known, "replace")[0])
    with suppress(UnicodeDecodeError):
        return content.decode()
    if presumed and not presumed.startswith("utf"):
        return decode(content, presumed)
    from charset_normalizer import from_bytes

    best = from_bytes(content, cp_isolation=_LIKELY).best()
    return content.decode(best.encoding if best else _LIKELY[0], "replace")
