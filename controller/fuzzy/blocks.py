"""Sugeno inference on blocks of rows, one row to a SIMD lane.

Each row goes through the same operations, in the same order, as in `engine`.
"""

import numpy as np
from numpy.typing import NDArray

from controller.fuzzy import layout
from controller.fuzzy.arithmetic import multiply_add
from controller.fuzzy.engine import checked_log, join
from controller.fuzzy.layout import MIN, PROD, WTSUM
from controller.fuzzy.shapes import (
    BELL,
    GAUSSIAN,
    TRIANGLE,
    finish_bell,
    gaussian,
    membership,
    start_bell,
    trapezoid,
)
from support.jit import inlined, kernel
from support.records import Matrix, Vector

LANES = 64
# The rows of `sums`. POISON is NaN where an input is not finite, and otherwise zero.
POISON, VALUE, WEIGHTED, TOTAL = range(4)


def new_scratch(packed: Vector) -> tuple[Matrix, Matrix, Matrix]:
    """The transformed inputs, the truths and the sums, for one thread."""
    truths = _aligned_rows(len(layout.truths(packed)))
    truths[:] = layout.truths(packed)[:, np.newaxis]  # for the constants among them
    return _aligned_rows(len(layout.inputs(packed))), truths, _aligned_rows(TOTAL + 1)


def _aligned_rows(rows: int) -> Matrix:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(rows * LANES + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + rows * LANES].reshape(rows, LANES)


@kernel
def evaluate_blocks(
    packed: Vector,
    x: Matrix,
    y: Matrix,
    unfired: NDArray[np.bool_],
    seen: Matrix,
    truths: Matrix,
    sums: Matrix,
) -> None:
    inputs, outputs = layout.inputs(packed), layout.outputs(packed)
    is_sum = layout.header(packed).defuzzifier == WTSUM
    for first in range(0, len(x), LANES):
        used = min(LANES, len(x) - first)  # spare lanes work on what the last block left
        for lane in range(LANES):
            sums[POISON, lane] = 0.0
        for i in range(len(inputs)):
            for lane in range(used):
                seen[i, lane] = x[first + lane, i]
            if inputs[i].is_log:
                for lane in range(LANES):
                    seen[i, lane] = checked_log(seen[i, lane])
            for lane in range(LANES):
                sums[POISON, lane] += 0.0 * seen[i, lane]
        _fuzzify(packed, seen, truths)
        _join(packed, truths)
        for index in range(len(outputs)):
            _sum_rules(packed, index, seen, truths, sums)
            middle = outputs[index].middle
            for lane in range(LANES):
                weighted, total = sums[WEIGHTED, lane], sums[TOTAL, lane]
                value = weighted if is_sum else weighted / total
                sums[VALUE, lane] = (value if total > 0.0 else middle) + sums[POISON, lane]
            for lane in range(used):
                y[first + lane, index] = sums[VALUE, lane]
                unfired[first + lane, index] = sums[TOTAL, lane] + sums[POISON, lane] == 0.0


@inlined
def _fuzzify(packed: Vector, seen: Matrix, truths: Matrix) -> None:
    sets, p = layout.sets(packed), layout.set_parameters(packed)
    count = layout.header(packed).input_set_count
    for s in range(count):
        shape, i, a, b, c, d = sets[s].shape, sets[s].variable, p[s, 0], p[s, 1], p[s, 2], p[s, 3]
        # A loop vectorises only if the choice of shape is outside it.
        if shape == BELL:
            for lane in range(LANES):
                truths[s, lane] = start_bell(seen[i, lane], a, b, c)
            for lane in range(LANES):
                truths[s, lane] = finish_bell(truths[s, lane], b)
        elif shape == GAUSSIAN:
            for lane in range(LANES):
                truths[s, lane] = gaussian(seen[i, lane], a, b)
        elif shape == TRIANGLE:
            for lane in range(LANES):
                truths[s, lane] = trapezoid(seen[i, lane], a, b, b, c)
        else:
            for lane in range(LANES):
                truths[s, lane] = membership(shape, seen[i, lane], a, b, c, d)
        for lane in range(LANES):
            truths[count + s, lane] = 1.0 - truths[s, lane]


@inlined
def _join(packed: Vector, truths: Matrix) -> None:
    passes, joins = layout.passes(packed), layout.joins(packed)
    for index in range(len(passes)):
        operator = passes[index].operator
        for k in range(passes[index].first, passes[index].stop):
            result, left, right = len(truths) - len(joins) + k, joins[k].left, joins[k].right
            if operator == PROD:
                for lane in range(LANES):
                    truths[result, lane] = join(PROD, truths[left, lane], truths[right, lane])
            elif operator == MIN:
                for lane in range(LANES):
                    truths[result, lane] = join(MIN, truths[left, lane], truths[right, lane])
            else:
                for lane in range(LANES):
                    truths[result, lane] = join(operator, truths[left, lane], truths[right, lane])


@inlined
def _sum_rules(packed: Vector, index: int, seen: Matrix, truths: Matrix, sums: Matrix) -> None:
    output, conclusions = layout.outputs(packed)[index], layout.conclusions(packed)
    premises, coefficients = layout.premises(packed), layout.coefficients(packed)
    slopes = coefficients.shape[1] - 1
    for lane in range(LANES):
        sums[WEIGHTED, lane] = sums[TOTAL, lane] = 0.0
    for k in range(output.first_conclusion, output.stop_conclusion):
        rule, row = conclusions[k].rule, conclusions[k].row
        weight, truth = premises[rule].weight, premises[rule].truth
        offset = coefficients[row, slopes]
        for lane in range(LANES):
            sums[VALUE, lane] = offset
        for i in range(slopes):
            slope = coefficients[row, i]
            for lane in range(LANES):
                sums[VALUE, lane] = multiply_add(slope, seen[i, lane], sums[VALUE, lane])
        for lane in range(LANES):
            strength = weight * truths[truth, lane]
            sums[WEIGHTED, lane] = multiply_add(strength, sums[VALUE, lane], sums[WEIGHTED, lane])
            sums[TOTAL, lane] += strength
