"""Evaluating a model from Python: one sample with little overhead, or many rows on all cores."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy import empty, ndarray
from numpy.typing import ArrayLike, NDArray

from controller.fuzzy import layout
from controller.fuzzy.blocks import LANES, evaluate_blocks, new_scratch
from controller.fuzzy.engine import evaluate_sample
from controller.fuzzy.model import Model
from controller.fuzzy.python_call import entry_points
from support.errors import InputError
from support.jit import kernel
from support.records import Matrix, Vector

_FLOAT64 = np.dtype(np.float64)
_MAX_BLOCK_TRUTHS = 100_000  # keeps a thread's scratch to 50 MB
_WORK_PER_THREAD = 5_000_000  # rows × packed cells; below it, a thread costs more than it saves


class Evaluation(NamedTuple):
    values: Matrix
    unfired: NDArray[np.bool_]  # where no rule fired, and the value is the middle of the range


class Evaluator:
    """What is behind `model.evaluate`. Each step on the way to the kernel shows in its time."""

    __slots__ = "_from_array", "_from_list", "_model", "_outputs", "_packed"

    def __init__(self, model: Model) -> None:
        self._model, self._packed, self._outputs = model, model._packed, len(model.outputs)
        self._from_list, self._from_array = entry_points()

    def evaluate(self, x: Any) -> Matrix:
        """One value per output, for one sample or for each row of a 2-D array."""
        y, kind = empty(self._outputs), type(x)
        if kind is list or kind is tuple:
            run = self._from_list
            if run(self._packed, x if kind is list else list(x), float, int, y):
                return y
        elif kind is ndarray and x.ndim == 1 and x.dtype is _FLOAT64:
            run = self._from_array
            if run(self._packed, x, y):
                return y
        array = _as_inputs(self._model, x)
        if array.ndim == 1:
            return self.evaluate(array.tolist())
        return evaluate_rows(self._model, array).values

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self._model,)


def evaluate_rows(model: Model, rows: ArrayLike, threads: int | None = None) -> Evaluation:
    x = np.require(np.atleast_2d(_as_inputs(model, rows)), requirements=["C", "A", "W"])
    packed, shape = model._packed, (len(x), len(model.outputs))
    values, unfired = np.empty(shape), np.empty(shape, bool)
    in_blocks = model.kind == "sugeno" and len(x) >= LANES // 2
    in_blocks = in_blocks and len(layout.truths(packed)) <= _MAX_BLOCK_TRUTHS

    def fill(part: slice) -> None:
        if in_blocks:
            evaluate_blocks(packed, x[part], values[part], unfired[part], *new_scratch(packed))
        else:
            evaluate_each(packed.copy(), x[part], values[part], unfired[part])

    worthwhile = len(x) * len(packed) // _WORK_PER_THREAD
    threads = max(1, min(threads or numba.config.NUMBA_NUM_THREADS, worthwhile))
    if threads == 1:
        fill(slice(None))
    else:
        own, *rest = (
            slice(len(x) * k // threads, len(x) * (k + 1) // threads) for k in range(threads)
        )
        with ThreadPoolExecutor(len(rest)) as pool:
            others = pool.map(fill, rest)
            fill(own)
            list(others)
    return Evaluation(values, unfired)


def _as_inputs(model: Model, x: Any) -> Matrix:
    names = [variable.name for variable in model.inputs]
    wanted = f"a number for each of {', '.join(names)}, or a 2-D array with such rows"
    is_named = hasattr(x, "keys") and len(set(names)) == len(names) and all(n in x for n in names)
    try:
        array = np.array([x[name] for name in names]).T if is_named else x  # as in a DataFrame
        array = np.atleast_1d(np.asarray(array, float))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"cannot evaluate this ({error}); give {wanted}") from None
    if array.ndim > 2 or array.shape[-1] != len(names):
        raise InputError(f"cannot evaluate the shape {array.shape}; give {wanted}")
    return array


@kernel
def evaluate_each(packed: Vector, x: Matrix, y: Matrix, unfired: NDArray[np.bool_]) -> None:
    for row in range(len(x)):
        evaluate_sample(packed, x[row], y[row])
        for index in range(y.shape[1]):
            unfired[row, index] = layout.unfired(packed)[index]
