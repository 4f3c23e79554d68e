"""The marks that filtering leaves on a message, and the identity that it keeps under them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from minrisk.errors import printable
from minrisk.mail.mime import Part, header_start

_USUAL_TAG = r"(?i)[^\w\s]++(?:spam|unsure|junk)[^\w\s]++\s*+"
_ORIGINAL = b"x-spam-type=original"  # how SpamAssassin labels the part that its report is about
_MOST_REPORTS = 3  # one for each server on the way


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
        return self.with_fields(data, verdict, [lines], [self.field])

    def with_fields(
        self, data: bytes, verdict: str, added: list[list[str]], removed: Iterable[str]
    ) -> bytes:
        """The message with fields `added`, each as its lines, in place of those named `removed`."""
        start = header_start(data)
        newline = b"\r\n" if data.endswith(b"\r\n", 0, data.find(b"\n", start) + 1) else b"\n"
        end = _header_end(data, start, newline)
        forged = _field_pattern(*removed) + rb".*+(?:\n[ \t].*+)*+\n?"
        header = re.sub(forged, b"", data[start:end])
        # Some readers end the header at its first malformed line, so additions go above that.
        malformed = re.search(rb"(?m)^(?![!-9;-~]++[ \t]*+:|[ \t])", header)
        cut = malformed.start() if malformed else len(header)
        fields, rest = header[:cut], header[cut:]
        if fields and not fields.endswith(b"\n"):
            fields += newline
        tag = {"spam": self.spam_tag, "unsure": self.unsure_tag}.get(verdict, "")
        fields = _tag_subject(fields, _as_written(tag).encode(), newline)
        place = re.search(_field_pattern(self.place), fields) if self.place else None
        at = place.start() if place else len(fields)
        folded = ((newline + b"\t").join(printable(x).encode() for x in lines) for lines in added)
        new = newline.join(folded) + newline
        return b"".join([data[:start], fields[:at], new, fields[at:], rest, memoryview(data)[end:]])

    def identities(self, data: bytes) -> list[bytes]:
        """The digests under which a store may hold the message, marked or not."""
        from minrisk.mail.identity import identities  # and hashlib, of which judging has no need

        # The earlier releases knew a message by the report around it.
        forms = [data] if (original := without_reports(data)) is data else [original, data]
        return [digest for form in forms for digest in identities(form, self.untagged)]

    def identity(self, data: bytes) -> bytes:
        """The digest under which the message is learned."""
        return self.identities(data)[0]


def without_reports(data: bytes) -> bytes:
    """The message that SpamAssassin has attached to its report, or else `data` itself."""
    for _ in range(_MOST_REPORTS):
        if _ORIGINAL not in data:
            break
        report = Part(data)
        # A person's letter that forwards such an attachment has no verdict, or has it deeper down.
        if not (report.boundary() and any(key.startswith(b"x-spam-") for key, _ in report.fields)):
            break
        boundary = rb"\n--%b(?:--)?[ \t\r]*(?=\n|\Z)" % re.escape(report.boundary())
        parts = re.split(boundary, data, maxsplit=3)  # header, report, original and end
        header, *original = re.split(rb"\r?\n\r?\n", b"".join(parts[2:3]), maxsplit=1)
        if not (original and _ORIGINAL in header):
            break
        [data] = original
    return data


def _as_written(tag: str) -> str:
    return printable(tag.strip())


def _field_pattern(*names: str) -> bytes:
    return rb"(?im)^(?:%b)[ \t]*+:" % b"|".join(re.escape(name.encode()) for name in names)


def _header_end(data: bytes, start: int, newline: bytes) -> int:
    """Where the first blank line starts. Among bare line feeds, a lone CR is not blank."""
    if data.startswith(newline, start):
        return start
    blanks = (data.find(b"\n" + blank, start) for blank in {b"\n", newline})
    return min((at + 1 for at in blanks if at >= 0), default=len(data))


def _tag_subject(fields: bytes, tag: bytes, newline: bytes) -> bytes:
    if not tag:
        return fields
    subject = re.search(_field_pattern("subject") + rb"[ \t]*+", fields)
    if subject is None:
        return fields + b"Subject: " + tag + newline
    before, text = fields[: subject.end()], fields[subject.end() :]
    tagged_already = re.match(re.escape(tag) + rb"\s", text)
    return fields if tagged_already else before + tag + b" " + text
