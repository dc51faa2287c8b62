"""Fourth-order Runge-Kutta, compiled around each plant's equations and called by address.

The four stages become one function with its states in registers, which is four times as fast as
calling `rates` from a general loop. A new plant still recompiles nothing else.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import NumbaError
from numba.extending import intrinsic

from plants.base import Named, Plant
from support.errors import InputError, suggest
from support.jit import c_function, kernel
from support.records import Vector

# A division by a parameter may become a multiplication. NaN and infinity keep their meaning.
ALGEBRA = {"arcp", "contract", "reassoc"}


def step_address(plant: type[Plant]) -> int:
    """Where the plant's compiled step is in this process, for `integrate`."""
    return int(_compiled_step(plant).address)


@kernel
def integrate(step: int, p: Vector, x: Vector, u: Vector, load: Vector, h: float) -> None:
    """Advance `x` by `h` seconds, with the step at that address."""
    _call(step, (p, x, u, load), h)


@cache
def _compiled_step(plant: type[Plant]) -> Any:
    rates, constrain, size = plant.rates, plant.constrain, len(plant.states)

    def step(p: Named, x: Named, u: Named, load: Named, h: float) -> None:
        trial, slope, total = _zeros_like(x), _zeros_like(x), _zeros_like(x)
        for weight, reach in ((1.0, 0.0), (2.0, 0.5), (2.0, 0.5), (1.0, 1.0)):
            for i in range(size):
                trial["*"][i] = x["*"][i] + h * reach * slope["*"][i]
            rates(p, trial, u, load, slope)
            for i in range(size):
                total["*"][i] += weight * slope["*"][i]
        for i in range(size):
            x["*"][i] += h / 6.0 * total["*"][i]
        constrain(p, x)

    step.__qualname__ = f"{plant.__module__}.{plant.__qualname__}.step"  # names its machine code
    p, x, u = map(_record, (plant.model_fields, plant.states, plant.channels))
    try:
        signature = types.void(p, x, u, u, types.float64)
        return c_function(step, signature, inlining=(rates, constrain), fastmath=ALGEBRA)
    except KeyError as error:
        known = [*plant.model_fields, *plant.states]
        places = "parameters are in p, states in x and dx, and channels in u and load"
        cure = places if error.args[0] in known else suggest(error.args[0], known)
        raise InputError(f"the plant {plant.__name__} cannot find {error}; {cure}") from None
    except NumbaError as error:
        cure = "use only numbers, math, and the names of its parameters, states and channels"
        cause = str(error).rpartition("specific error:")[2].partition("raised from")[0].strip()
        raise InputError(
            f"Numba cannot compile the plant {plant.__name__}; {cure}:\n{cause}"
        ) from None


def _record(names: Iterable[str]) -> Any:
    """Floats by name, and all of them as the array `*`."""
    fields = {name: (float, 8 * i) for i, name in enumerate(names)}
    overlaid: Any = fields | {"*": ((float, len(fields)), 0)}
    return numba.from_dtype(np.dtype(overlaid))


@intrinsic  # type: ignore[untyped-decorator]
def _zeros_like(_: Any, record: Any) -> Any:
    """A new record on the stack."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = ir.ArrayType(ir.DoubleType(), record.size // 8)
        return builder.bitcast(cgutils.alloca_once(builder, floats, zfill=True), arguments[0].type)

    return record(record), generate


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, address: Any, vectors: Any, h: Any) -> Any:
    """Call the C function at `address` on the data of `vectors`, which it reads as records."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = [
            context.make_array(kind)(context, builder, builder.extract_value(arguments[1], i)).data
            for i, kind in enumerate(vectors)
        ] + [arguments[2]]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), values)

    return types.void(address, vectors, h), generate
