"""Bytes to text: by the declared charset, or else by charset-normalizer."""

import codecs
from functools import lru_cache

# Mail programs still read these. The web's table of labels has dropped them, or never had them.
_MAIL_ONLY = ("utf-7", "iso-2022-kr", "hz-gb-2312", "utf-32", "cp932", "cp936", "cp949", "cp950")
# Browsers read more under these names than the codecs that webencodings 0.6 chooses.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "euc_jp": "euc_jis_2004"}
# In these, bytes that look like ASCII are something else.
_NOT_ASCII = ("iso-2022", "csiso2022", "utf-7", "utf-16", "utf-32", "unicode", "ucs", "hz")
# What undeclared mail is in, if not in UTF-8. With more to choose from, a short text is misread
# more often: in GB18030, even "it’s" passes for Chinese.
_LIKELY = ["cp1252", "gb2312"]


def decode(content: bytes, label: str = "", presumed: str = "") -> str:
    r"""The text that a mail program shows for `content` in the charset that `label` names.

    Where that names none, it is guessed: as UTF-8 or the `presumed` charset, if one is given.

    >>> decode(b"\x93caf\xe9\x94", "ISO-8859-1")  # senders mean Windows-1252
    '“café”'
    """
    label = label.strip().lower()
    if content.isascii() and not label.startswith(_NOT_ASCII):  # spares a delivery the imports
        return content.decode("ascii")
    import webencodings

    codec = codecs.lookup(_codec(label) or _guess(content, presumed))
    return str(webencodings.decode(content, webencodings.Encoding(label, codec))[0])


@lru_cache(maxsize=100)
def _codec(label: str) -> str | None:
    """Python's name for the charset that a browser reads under this label, if it names one."""
    import webencodings

    if label in _MAIL_ONLY:
        return _SUPERSETS.get(codecs.lookup(label).name, label)
    # Mail is ASCII unless it says otherwise, so on other bytes that label says nothing.
    known = label.isascii() and label not in ("us-ascii", "ascii") and webencodings.lookup(label)
    if not known or known.name in ("replacement", "x-user-defined"):
        return None
    return str(_SUPERSETS.get(known.codec_info.name, known.codec_info.name))


def _guess(content: bytes, presumed: str) -> str:
    """The likeliest codec. Mail's own is UTF-8, by RFC 6532, so that goes before any other."""
    from charset_normalizer import from_bytes

    codec = None if presumed.startswith("utf") else _codec(presumed)
    others = [codec] if codec else _LIKELY
    # Spam is messy on purpose, so no threshold of mess rules a codec out.
    matches = from_bytes(content, threshold=float("inf"), cp_isolation=["utf_8", *others])
    return min((m.encoding for m in matches), key=lambda name: name != "utf_8", default=others[0])
