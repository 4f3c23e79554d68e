"""Reading dates and times from text, written once for ONNX and SQL.

Neither can capture a pattern's groups, so a cell is taken as its runs of digits, and the words and
marks among them say which run is what. That is slow, so each also has a short way for plain ISO.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic

from minrisk.columns.dates import ISO, MONTHS
from minrisk.columns.notation import Notation
from minrisk.table.export.arithmetic import V

RUNS = 9  # from the year to the minutes of an offset
LONGEST_DATE = 64  # characters
_DAY = 86_400.0  # seconds


class DateText(ABC, Generic[V]):
    """A column of text in lower case."""

    @abstractmethod
    def like(self, *patterns: str) -> V:
        """Whether a cell fits any of these patterns of SQL's LIKE."""

    @abstractmethod
    def run(self, position: int, prefix: str = "0") -> V:
        """The number made of the prefix and a cell's run of digits, which may be absent."""

    def keep(self, *values: V) -> Sequence[V]:
        """The same values, in a form that is cheap to use many times."""
        return values


def trusts_iso(notation: Notation) -> bool:
    """Whether plain ISO is always a date, and never a marker such as `9999-12-31`."""
    return not any(ISO.match(marker.upper()) for marker in notation.missing)


def read_date(text: DateText[V], notation: Notation) -> Sequence[V]:
    """The year, the month, the day and the seconds into it. The day of any other text is 0."""
    names = [
        text.like(f"%{name[:3].lower()}%").choose(n + 1.0, 0.0) for n, name in enumerate(MONTHS)
    ]
    [name] = text.keep(sum(names[1:], names[0]))

    def field(position: int, prefix: str = "0") -> V:
        """From the third on, as they would be placed if the month were a number."""
        return (name > 0.0).choose(text.run(position - 1, prefix), text.run(position, prefix))

    year, month, day = _calendar_date(text, name, field, notation)
    seconds = _clock(text, lambda position, prefix: field(position + 3, prefix))
    if not notation.local_time:
        seconds -= _offset(text, field)
    timed = text.like("%:%")
    fits = timed.choose(field(4, "1"), field(3, "1") * -1.0 + 3.0) > 1.0  # a minute, or no hour
    if markers := [each.lower() + end for each in notation.missing for end in ("", "_00:00:00")]:
        day = text.like(*markers).choose(0.0, day)
    return year, month, fits.choose(day, 0.0), seconds


def date_aspects(
    fields: Sequence[V], keep: Callable[..., Sequence[V]] = lambda *same: same
) -> dict[str, V]:
    """A `Feature`'s aspects, from what `read_date` gives. The weekday and month count from 1."""
    year, month, day, seconds = fields
    start, end = keep(_first_day(year, month), _first_day(year, month + 1.0))
    length = end - start
    fits = (year > 999.0) & (month > 0.0) & (month < 13.0) & (day > 0.0) & (day < length + 1.0)
    # An offset may move the moment into the day before or after.
    [day] = keep(fits.choose(day + seconds // _DAY, float("nan")))
    month += (day < 1.0).choose(-1.0, (day > length).choose(1.0, day * 0.0))
    return {
        "day": start + day - 1.0 + seconds % _DAY / _DAY,
        "hour": (seconds + 0.5) // 1.0 % _DAY / 3_600.0 + day * 0.0,  # missing if the day is
        "weekday": (start + day - 1.0) % 7.0 + 1.0,
        "month": (month - 1.0) % 12.0 + 1.0,
    }


def read_clock(text: DateText[V]) -> V:
    """The seconds of `6:30 pm` or `1 day 02:00:00`; missing for any other text."""
    days = text.like("%day%")
    clock = _clock(
        text, lambda n, prefix: days.choose(text.run(n + 1, prefix), text.run(n, prefix))
    )
    seconds = text.like("%:__%", "%day", "%days").choose(clock, float("nan"))
    return text.like("%-%").choose(float("nan"), seconds + days.choose(text.run(0) * _DAY, 0.0))


def _calendar_date(
    text: DateText[V], name: V, field: Callable[..., V], notation: Notation
) -> Sequence[V]:
    """The year, month and day. A field is `marked` by a 1 before it, which shows its width."""
    whole, named = text.run(0), name > 0.0
    compact = (whole > 19e6) & (whole < 21e6)  # as in 20240301
    first, first_marked, second, third, third_marked = text.keep(
        compact.choose(whole // 1e4, whole),
        compact.choose(whole // 1e4 + 1e4, text.run(0, "1")),
        compact.choose(whole // 100.0 % 100.0, named.choose(name, text.run(1))),
        compact.choose(whole % 100.0, field(2)),
        compact.choose(100.0, field(2, "1")),
    )
    year_first, dayless = first_marked > 9_999.0, third_marked < 2.0
    is_month = text.like("____-__", "_/____", "__/____", "_-____", "__-____") | (
        named & (year_first | text.like("%-__", "%'__"))
    )
    day_first = named | text.like("_.%", "__.%") | (first > 12.0)
    if notation.date_order != "mdy":
        day_first |= second < 13.0
    month = (year_first | day_first).choose(second, first)
    day = year_first.choose(third, day_first.choose(first, second))
    if not notation.date_order:  # nothing has shown which of two small numbers is the day
        either = (first < 13.0) & (second < 13.0) & ((first < second) | (first > second))
        day = (named | text.like("_.%", "__.%")).choose(day, either.choose(0.0, day))
    year_last = dayless & (second > 12.0)
    year, month, day = text.keep(
        year_last.choose(second + 1e4, (year_first | dayless).choose(first_marked, third_marked)),
        year_last.choose(first, month),
        dayless.choose(is_month.choose(1.0, 0.0), day),
    )
    century = float(notation.century)
    short = (year > 99.0) & (year < 200.0)
    year = short.choose((year - century) % 100.0 + century, (year < 2e4).choose(year - 1e4, 0.0))
    return *text.keep(year), month, day


def _clock(text: DateText[V], field: Callable[[int, str], V]) -> V:
    """The seconds since midnight, given the fields from the hour on."""
    hour = field(0, "0")
    morning, afternoon = (text.like(*(f"%:%{h}{m}%" for m in ("m", ".m", "._m"))) for h in "ap")
    hour = afternoon.choose(hour % 12.0 + 12.0, morning.choose(hour % 12.0, hour))
    second = _has_seconds(text).choose(field(2, "0"), 0.0)
    fraction = _has_fraction(text).choose(field(3, "0."), 0.0)
    return (hour * 60.0 + field(1, "0")) * 60.0 + second + fraction


def _offset(text: DateText[V], field: Callable[[int], V]) -> V:
    """The seconds by which `+05:30`, `-0300` or `gmt-3` is ahead of UTC."""
    fraction, seconds = _has_fraction(text), _has_seconds(text)
    hours, minutes = text.keep(
        *(fraction.choose(field(n + 2), seconds.choose(field(n + 1), field(n))) for n in (5, 6))
    )
    minutes += (hours > 24.0).choose(hours // 100.0 * 60.0 + hours % 100.0, hours * 60.0)
    return minutes * text.like("%:%-%").choose(-60.0, 60.0)


def _has_seconds(text: DateText[V]) -> V:
    return text.like("%:__:__%")


def _has_fraction(text: DateText[V]) -> V:
    return text.like("%:__:__.%", "%:__:__,%")


def _first_day(year: V, month: V) -> V:
    """The first of a month, in days since 1970."""
    year = year + (month - 3.0) // 12.0  # a year that starts in March ends with any leap day
    days = year * 365.0 + year // 4.0 - year // 100.0 + year // 400.0 - 719_468.0
    return days + ((month + 9.0) % 12.0 * 153.0 + 2.0) // 5.0  # five months always have 153 days
