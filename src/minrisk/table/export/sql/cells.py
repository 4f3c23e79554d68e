"""Reading a table's cells in SQL, whatever their type. Each is first made text."""

import string
from collections import defaultdict
from collections.abc import Mapping, Sequence

from minrisk.columns.cells import TRUTHS, marked_numbers
from minrisk.columns.notation import Notation
from minrisk.columns.units import unit_spellings
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.export.dates import (
    LONGEST_DATE,
    RUNS,
    DateText,
    date_aspects,
    read_clock,
    read_date,
    trusts_iso,
)
from minrisk.table.export.levels import SHORT_CODE
from minrisk.table.export.sql.text import Sql, Steps, double, literal, total

DIGITS = "'0123456789'"
_BETWEEN_DIGITS = literal(string.ascii_lowercase + " -/.:,+'’年月日\xa0\u202f")
_CURRENCIES = "$£¥€₹₩₽₺₪₫₴₦₱฿"
_AROUND_DIGITS = literal(f"{_CURRENCIES}+-−–()%")
_BETWEEN_THOUSANDS = " \xa0\u202f'’"


def as_text(cell: str, kind: str, notation: Notation) -> str:
    """A cell as trimmed text that is never NULL, and that no setting of the database changes."""
    text = f"COALESCE(trim(CAST({cell} AS TEXT)), '')"

    def written(value: str) -> str:
        """How the column's type writes a value. SQLite has no such type, and leaves it."""
        return f"CAST(COALESCE(NULLIF({cell}, {cell}), '{value}') AS TEXT)"

    def parts(*spans: tuple[int, int]) -> str:
        return " || '-' || ".join(f"substr({text}, {start}, {length})" for start, length in spans)

    if kind == "date":  # PostgreSQL writes its dates by the session's `datestyle`
        year = f"substr(ltrim(substr({text}, 20), '.0123456789'), 2, 5)"
        styles = {
            "31": f"{parts((7, 4), (4, 2), (1, 2))} || substr({text}, 11)",
            "12": f"{parts((7, 4), (1, 2), (4, 2))} || substr({text}, 11)",
            "Su": f"substr({text}, 5, 7) || {year} || ' ' || substr({text}, 12, 8)",
        }
        cases = "".join(f"WHEN '{start}' THEN {iso} " for start, iso in styles.items())
        return f"CASE substr({written('2000-12-31')}, 1, 2) {cases}ELSE {text} END"
    if kind == "number" and notation.decimal == "," and not notation.booleans:
        # The text `1.125` is then 1125, but not the number. In SQLite, numbers sort before text.
        below_text = f"COALESCE({cell}, {cell}) < '+0'"
        bare = f"ltrim(CAST({cell} AS TEXT), '-.0123456789') = ''"
        typed = f"{written('00')} <> '00' OR ({below_text} AND {bare})"
        return f"CASE WHEN {typed} THEN replace({text}, '.', ',') ELSE {text} END"
    return text


def folded(text: str) -> str:
    """A level in lower case, unless it is a short code, and `12.50` as `12.5`."""
    point = f"ltrim(rtrim({text}, {DIGITS}), '-0123456789') = '.'"
    is_decimal = f"{text} LIKE '%.%0' AND {text} NOT LIKE '0_%.%' AND {point}"
    return (
        f"CASE WHEN {is_decimal} THEN rtrim(rtrim({text}, '0'), '.') "
        f"WHEN length({text}) > {SHORT_CODE} THEN lower({text}) ELSE {text} END"
    )


def has_unit(text: str) -> str:
    """Whether text starts as a duration does, with a digit or ISO's `P`, and is no bare number."""
    first = f"substr(ltrim({text}, '-PT'), 1, 1)"
    return f"(ltrim({first}, {DIGITS}) <> {first} AND ltrim({text}, '-.,0123456789') <> '')"


def numbers(steps: Steps, source: str, notations: Mapping[str, Notation]) -> str:
    """A step with `id` and these columns of text as numbers, NULL where they are none.

    Plain numerals are cast where they stand. The long expressions for all other cells are written
    once and not for each column, since a database takes longer to plan them than to run them.
    """
    if not notations:
        return source
    cast = {f"{name}_plain": _plain(name, notation) for name, notation in notations.items()}
    texts = {name: name for name in notations}
    plain = steps.select("numerals", {"id": "id", **texts, **cast}, steps.kept_long(source))
    unread = [f"CASE WHEN {name}_plain IS NULL THEN {name} END" for name in notations]
    rows = f"(SELECT * FROM {plain} WHERE {total(cast)} IS NULL) AS incomplete"
    step = steps.unpivot("cells", rows, unread) + " WHERE v <> ''"
    for stage in (
        _by_position([_without_words("v", notation) for notation in notations.values()]),
        _by_position([_numeral("v", notation.decimal or ".") for notation in notations.values()]),
        _number("v"),
    ):
        step = steps.select("cells", {"id": "id", "k": "k", "v": stage}, step)
    by_column = {name: f"max(CASE WHEN k = {k} THEN v END)" for k, name in enumerate(notations)}
    usable = f"{step} WHERE abs(v) <= {literal(LARGEST_NUMBER)} GROUP BY id"
    others = steps.select("numerals", {"id": "id", **by_column}, usable)
    values = {name: f"COALESCE({name}_plain, others.{name})" for name in notations}
    for name, notation in notations.items():
        for marker in marked_numbers(notation.missing):
            values[name] = f"NULLIF({values[name]}, {literal(marker)})"
    joined = f"{plain} LEFT JOIN {others} AS others USING (id)"
    return steps.select("numerals", {"id": "id", **values}, joined)


def _plain(text: str, notation: Notation) -> str:
    """The number of text such as `-12.5`, and else NULL. So short a one is never too large."""
    mark = notation.decimal or "."
    is_plain = (
        f"ltrim({text}, '-{mark}0123456789') = '' AND {text} NOT IN ('', '-', '{mark}', '-{mark}') "
        f"AND {text} NOT LIKE '_%-%' AND {text} NOT LIKE '%{mark}%{mark}%' AND length({text}) < 99"
    )
    bare = text if mark == "." else f"replace({text}, ',', '.')"
    return f"CASE WHEN {is_plain} THEN {double(bare)} END"


def _by_position(outcomes: Sequence[str]) -> str:
    """The outcome at the position `k`, with those that are alike written once."""
    positions = defaultdict(list)
    for k, outcome in enumerate(outcomes):
        positions[outcome].append(str(k))
    cases = (f"WHEN k IN ({', '.join(own)}) THEN {outcome} " for outcome, own in positions.items())
    return f"CASE {''.join(cases)}END" if len(positions) > 1 else outcomes[0]


def _without_words(text: str, notation: Notation) -> str:
    if notation.unit:
        text = f"replace({text}, {literal(notation.unit)}, lower({literal(notation.unit)}))"
    text = bare = f"lower({text})"
    for word in unit_spellings(notation.unit) if notation.unit else ():
        bare = f"replace({bare}, lower({literal(word)}), '')"
    for space in _BETWEEN_THOUSANDS:
        bare = f"replace({bare}, {literal(space)}, '')"
    truths = TRUTHS if notation.booleans else {"false": 0, "true": 1}
    cases = "".join(f"WHEN '{word}' THEN '{value}' " for word, value in truths.items())
    return f"CASE {text} {cases}ELSE {bare} END"


def _numeral(text: str, mark: str) -> str:
    """Text such as `($1,200)` or `7%`, as `-1200` or `7e-2`."""
    group = "," if mark == "." else "."
    core = f"ltrim(rtrim({text}, {_AROUND_DIGITS}), {_AROUND_DIGITS})"
    grouped = (
        f"{core} NOT LIKE '%{group}%' OR ({core} || '{mark}' LIKE '%{group}___{mark}%' "
        f"AND {core} NOT LIKE '%{group}_{group}%' "
        f"AND {core} NOT LIKE '0%' AND substr({core}, 2, 3) LIKE '%{group}%')"
    )
    digits = (
        f"CASE WHEN {grouped} THEN replace(replace({core}, '{group}', ''), '{mark}', '.') "
        f"ELSE replace(replace({core}, '{mark}', ''), '{group}', '.') END"
    )
    first = f"substr(ltrim({text}, {literal(_CURRENCIES)}), 1, 1)"
    sign = f"CASE WHEN {first} IN ('-', '−', '–', '(') OR {text} LIKE '%-' THEN '-' ELSE '' END"
    percent = f"CASE WHEN {text} <> replace({text}, '%', '') THEN 'e-2' ELSE '' END"
    return f"{sign} || {digits} || {percent}"


def _number(text: str) -> str:
    """A cast alone would stop PostgreSQL at other text, and SQLite would take its first digits."""
    whole = f"ltrim(ltrim({text}, '-'), {DIGITS})"
    fraction = f"CASE WHEN {whole} LIKE '.%' THEN substr({whole}, 2) ELSE {whole} END"
    exponent = f"rtrim(ltrim({fraction}, {DIGITS}), {DIGITS})"
    invalid = (
        f"{exponent} NOT IN ('', 'e', 'e-', 'e+') OR substr(ltrim({text}, '-.'), 1, 1) IN ('', 'e')"
        f" OR rtrim({text}, 'e+-') <> {text}"
    )
    return f"CASE WHEN {invalid} THEN NULL ELSE {double(text)} END"


def clocks(steps: Steps, source: str, column: str) -> tuple[str, dict[str, Sql]]:
    """A step with a column's distinct cells `v`, and how to read the seconds of each from it."""
    text = _DateText(steps, steps.add("texts", f"SELECT DISTINCT {column} AS v FROM {source}"))
    seconds = read_clock(text)
    return text.step, {"clock": seconds}


def dates(steps: Steps, source: str, column: str, notation: Notation) -> tuple[str, dict[str, Sql]]:
    """A step with a column's distinct cells `v`, and how to read each aspect of a date from it."""
    spans = "1, 4", "6, 2", "9, 2", "12, 2", "15, 2", "18, 2", "21"
    fields = [f"substr(v, {span})" for span in spans]
    is_iso = (
        "(v LIKE '____-__-__' OR v LIKE '____-__-_____:__:__' OR v LIKE '____-__-_____:__:__.%') "
        f"AND substr(v, 11, 1) IN ('', ' ', 'T') AND ltrim({' || '.join(fields)}, {DIGITS}) = ''"
    )
    tested = {"v": "v", "is_iso": is_iso if trusts_iso(notation) else "FALSE"}
    cells = steps.select("texts", tested, f"(SELECT DISTINCT {column} AS v FROM {source}) AS cells")
    year, month, day, hour, minute = (double(f"'0' || {field}") for field in fields[:5])
    second = double("'0' || substr(v, 18)")
    text = _DateText(steps, f"(SELECT v FROM {cells} WHERE NOT is_iso)")
    others = ", ".join(map(str, read_date(text, notation)))
    names = "y", "m", "d", "seconds"
    text.step = steps.add(
        "dates",
        f"SELECT v, {year}, {month}, {day}, ({hour} * 60 + {minute}) * 60 + {second}\n"
        f"FROM {cells} WHERE is_iso\nUNION ALL SELECT v, {others} FROM {text.step}",
        ["v", *names],
    )
    aspects = date_aspects(list(map(Sql, names)), text.keep)
    return text.step, aspects


class _DateText(DateText[Sql]):
    """The cells `v` of a `step`, which gains a column for each value kept."""

    def __init__(self, steps: Steps, step: str) -> None:
        self._steps, self.step, self._kept = steps, step, 0
        [self._text] = self.keep(Sql(f"lower(substr(v, 1, {LONGEST_DATE}))"))
        self._runs, rest = [], self._text
        for _ in range(RUNS):
            start = f"ltrim({rest}, {_BETWEEN_DIGITS})"
            after = f"ltrim({start}, {DIGITS})"
            run = f"substr({start}, 1, length({start}) - length({after}))"
            kept, rest = self.keep(Sql(run), Sql(after))
            self._runs.append(kept)

    def like(self, *patterns: str) -> Sql:
        return Sql(f"({' OR '.join(f'{self._text} LIKE {literal(each)}' for each in patterns)})")

    def run(self, position: int, prefix: str = "0") -> Sql:
        return Sql(double(f"'{prefix}' || {self._runs[position]}"))

    def keep(self, *values: Sql) -> Sequence[Sql]:
        names = [f"t{self._kept + n}" for n in range(len(values))]
        self._kept += len(values)
        added = "".join(
            f",\n  {value} AS {name}" for name, value in zip(names, values, strict=True)
        )
        source = self._steps.kept_long(self.step)
        self.step = self._steps.add("texts", f"SELECT s.*{added}\nFROM {source}")
        return [*map(Sql, names)]
