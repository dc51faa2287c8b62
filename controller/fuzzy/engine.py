"""Inference for one sample. These kernels allocate nothing, and other kernels may call them.

They read set parameters and coefficients afresh each time, so a learner may change those in
place. They write to the packed model's scratch, so each thread needs a copy of its own.
"""

import math

from controller.fuzzy import layout
from controller.fuzzy.arithmetic import exp, log, multiply_add
from controller.fuzzy.layout import MAX, MIN, PROBOR, PROD, WTSUM
from controller.fuzzy.mamdani import mamdani_output
from controller.fuzzy.shapes import (
    BELL,
    GAUSSIAN,
    finish_bell,
    log_gaussian,
    membership,
    start_bell,
)
from support.jit import compiled, inlined, kernel
from support.records import Vector


@kernel
def evaluate_sample(packed: Vector, x: Vector, y: Vector) -> int:
    """Fill `y` with the outputs for `x`, and count the outputs for which no rule fired.

    Those are set to the middle of their range, and marked in `layout.unfired(packed)`.
    An input that is not finite, or not positive on a log scale, makes every output NaN.
    """
    inputs, seen = layout.inputs(packed), layout.transformed(packed)
    valid = True
    for i in range(len(inputs)):
        seen[i] = checked_log(x[i]) if inputs[i].is_log else x[i]
        valid &= math.isfinite(seen[i])
    fire_rules(packed, seen)

    outputs, unfired = layout.outputs(packed), layout.unfired(packed)
    missed = 0
    for index in range(len(outputs)):
        if layout.header(packed).defuzzifier <= WTSUM:
            value, total = sugeno_output(packed, index, layout.strengths(packed), seen)
            fired = total > 0.0
        else:
            value, fired = mamdani_output(packed, index)
        y[index] = math.nan if not valid else value if fired else outputs[index].middle
        unfired[index] = valid and not fired
        missed += unfired[index]
    return missed


@kernel
def fire_rules(packed: Vector, x: Vector) -> None:
    """Fill `layout.memberships` and `layout.strengths` for `x`, which is already transformed."""
    sets, p, truths = layout.sets(packed), layout.set_parameters(packed), layout.truths(packed)
    count = layout.header(packed).input_set_count
    for s in range(count):  # smooth sets take two short loops, whose turns the CPU can overlap
        shape, at = sets[s].shape, x[sets[s].variable]
        if shape == BELL:
            truths[s] = start_bell(at, p[s, 0], p[s, 1], p[s, 2])
        elif shape == GAUSSIAN:
            truths[s] = log_gaussian(at, p[s, 0], p[s, 1])
        else:
            truths[s] = membership(shape, at, p[s, 0], p[s, 1], p[s, 2], p[s, 3])
    for s in range(count):
        shape, value = sets[s].shape, truths[s]
        if shape == BELL:
            value = finish_bell(value, p[s, 1])
        elif shape == GAUSSIAN:
            value = exp(value)
        truths[s], truths[count + s] = value, 1.0 - value

    passes, joins = layout.passes(packed), layout.joins(packed)
    first_join = layout.Index(len(truths) - len(joins))
    for index in range(len(passes)):
        operator = passes[index].operator
        for k in range(passes[index].first, passes[index].stop):
            truths[first_join + k] = join(operator, truths[joins[k].left], truths[joins[k].right])

    premises, strengths = layout.premises(packed), layout.strengths(packed)
    for rule in range(len(premises)):
        strengths[rule] = premises[rule].weight * truths[premises[rule].truth]


@compiled(_nrt=False, forceinline=True)
def sugeno_output(packed: Vector, index: int, strengths: Vector, x: Vector) -> tuple[float, float]:
    """Output `index` for these rule strengths with the consequents at `x`, and their sum.

    With a sum of zero, no rule fired and the output is the middle of its range.
    """
    output, conclusions = layout.outputs(packed)[index], layout.conclusions(packed)
    coefficients = layout.coefficients(packed)
    slopes = layout.Index(coefficients.shape[1] - 1)
    weighted = total = 0.0
    for k in range(output.first_conclusion, output.stop_conclusion):
        strength, row = strengths[conclusions[k].rule], conclusions[k].row
        value = coefficients[row, slopes]
        for i in range(slopes):
            value = multiply_add(coefficients[row, i], x[i], value)
        weighted = multiply_add(strength, value, weighted)
        total += strength
    if total == 0.0:
        return output.middle, total
    return weighted if layout.header(packed).defuzzifier == WTSUM else weighted / total, total


@inlined
def checked_log(x: float) -> float:
    return log(x) if 0.0 < x < math.inf else math.nan


@inlined
def join(operator: int, a: float, b: float) -> float:
    if operator == PROD:
        return a * b
    if operator == MIN:
        return a if a < b else b
    if operator == MAX:
        return a if a > b else b
    return a + b - a * b if operator == PROBOR else a + b
