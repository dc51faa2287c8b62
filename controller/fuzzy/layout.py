"""A packed model: one flat float64 array that holds no address, so it may be copied anywhere.

It starts with a `Header` that says where each section lies. `strengths(packed)` and the like
are writable views of the sections, in Python and in kernels alike. A longer array that starts
with a packed model serves as well as an exact slice.
"""

# mypy: allow-untyped-decorators

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from support.records import Matrix, Record, Records, Vector, column

GRID_POINTS = 101  # MATLAB's default
GRID_ROOM = 104  # padded with zeros to whole SIMD vectors

OPERATORS = ("min", "prod", "max", "probor", "sum")
MIN, PROD, MAX, PROBOR, SUM = range(len(OPERATORS))
DEFUZZIFIERS = ("wtaver", "wtsum", "width-weighted", "centroid", "bisector", "mom", "som", "lom")
WTAVER, WTSUM, WIDTH_WEIGHTED, CENTROID, BISECTOR, MOM, SOM, LOM = range(len(DEFUZZIFIERS))

Index: Any = np.uint32  # unsigned, so that Numba does not test each use for a negative index


class Span(Record):
    start: int
    rows: int
    columns: int


class Header(Record):
    size: int  # of the whole packed model, in float64 cells
    input_set_count: int
    implication: int
    aggregation: int
    defuzzifier: int
    inputs: Span
    outputs: Span
    sets: Span
    set_parameters: Span
    passes: Span
    joins: Span
    premises: Span
    conclusions: Span
    coefficients: Span
    curve_sources: Span
    curves: Span
    grids: Span
    transformed: Span
    memberships: Span
    truths: Span
    strengths: Span
    levels: Span
    aggregate: Span
    unfired: Span


class Input(Record):
    is_log: int


class Output(Record):
    middle: float
    first_conclusion: int = column(Index)
    stop_conclusion: int = column(Index)
    first_curve: int = column(Index)
    stop_curve: int = column(Index)


class Set(Record):
    shape: int = column(Index)
    variable: int = column(Index)


class Join(Record):
    """truths[result] = truths[left] ∘ truths[right]. Rules that start alike share their joins."""

    left: int = column(Index)
    right: int = column(Index)


class Pass(Record):
    """A run of joins with one operator."""

    operator: int
    first: int = column(Index)
    stop: int = column(Index)


class Premise(Record):
    weight: float
    truth: int = column(Index)


class Conclusion(Record):
    rule: int = column(Index)
    row: int = column(Index)  # of `coefficients` (Sugeno) or of `curves` (Mamdani)


class CurveSource(Record):
    set: int = column(Index)
    negated: int = column(Index)


def header(packed: Vector) -> Header:
    record: Header = packed[: Header.dtype.itemsize // 8].view(Header.dtype)[0]
    return record


def _lower_as(function: Callable[..., Any], result: Any, build: Callable[..., Any]) -> None:
    """In kernels, make `function(packed)` a few instructions, with nothing to compile or call."""

    @type_callable(function)
    def _type(context: Any) -> Any:
        flat = types.float64[::1]
        return lambda packed: result if packed == flat else None

    @lower_builtin(function, types.Array)
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        packed = context.make_array(signature.args[0])(context, builder, arguments[0])
        return build(context, builder, packed)


def _section(name: str, kind: Any, dimensions: int = 1) -> Callable[[Vector], Any]:
    dtype = np.dtype(getattr(kind, "dtype", kind))
    array_type = types.Array(from_dtype(dtype), dimensions, "C")
    first_field = Header.dtype.fields[name][1] // 8  # type: ignore[index]

    def view(packed: Vector) -> Any:
        start, rows, columns = getattr(header(packed), name).item()
        items = np.frombuffer(packed[start:].data, dtype, rows * columns)
        return items.reshape((rows, columns)[:dimensions])

    def build(context: Any, builder: Any, packed: Any) -> Any:
        def whole(number: int) -> Any:
            return context.get_constant(types.intp, number)

        fields = builder.bitcast(packed.data, whole(0).type.as_pointer())
        start, *shape = (
            builder.load(builder.gep(fields, [whole(first_field + k)])) for k in range(3)
        )
        item = whole(dtype.itemsize)
        result = context.make_array(array_type)(context, builder)
        data = builder.bitcast(builder.gep(packed.data, [start]), result.data.type)
        strides = [builder.mul(shape[1], item), item][-dimensions:]
        populate_array(result, data, shape[:dimensions], strides, item, meminfo=None)
        return result._getvalue()

    view.__name__ = view.__qualname__ = name
    _lower_as(view, array_type, build)
    return view


_HEADER = from_dtype(Header.dtype)
_lower_as(
    header,
    _HEADER,
    lambda context, builder, packed: builder.bitcast(packed.data, context.get_value_type(_HEADER)),
)

View = Callable[[Vector], Vector]
inputs: Callable[[Vector], Records[Input]] = _section("inputs", Input)
outputs: Callable[[Vector], Records[Output]] = _section("outputs", Output)
sets: Callable[[Vector], Records[Set]] = _section("sets", Set)
passes: Callable[[Vector], Records[Pass]] = _section("passes", Pass)
joins: Callable[[Vector], Records[Join]] = _section("joins", Join)
premises: Callable[[Vector], Records[Premise]] = _section("premises", Premise)
conclusions: Callable[[Vector], Records[Conclusion]] = _section("conclusions", Conclusion)
curve_sources: Callable[[Vector], Records[CurveSource]] = _section("curve_sources", CurveSource)

# Four numbers a set, in MATLAB's order: each input's sets, then each Mamdani output's.
set_parameters: Callable[[Vector], Matrix] = _section("set_parameters", float, 2)
# A row for each Sugeno output set: slopes, then the offset. If none is linear, only the offset.
coefficients: Callable[[Vector], Matrix] = _section("coefficients", float, 2)
# Each Mamdani output's grid, and on it the output sets that rules use.
grids: Callable[[Vector], Matrix] = _section("grids", float, 2)
curves: Callable[[Vector], Matrix] = _section("curves", float, 2)

# What the last evaluation left behind.
transformed: View = _section("transformed", float)  # the inputs, as the sets see them
memberships: View = _section("memberships", float)  # of each input set
truths: View = _section("truths", float)  # memberships, their complements, 0, 1, then the joins
strengths: View = _section("strengths", float)  # of each rule, times its weight
levels: View = _section("levels", float)  # of each curve
aggregate: View = _section("aggregate", float)  # the last output's merged set, on its grid
unfired: Callable[[Vector], NDArray[np.bool_]] = _section("unfired", bool)  # for each output
