"""Working out, from a table's first lines, its delimiter, its header and where its rows start."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from support.errors import InputError

DELIMITERS = "\t;, "  # in order of preference, where two split a file equally well
COMMENT_MARKS = ("#", "%")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
NUMBER = r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?"
THOUSANDS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 and 1.234 can be read in two ways
_SAMPLE_LINES = 300

_is_unit = re.compile(
    r"[\[(].*[\])]|[-%]?|°.?|([nuµmckM]?([smgNVAWK]|Hz|Pa)|sec|rad|deg|rpm|dB|Nm)([/·*^²³].*)?"
).fullmatch
_is_number = re.compile(NUMBER).fullmatch
_holds_number = re.compile(rf"\W*{NUMBER}\W*").fullmatch  # (1.5) is to be refused, and is no name
_may_be_thousands = re.compile(THOUSANDS).fullmatch


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    headers: list[list[str]]  # the last gives the names; one above it may be a title
    first_row: int  # counted in lines, from 0
    decimal_marks: str  # those that the file shows to be decimal, and not for thousands


def find_layout(lines: list[str], source: str) -> Layout:
    sample = {k: line for k, line in enumerate(lines) if line.strip(DELIMITERS + '"')}
    sample = dict(list(sample.items())[:_SAMPLE_LINES])
    comments = {k for k, line in sample.items() if _is_comment(line)}
    if len(comments) == len(sample):
        raise InputError(f"{source}: the file is empty; give a table with a row for each sample")
    try:
        splits = {d: {k: _cells(line, d) for k, line in sample.items()} for d in DELIMITERS}
    except csv.Error as error:
        raise InputError(f"{source}: not a table ({error}); save it as CSV") from None
    bodies = {d: [row for k, row in splits[d].items() if k not in comments] for d in DELIMITERS}
    delimiter = max(DELIMITERS, key=lambda d: _fit(bodies[d], d, splits[d]))
    rows, body = splits[delimiter], bodies[delimiter]

    width = _usual_width(body)
    headers, first_row = _find_headers(rows, comments, width)
    above = [k for k in rows if k < first_row and k not in comments]
    if not headers and above and (count := sum(map(bool, rows[above[-1]]))) > 1:
        problem = f"the header has {count} names, but the rows have {width} cells"
        raise InputError(f"{source}, row {above[-1] + 1}: {problem}; give each column one name")
    plain = "".join(c for row in body for c in row if _is_number(c) and not _may_be_thousands(c))
    marks = "".join(mark for mark in ".," if mark in plain)
    return Layout(delimiter, width, headers, first_row, marks or ("," if delimiter == ";" else "."))


def _is_comment(line: str) -> bool:
    first = re.split(r"[\s,;]", line.lstrip(), maxsplit=1)[0]
    return first.startswith(COMMENT_MARKS) and not (first[0] == "#" and first.isupper())  # #DIV/0!


def _cells(line: str, delimiter: str) -> list[str]:
    line = re.sub(r"^\s*[#%]+ +", "", line)  # NumPy writes its header as a comment
    line = line.replace("−", "-")
    line = " ".join(line.split()) if delimiter == " " else line
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _usual_width(rows: list[list[str]]) -> int:
    with_numbers = [row for row in rows if any(map(_is_number, row))] or rows
    widths = Counter(map(len, with_numbers[len(with_numbers) // 2 :]))  # past any title
    return max(widths, key=lambda width: (widths[width], any(len(r) == width for r in rows[:1])))


def _fit(body: list[list[str]], delimiter: str, rows: dict[int, list[str]]) -> tuple[float, ...]:
    """How well a delimiter splits the file: it finds numbers, then a header, then clean cells."""
    width = _usual_width(body)
    cells = [cell for row in body[len(body) // 2 :] for cell in row if cell.lower() not in MISSING]
    numbers = sum(1 for cell in cells if _is_number(cell))
    headers = _find_headers(rows, set(), width)[0]
    has_header = bool(headers) and (width > 1 or "," not in headers[-1][0])
    is_certain = delimiter in "\t;" and width > 1 and numbers > 0  # these are never in a number
    share = numbers / max(len(cells), 1)
    return is_certain, numbers > 0, has_header, share, width if delimiter != " " else 1


def _find_headers(
    rows: dict[int, list[str]], comments: set[int], width: int
) -> tuple[list[list[str]], int]:
    """The rows of names above the first row of numbers, and the line on which data starts."""
    full = [row for k, row in rows.items() if len(row) == width and k not in comments]
    later = list(zip(*full[len(full) // 2 :], strict=True))
    used = max((k + 1 for k, column in enumerate(later) if any(column)), default=width)
    numeric = {k for k, column in enumerate(later) if any(map(_is_number, column))}
    headers: list[list[str]] = []
    start = None
    for line, row in rows.items():
        cells = [cell for k, cell in enumerate(row) if k in numeric or not numeric]
        numbers = sum(1 for cell in cells if (_holds_number if headers else _is_number)(cell))
        words = sum(1 for cell in cells if cell.lower() not in MISSING) - numbers
        spans = len(row) >= used and not any(row[width:]) and (used == 1 or any(row[1:]))
        if headers and line == start and all(map(_is_unit, row)) and (words or not numbers):
            start = line + 1
        elif spans and words > numbers and (numeric or not headers):
            headers.append([*row, *[""] * width][:width])
            start = line + 1
        elif line not in comments:
            if start is None and ((numbers and spans) or not words):
                start = line
            if numbers and not words:
                break
    return headers, min(rows) if start is None else start
