import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import tables
from support.errors import InputError
from support.tables import read_table, write_table

VALUES = [[1.5, -2.0], [0.25, 1000.0]]


def read(content):
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table("t.csv")


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,-2\n0.25,1e3\n",
        "x,y\n1.5,-2\n0.25,1e3",
        "\ufeffX,Y\r\n1.5,-2\r\n0.25,1000\r\n",
        "x,y\r1.5,-2\r0.25,1000\r",
        "x;y\n1,5;-2\n0,25;1000\n",
        "sep=;\nx;y\n1,5;-2,000\n0,25;1,0E+03\n",
        "x;y\n1.5;-2\n0.25;1000\n",
        "x\ty\n1,5\t-2\n0,25\t1000\n",
        "   x      y\n  1.5    -2  \n\n 0.25  1000\n",
        "x y\n1,5 -2,0\n0,25 1000,0\n",
        "x, y\n1.5, −2\n.25, +1000\n",
        "x,y,z\n1.5,−2,−3\n.25,1000,4\n",
        "Run 3,rig B\n2024-01-01,12:00\nx,y\n1.5,-2\n0.25,1000\n",
        '"x","y"\n"1,5","-2"\n"0,25","1000"\n',
        "\n\nx,y\n\n1.5,-2\n,\n  \n0.25,1000\n,\n\n",
        "Run 3 of the rig\n\nx,y\n1.5,-2\n0.25,1000\n",
        "Run 3,\nrate,100\n,\nx,y\n1.5,-2\n0.25,1000\n",
        "Pitch test, second try\nx,y\n1.5,-2\n0.25,1000\n",
        "x,y\nfurlongs,stones\n1.5,-2\n0.25,1000\n",
        "x,y\nrad,rad/s\n1.5,-2\n0.25,1000\n",
        "# x y\n1.5 -2\n# paused here a while\n0.25 1000\n",
        "x,y,\n1.5,-2,\n0.25,1000,\n",
        "x,y\n1.5,-2,\n0.25,1000,\n",
        ",x,y\n0,1.5,-2\n1,0.25,1000\n",
        'when,y,note,x\n2024-01-01 10:00,-2,"a, b",1.5\n2024-01-01 10:01,1000,,0.25\n',
    ],
)
def test_tables_as_people_save_them_read_alike(content):
    assert read(content).columns(["x", "y"]).tolist() == VALUES


@pytest.mark.parametrize(
    "content", ["1.5,-2\n0.25,1000\n", "1,5;-2\n0,25;1000", "Title\n1.5\t-2\n0.25\t1000\n"]
)
def test_columns_with_no_header_are_numbered(content):
    table = read(content)
    assert (table.has_header, table.names) == (False, ("column1", "column2"))
    assert table.columns([0, 1]).tolist() == VALUES


@pytest.mark.parametrize("content", ["x\n1.5\n2\n", "x\n1,5\n2,0\n", "flow rate\n1.5\n2", "1.5\n2"])
def test_a_single_column(content):
    table = read(content)
    assert len(table.names) == 1
    assert table.column(0).tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n\n3,\n", "row 4, column 'y': empty"),
        ("Title\nx,y\n1,2\n# note\n3,abc\n4,5\n", "row 5, column 'y': 'abc' is not a number"),
        ("x,y\n1,abc\n3,4\n", "row 2, column 'y': 'abc'"),
        ("x,y\n(1.5),(2)\n3,4\n", r"row 2, column 'y': '\(2\)' is not a number"),
        ("x,y\nNA,NA\n3,4\n", "row 2, column 'y': 'NA'"),
        ("x,y\n1,2\n3,inf\n", "row 3, column 'y': 'inf'"),
        ("x,y\n1,2\n3,1e999\n", "row 3, column 'y': '1e999'"),
        ("x,y\n1,2\n3\n4,5\n", "row 3: other rows have 2 cells, but this has 1"),
        ('x,y\n0.5,"1,234"\n', "row 2, column 'y': '1,234' may have ',' for thousands"),
        ("x;y\n0,5;1.234\n", "row 2, column 'y': '1.234' may have '.' for thousands"),
        ("x,y\n1,2,3\n4,5,6\n", "row 1: the header has 2 names, but the rows have 3"),
        ("x,yy\n1,2\n", "no column 'y'; did you mean 'yy'"),
        ("y,y\n1,2\n", "2 columns are 'y'"),
        ("x,y\n", "no rows of data"),
        ("\n", "the file is empty"),
        ("x,y\n1,2\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_problems_name_their_place(content, message):
    with pytest.raises(InputError, match=message):
        read(content).column("y")


def test_missing_cells_may_be_nan_but_text_may_not():
    table = read("x,y,z\n1,,a\n2,NaN,3\n3,4,5\n")
    np.testing.assert_array_equal(table.column("y", allow_missing=True), [np.nan, np.nan, 4])
    with pytest.raises(InputError, match="row 2, column 'z'"):
        table.column("z", allow_missing=True)


@pytest.mark.parametrize("units", ["s,rad/s", "[bar],(psi)", "-,-"])
def test_a_row_of_units_is_not_the_header(units):
    assert read(f"t,rate\n{units}\n1,2\n").names == ("t", "rate")


@pytest.mark.parametrize("content", ["1,#DIV/0!\n3,4\n", "#DIV/0!,2\n3,4\n", "1,,2\n3,,4\n"])
def test_with_no_header_a_bad_first_row_is_not_skipped(content):
    with pytest.raises(InputError, match="row 1, column"):
        read(content).columns([0, 1])


def test_an_exact_name_wins_over_another_case():
    assert read("t,T\n1,2\n").columns(["T", "t"]).tolist() == [[2, 1]]


def test_oversized_tables_are_refused(monkeypatch):
    with pytest.raises(InputError, match="columns; put one sample in each row"):
        read(",".join("1" * (tables.MAX_COLUMNS + 1)))
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read("x\n" + "1\n" * 10)


def test_written_numbers_are_exact_and_names_stay_text():
    values = np.random.default_rng(0).normal(size=(3, 50)) * [[1e-200], [1], [1e200]]
    names = ("=1+1", 'a, "b"', "ошибка")
    write_table("out.csv", names, values)
    assert Path("out.csv").read_text().startswith("'=1+1,")
    table = read_table("out.csv")
    assert table.names == names
    assert np.array_equal(table.columns(names), values.T)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('01.,;\t \n\r"x#-e\0', max_size=30))
def test_any_text_is_read_or_refused(content):
    with suppress(InputError):
        table = read(content)
        assert np.isfinite(table.columns(range(len(table.names)))).all()


def test_reading_tables_does_not_load_the_compiler():
    script = "import sys, support.tables; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
