"""Weka's ARFF, dense or sparse, read by liac-arff."""

import re
from collections.abc import Iterator
from itertools import islice

import arff
import polars as pl

from minrisk.errors import MinriskError, printable
from minrisk.files.formats.text import Text
from minrisk.files.formats.whole import WholeFile, whole_if_possible
from minrisk.files.options import Options

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(.*)""")
_CELLS_AT_ONCE = 1 << 20  # as Python's objects, which take ten times the room of a frame


class Arff(WholeFile):
    """A nominal attribute is a category, even if its values are figures."""

    def __init__(self, text: Text, options: Options) -> None:
        self._text = text
        super().__init__(text.file, options)

    def _load(self) -> pl.DataFrame:
        decoder = arff.ArffDecoder()
        try:
            found = decoder.decode(self._lines(), return_type=arff.DENSE_GEN)
            kinds = dict(found["attributes"])
            schema = {name: pl.Float64 if kinds[name] == "REAL" else pl.String for name in kinds}
            frames, rows = [pl.DataFrame(schema=schema)], 0
            while some := list(islice(found["data"], _CELLS_AT_ONCE // len(kinds) + 1)):
                self._check_size(rows := rows + len(some), len(kinds))
                frames.append(pl.DataFrame(some, schema, orient="row"))
        except MinriskError:
            raise
        except (arff.ArffException, ValueError, LookupError) as error:
            cause = re.sub(r",? (?:at|in) line %d", "", getattr(error, "message", "") or str(error))
            raise MinriskError(
                f"Cannot read {self.file.name} as ARFF, at line {self._line:,}: "
                f"{printable(cause.rstrip('.')[:200])}."
            ) from None
        return pl.DataFrame(
            cells.cast(pl.Categorical)
            if isinstance(kinds[cells.name], list)
            else whole_if_possible(cells)
            for cells in pl.concat(frames)
        )

    def _lines(self) -> Iterator[str]:
        """The lines, with the declarations that Weka allows in the forms that the library does."""
        self._line = 0
        for block, _ in self._text.blocks(len(self._text.bom.encode())):
            try:
                lines = block.decode().split("\n")[:-1]
            except UnicodeDecodeError:
                raise self._text.undecodable(self.file.name) from None
            for line in map(str.strip, lines):
                self._line += 1
                if attribute := _ATTRIBUTE.fullmatch(line):
                    line = f"@attribute {attribute[1]} {_type(attribute[2])}"
                yield "@relation table" if line[:9].lower() == "@relation" else line


def _type(declared: str) -> str:
    if declared.startswith("{"):
        return declared[: declared.rfind("}") + 1]
    if re.match(r"(?i)numeric|real|integer", declared):  # a range or a comment may follow
        return "real"
    return "string" if re.match(r"(?i)date|string", declared) else declared
