"""Noticing a message that one call gives as both ham and spam."""

from minrisk.errors import counted, quoted, warn
from minrisk.mail.mime import Part, field_text


class GivenLabels:
    """The labels that messages have come with so far."""

    def __init__(self) -> None:
        self._labels: dict[bytes, str] = {}
        self._conflicts: set[bytes] = set()
        self._first_subject = ""

    def note(self, identity: bytes, label: str, message: bytes) -> None:
        if self._labels.setdefault(identity, label) != label:
            if not self._conflicts:
                self._first_subject = field_text(Part(message).get(b"subject"))
            self._conflicts.add(identity)

    def warn_of_conflicts(self) -> None:
        if self._conflicts:
            warn(
                f"{counted(len(self._conflicts), 'message')} came as both ham and spam, the first "
                f"with the subject {quoted(self._first_subject)}. The later label counts; remove "
                "the wrong copy and run this again."
            )
