"""CSV as programs write it and as spreadsheets save it again."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vidlab.arrays import Floats
from vidlab.errors import BadValueError, brief

_LINES_TO_HEADER, _CHARACTERS_TO_HEADER = 50, 200_000
_BLANK = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
# A spreadsheet would run a cell that starts like this, unless an apostrophe stands before it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guarded(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name


def unguarded(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


class Sheet:
    """A CSV file from its header on, which is the first row that holds certain words."""

    def __init__(self, text: str, delimiter: str, line: int) -> None:
        # Not a StringIO, which takes four bytes a character.
        self._stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
        self._delimiter = delimiter
        for _ in range(line):
            self._stream.readline()
        self._line = line

    @classmethod
    def find(cls, text: str, words: set[str]) -> Sheet | None:
        head = io.StringIO(text[:_CHARACTERS_TO_HEADER], newline="")
        for number, line in enumerate(itertools.islice(head, _LINES_TO_HEADER)):
            for delimiter in ",;\t|" if all(word in line.casefold() for word in words) else ():
                cells = [
                    cell.strip().strip('"').strip().casefold() for cell in line.split(delimiter)
                ]
                if len(cells) > 2 and words <= set(cells):
                    return cls(text, delimiter, number)
        return None

    def header(self) -> list[str]:
        """The next row that is not blank."""
        reader = csv.reader(
            iter(self._stream.readline, ""), delimiter=self._delimiter, skipinitialspace=True
        )
        row = next((row for row in reader if any(cell.strip() for cell in row)), [])
        self._line += reader.line_num
        return [unguarded(cell) for cell in row]

    def body(self, width: int, text_columns: list[int]) -> Body:
        numeric = [column for column in range(width) if column not in text_columns]
        start = self._stream.tell()
        rows = csv.reader(self._stream, delimiter=self._delimiter, skipinitialspace=True)
        first = next((row for row in rows if any(cell.strip() for cell in row)), [])
        self._stream.seek(start)
        if not first:
            raise BadValueError("it has a header but no rows")
        # One column more than the header has, to catch rows that spill over it.
        read = functools.partial(
            pd.read_csv,
            self._stream,
            sep=self._delimiter,
            header=None,
            names=range(max(width, len(first)) + 1),
            dtype=dict.fromkeys(text_columns, "category"),
            keep_default_na=False,
            na_values={
                column: _BLANK if column in numeric else [""]
                for column in range(len(first) + width + 1)
            },
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        try:
            table = read()
        except pd.errors.ParserError as error:
            cause = re.sub(
                r"(?<=line )\d+", lambda line: str(int(line[0]) + self._line), str(error)
            )
            raise BadValueError(f"its rows do not parse: {cause.strip()}") from None
        table.index += self._line + 1
        table = table if table[0].notna().all() else table.dropna(how="all")
        if (spilled := table.iloc[:, width:].notna().any(axis=1)).any():
            raise BadValueError(f"line {spilled.idxmax()} has more cells than the header")
        return Body(table)


@dataclass
class Body:
    table: Any  # indexed by line number

    @functools.cached_property
    def _has_decimal_point(self) -> bool:
        return bool((self.table.select_dtypes("float") % 1 > 0).any(axis=None))

    def texts(self, column: int) -> Any:
        """A Categorical, in the order in which the texts first come."""
        codes, cells = pd.factorize(self.table[column], use_na_sentinel=False)
        cleaned = ["" if pd.isna(cell) else unguarded(str(cell)) for cell in cells]
        merged, texts = pd.factorize(np.array(cleaned, object))
        return pd.Categorical.from_codes(merged[codes], texts)

    def is_numeric(self, column: int) -> bool:
        return self.table[column].dtype.kind in "fiu"

    def numbers(self, column: int, required: bool = False) -> Floats:
        cells = values = self.table[column]
        if not self.is_numeric(column):
            text = cells.astype("string").str.strip().replace(_BLANK, pd.NA)
            commas, points = (text.str.contains(mark, regex=False, na=False) for mark in ",.")
            if commas.any() and (points.any() or self._has_decimal_point):
                line = commas.idxmax()
                raise BadValueError(
                    f"line {line}: {brief(cells[line])} has a comma, and other numbers have a "
                    "point; save the file with one decimal mark and no thousands separator"
                )
            values, cells = pd.to_numeric(text.str.replace(",", "."), errors="coerce"), text
        numbers = values.to_numpy(float, na_value=np.nan)
        wrong = ~np.isfinite(numbers)
        if wrong.any() and (wrong := wrong & (cells.notna().to_numpy() | required)).any():
            line = cells.index[wrong.argmax()]
            found = "" if pd.isna(cells[line]) else str(cells[line])
            raise BadValueError(f"line {line}: {brief(found)} is not a number")
        return numbers
