"""The marks that filtering leaves on a message, and the identity that it keeps under them."""

import re

from minrisk.errors import printable
from minrisk.mail.light import NamedTuple
from minrisk.mail.mime import field_text, header_start, parse

_USUAL_TAG = r"(?i)[^\w\s]++(?:spam|unsure|junk)[^\w\s]++\s*+"
_AUTHORS_FIELDS = (b"message-id", b"from", b"to", b"cc", b"date")


class Marks(NamedTuple):
    """How a verdict is shown: the field's name, the field it goes above, and subject tags."""

    field: str = "X-Bogosity"
    place: str = ""
    spam_tag: str = ""
    unsure_tag: str = ""

    def untagged(self, subject: str) -> str:
        """`subject` without the tags in front of it, ours or the likes of `[SPAM]`."""
        tags = [tag for tag in map(_as_written, (self.spam_tag, self.unsure_tag)) if tag]
        while not subject[:1].isalnum() or subject.startswith(tuple(tags)):
            tag = next((tag for tag in tags if f"{subject} ".startswith(f"{tag} ")), None)
            if tag is None and (usual := re.match(_USUAL_TAG, subject)):
                tag = usual[0]
            if tag is None:
                break
            subject = subject.removeprefix(tag).lstrip()
        return subject

    def stamp(self, data: bytes, verdict: str, lines: list[str]) -> bytes:
        """The message with `lines` as its one verdict field, and any tag on its subject."""
        start = header_start(data, 0, len(data))
        newline = b"\r\n" if data.endswith(b"\r\n", 0, data.find(b"\n", start) + 1) else b"\n"
        end = _header_end(data, start, newline)
        forged = _field_pattern(self.field) + rb".*+(?:\n[ \t].*+)*+\n?"
        header = re.sub(forged, b"", data[start:end])
        # Some readers end the header at its first malformed line, so additions go above that.
        malformed = re.search(rb"(?m)^(?![!-9;-~]++[ \t]*+:|[ \t])", header)
        cut = malformed.start() if malformed else len(header)
        fields, rest = header[:cut], header[cut:]
        if fields and not fields.endswith(b"\n"):
            fields += newline
        tag = {"spam": self.spam_tag, "unsure": self.unsure_tag}.get(verdict, "")
        fields = _tagged(fields, _as_written(tag).encode(), newline)
        place = re.search(_field_pattern(self.place), fields) if self.place else None
        at = place.start() if place else len(fields)
        added = (newline + b"\t").join(printable(line).encode() for line in lines) + newline
        return b"".join(
            [data[:start], fields[:at], added, fields[at:], rest, memoryview(data)[end:]]
        )

    def identity(self, data: bytes) -> bytes:
        """A digest of what the author wrote, which delivery, filtering and filing leave alone."""
        from hashlib import sha256  # slow to import, and judging has no need of it

        message = parse(data)
        written = [message.get(name) for name in _AUTHORS_FIELDS]
        if not message.get(b"message-id"):  # beside an id, even an unknown tag does no harm
            subject = self.untagged(field_text(message.get(b"subject")))
            written.append(subject.encode("utf-8", "replace"))
        digest = sha256(b"\0".join(b"".join(value.split()) for value in written) + b"\0")
        body = message.body().translate(None, b"\r")
        if b">From " in body:  # an mbox quotes such lines
            body = re.sub(rb"(?m)^>++(?=From )", b"", body)
        digest.update(body.strip())
        return digest.digest()[:16]


def _as_written(tag: str) -> str:
    return printable(tag.strip())


def _field_pattern(name: str) -> bytes:
    return rb"(?im)^" + re.escape(name.encode()) + rb"[ \t]*+:"


def _header_end(data: bytes, start: int, newline: bytes) -> int:
    """Where the first blank line starts. Among bare line feeds, a lone CR is not blank."""
    if data.startswith(newline, start):
        return start
    blanks = (data.find(b"\n" + blank, start) for blank in {b"\n", newline})
    return min((at + 1 for at in blanks if at >= 0), default=len(data))


def _tagged(fields: bytes, tag: bytes, newline: bytes) -> bytes:
    if not tag:
        return fields
    subject = re.search(_field_pattern("subject") + rb"[ \t]*+", fields)
    if subject is None:
        return fields + b"Subject: " + tag + newline
    before, text = fields[: subject.end()], fields[subject.end() :]
    tagged_already = re.match(re.escape(tag) + rb"\s", text)
    return fields if tagged_already else before + tag + b" " + text
