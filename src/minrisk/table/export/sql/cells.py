"""Reading a table's cells in SQL, whatever their type. Each is first made text."""

import string
from collections.abc import Mapping, Sequence

from minrisk.columns.cells import TRUTHS, marked_numbers
from minrisk.columns.notation import Notation
from minrisk.columns.units import unit_spellings
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.export.dates import LONGEST_DATE, RUNS, DateText
from minrisk.table.export.levels import SHORT_CODE
from minrisk.table.export.sql.text import Sql, Steps, double, literal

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
    """A step with `id` and these columns of text as numbers, NULL where they are none."""
    stages = [_stages(name, notation) for name, notation in notations.items()]
    for stage in zip(*stages, strict=True):
        columns = dict(zip(notations, stage, strict=True))
        source = steps.select("numerals", {"id": "id", **columns}, steps.kept_long(source))
    return source


def _stages(name: str, notation: Notation) -> tuple[str, str, str, str]:
    """A column in each of four steps. A cell that needs work has `?` before it; others pass."""
    mark, odd, rest = notation.decimal or ".", f"{name} LIKE '?%'", f"substr({name}, 2)"
    plain = (
        f"ltrim(rtrim({name}, {DIGITS}), '-0123456789') IN ('', '{mark}') "
        f"AND {name} NOT LIKE '_%-%' AND {name} NOT IN ('', '-', '{mark}', '-{mark}')"
    )
    bare = name if mark == "." else f"replace({name}, ',', '.')"
    usable = [f"abs({name}) <= {literal(LARGEST_NUMBER)}"]
    usable += [f"{name} <> {literal(each)}" for each in marked_numbers(notation.missing)]
    return (
        f"CASE WHEN {plain} THEN {bare} ELSE '?' || {_without_words(name, notation)} END",
        f"CASE WHEN {odd} THEN '?' || {_numeral(rest, mark)} ELSE {name} END",
        f"CASE WHEN {odd} THEN {_number(rest)} ELSE {double(name)} END",
        f"CASE WHEN {' AND '.join(usable)} THEN {name} END",
    )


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


class SqlDateText(DateText[Sql]):
    """A column's distinct cells `v`, in a `step` that gains a column for each value kept."""

    def __init__(self, steps: Steps, source: str, column: str) -> None:
        self._steps, self._kept = steps, 0
        self.step = steps.add("texts", f"SELECT DISTINCT {column} AS v FROM {source}")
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
