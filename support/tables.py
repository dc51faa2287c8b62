"""The one reader of users' tables, and a CSV writer. Rows are numbered as an editor shows them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from support.errors import InputError, suggest
from support.files import read_text, replacing
from support.records import Matrix, Vector
from support.table_layout import COMMENT_MARKS, MISSING, NUMBER, THOUSANDS, Layout, find_layout
from support.terminal_text import printable

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 5000
_HEAD_CHARACTERS = 500_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    """Cells are kept as text, so that a column nobody asks for may hold anything."""

    source: str
    names: tuple[str, ...]  # column1, column2, … where the file gives none
    rows: NDArray[np.int64]  # each row's number in the file, for messages
    _headers: list[list[str]]
    _cells: list[Any]
    _decimal_marks: str

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    @property
    def has_header(self) -> bool:
        return bool(self._headers)

    def index(self, name: str) -> int:
        """The position of the column with this name, in any case."""
        matches = self._matches(name)
        if not matches:
            raise InputError(f"{self.source}: no column '{name}'; {suggest(name, self.names)}")
        if len(matches) > 1:
            raise InputError(f"{self.source}: {len(matches)} columns are '{name}'; rename one")
        return matches[0]

    def column(self, which: str | int, allow_missing: bool = False) -> Vector:
        """Finite numbers, by name or position. `allow_missing` gives NaN for empty cells."""
        index = self.index(which) if isinstance(which, str) else which
        cells = self._cells[index]
        if "," not in self._decimal_marks:
            try:  # a clean column, as most are
                values: Vector = np.array(pc.cast(cells, pa.float64()))
                if np.isfinite(values).all():
                    return values
            except pa.ArrowInvalid:
                pass
        return self._untidy_column(index, allow_missing)

    def columns(self, which: Iterable[str | int], allow_missing: bool = False) -> Matrix:
        return np.column_stack([self.column(each, allow_missing) for each in which])

    def has_numbers(self, index: int) -> bool:
        """Whether any cell starts with one, as a mistyped number or one with a unit would."""
        return bool(_matching(self._trimmed(index), f"{NUMBER}.*").any())

    def place(self, row: int, column: int) -> str:
        """The file, row and column of a cell, to start a message with."""
        return f"{self.source}, row {self.rows[row]}, column '{self.names[column]}'"

    def _matches(self, name: str) -> list[int]:
        for spelling in str, _folded:
            for names in self.names, *self._headers:
                if found := [k for k, each in enumerate(names) if spelling(each) == spelling(name)]:
                    return found
        return []

    def _trimmed(self, index: int) -> Any:
        return pc.replace_substring(pc.utf8_trim_whitespace(self._cells[index]), "−", "-")

    def _untidy_column(self, index: int, allow_missing: bool) -> Vector:
        cells = self._trimmed(index)
        for mark in set(".,") - set(self._decimal_marks):
            marked = np.asarray(pc.match_substring(cells, mark))
            if marked.any() and _matching(cells.filter(marked), THOUSANDS).all():
                problem = f"may have '{mark}' for thousands or for decimals"
                self._refuse(marked, index, f"{problem}; save it with no thousands separator")
        numbers = pc.if_else(_matching(cells, NUMBER), pc.replace_substring(cells, ",", "."), "nan")
        values: Vector = np.array(pc.cast(numbers, pa.float64()))
        wrong = ~np.isfinite(values)
        if allow_missing:
            wrong &= ~np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)))
        if wrong.any():
            self._refuse(wrong, index, "is not a number; write a plain one, or remove the row")
        return values

    def _refuse(self, wrong: NDArray[np.bool_], index: int, problem: str) -> NoReturn:
        row = int(wrong.argmax())
        cell = self._cells[index][row].as_py().strip()
        found = f"{cell!r:.40} {problem}" if cell else "empty; fill it in, or remove the row"
        raise InputError(f"{self.place(row, index)}: {found}")


def read_table(path: str | PathLike[str]) -> Table:
    """Read numbers split by commas, semicolons, tabs or spaces, with or without a header."""
    path = Path(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".mat", ".parquet"):
        raise InputError(f"{path}: not a text table; save it as CSV")
    text = read_text(path, MAX_BYTES)
    head = re.split(r"\r\n?|\n", text[:_HEAD_CHARACTERS])
    if len(text) > _HEAD_CHARACTERS and len(head) > 1:
        head.pop()  # cut short
    layout = find_layout(head, str(path))
    if layout.width > MAX_COLUMNS:
        raise InputError(f"{path}: more than {MAX_COLUMNS:,} columns; put one sample in each row")
    cells, rows = _read_cells(text, layout, str(path))

    filled = np.array([pc.not_equal(pc.utf8_trim_whitespace(each), "") for each in cells], bool)
    in_use = filled.any(axis=0)
    if not in_use.any():
        raise InputError(f"{path}: no rows of data; add a row for each sample")
    if not in_use.all():
        cells, rows = [each.filter(in_use) for each in cells], rows[in_use]
    header = layout.headers[-1] if layout.headers else [""] * layout.width
    kept = [k for k, name in enumerate(header) if name or filled[k].any()]
    if not layout.headers:
        kept = list(range(kept[0], kept[-1] + 1))  # positions are all there is to go by
    elif not header[0] and 0 in kept:
        kept.remove(0)  # row labels, as pandas and R write them
    headers = [[_name(each[k]) for k in kept] for each in layout.headers]
    names = tuple(_name(header[k]) or f"column{n}" for n, k in enumerate(kept, start=1))
    return Table(str(path), names, rows, headers, [cells[k] for k in kept], layout.decimal_marks)


def write_table(path: str | PathLike[str], names: Sequence[str], columns: Iterable[Any]) -> None:
    """Write columns of numbers as CSV, in full precision. For a matrix, pass its transpose."""
    header = io.StringIO()
    guarded = ("'" + name if name.startswith(_FORMULA_STARTS) else name for name in names)
    csv.writer(header).writerow(guarded)
    table = pa.table([pa.array(column) for column in columns], names=list(names))
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def _read_cells(text: str, layout: Layout, source: str) -> tuple[list[Any], NDArray[np.int64]]:
    data = text.encode() + b"\n\n"  # Arrow wants a line after those that it skips
    if layout.delimiter == " ":
        data = b"\n".join(b" ".join(line.split()) for line in data.splitlines()) + b"\n"
    skipped: list[int] = []
    problems: list[str] = []

    def on_ragged_row(row: Any) -> str:
        content = row.text.strip(layout.delimiter + ' \t"\x1a')
        if not content or content.startswith(COMMENT_MARKS):
            skipped.append(row.number)
            return "skip"
        problem = f"other rows have {row.expected_columns} cells, but this has {row.actual_columns}"
        problems.append(f"{source}, row {row.number}: {problem}; complete or remove the row")
        return "error"

    names = list(map(str, range(layout.width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False,  # or ragged rows come with no number
                skip_rows=layout.first_row,
                column_names=names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        unreadable = f"{source}: not a table; check for a quote that is never closed"
        raise InputError(problems[0] if problems else unreadable) from None
    rows = np.arange(len(table) + len(skipped)) + layout.first_row + 1
    return table.columns, rows[~np.isin(rows, skipped)]


def _matching(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, f"^{pattern}$"))


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _name(cell: str) -> str:
    is_guarded = cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS)  # by write_table
    return printable(" ".join(cell[is_guarded:].split()))
