"""A verdict as a line of text, by the `%` codes of the configured formats."""

import os
import re
import time

from minrisk.mail.mime import Part, field_text
from minrisk.mail.model import Judgement
from minrisk.mail.settings import Settings
from minrisk.version import __version__

_CODE = re.compile(r"%(-?\d{0,3}(?:\.\d{1,2})?)([a-zA-Z%])")
_LONGEST_VALUE = 200
_RECEIVED_CODES = {"A": rb"\b(\d{1,3}(?:\.\d{1,3}){3})\b", "Q": rb"\bid\s+<?([\w.-]+)"}


def verdict_field(settings: Settings, judgement: Judgement, message: bytes, cutoff: float) -> str:
    """The line that goes into the header. It has the field's name whatever the format says."""
    line = verdict_line(settings["header_format"], settings, judgement, message, cutoff)
    name = settings["spam_header_name"]
    return line if line.lower().startswith(f"{name.lower()}:") else f"{name}: {line}"


def verdict_line(
    template: str, settings: Settings, judgement: Judgement, message: bytes, cutoff: float
) -> str:
    """Fill in a format that describes a verdict."""
    verdict, p = judgement
    values: dict[str, str | float] = {
        **dict.fromkeys("efg", p),
        "c": settings.for_verdict("spamicity_tags", verdict),
        "o": cutoff,
    }
    number = settings.for_verdict("spamicity_formats", verdict)
    for code, value in ("p", p), ("d", 1 - p if verdict == "spam" else p):
        values[code] = fill(number, settings, dict.fromkeys("efg", value))
    values.update({code: _from_header(code, message) for code in "AIQ" if code in template})
    return fill(template, settings, values)


def fill(template: str, settings: Settings, values: dict[str, str | float]) -> str:
    """Replace each code, with its width and precision as in C. An unknown code stays as it is."""
    values = {
        "%": "%",
        "h": settings["spam_header_name"],
        "l": settings["syslog_tag"],
        "v": __version__,
        "D": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "u": os.environ.get("LOGNAME") or os.environ.get("USER", ""),
        **values,
    }

    def spelled(match: re.Match[str]) -> str:
        size, code = match.groups()
        if code not in values:
            return match[0]
        kind = "s" if isinstance(values[code], str) else code if code in "eg" else "f"
        return f"%{size}{kind}" % values[code]

    return _CODE.sub(spelled, template)


def _from_header(code: str, message: bytes) -> str:
    """The message's id, or the first address or queue id on its route."""
    header = Part(message)
    if code == "I":
        value = header.get(b"message-id").strip(b"<>")
    else:
        route = b"\n".join(value for name, value in header.fields if name == b"received")
        value = found[1] if (found := re.search(_RECEIVED_CODES[code], route)) else b""
    return field_text(value)[:_LONGEST_VALUE] or "UNKNOWN"
