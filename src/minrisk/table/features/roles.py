"""Why a column has its kind, or is left out."""

from enum import Enum


class Role(Enum):
    """The values are stored in model files. The words for people are in `wording`."""

    PLAIN = "plain"
    REQUESTED = "requested"
    EMPTY = "empty"
    WEIGHT = "weight"
    GROUP = "group"
    TREATMENT = "treatment"
    PROPENSITY = "propensity"
    IDENTIFIER = "identifier"
    NAMED_IDENTIFIER = "named_identifier"
    CODE = "code"
    SPARSE = "sparse"
    SCORECARD_DATE = "scorecard_date"
    SCORECARD_TEXT = "scorecard_text"

    @property
    def wording(self) -> str:
        """A phrase to follow the column's name or kind; empty where there is nothing to say."""
        return _WORDING[self]


_WORDING = {
    Role.PLAIN: "",
    Role.REQUESTED: "by request",
    Role.EMPTY: "empty at the first fit",
    Role.WEIGHT: "as it holds each row's weight",
    Role.GROUP: "as it holds each row's group",
    Role.TREATMENT: "as it holds each row's action",
    Role.PROPENSITY: "as it holds the chance of each row's action",
    Role.IDENTIFIER: "an identifier: its cells all differ",
    Role.NAMED_IDENTIFIER: "an identifier: named like one, and its cells all differ",
    Role.CODE: "named like a code",
    Role.SPARSE: "the sparse columns",
    Role.SCORECARD_DATE: "as a scorecard takes no dates",
    Role.SCORECARD_TEXT: "as a scorecard takes no free text",
}

# Formats 1 and 2 stored a phrase in place of the role. These stay as they are, whatever is shown.
STORED_REASONS = {
    "by request": Role.REQUESTED,
    "empty at the first fit": Role.EMPTY,
    "as it holds each row's weight": Role.WEIGHT,
    "as it holds each row's group": Role.GROUP,
    "an identifier: its cells all differ": Role.IDENTIFIER,
    "an identifier: named like one, and its cells all differ": Role.NAMED_IDENTIFIER,
    "named like a code": Role.CODE,
    "the sparse columns": Role.SPARSE,
    "as a scorecard takes no dates": Role.SCORECARD_DATE,
    "as a scorecard takes no free text": Role.SCORECARD_TEXT,
}
