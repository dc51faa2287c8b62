"""Mamdani outputs: shape each rule's set, merge them on MATLAB's grid, and defuzzify."""

from controller.fuzzy import layout
from controller.fuzzy.layout import (
    BISECTOR,
    CENTROID,
    GRID_POINTS,
    GRID_ROOM,
    MAX,
    MOM,
    PROBOR,
    PROD,
    SOM,
    WIDTH_WEIGHTED,
    Output,
)
from controller.fuzzy.shapes import membership
from support.jit import compiled, inlined, kernel
from support.records import Vector


@kernel
def sample_curves(packed: Vector) -> None:
    """Sample the output sets on their grids. Call it again after changing their parameters."""
    sources, curves = layout.curve_sources(packed), layout.curves(packed)
    grids = layout.grids(packed)
    sets, p = layout.sets(packed), layout.set_parameters(packed)
    for row in range(len(sources)):
        s = sources[row].set
        for k in range(GRID_POINTS):
            x = grids[sets[s].variable, k]
            value = membership(sets[s].shape, x, p[s, 0], p[s, 1], p[s, 2], p[s, 3])
            curves[row, k] = 1.0 - value if sources[row].negated else value


@inlined
def mamdani_output(packed: Vector, index: int) -> tuple[float, bool]:
    """One output for the strengths in `packed`, and whether any rule gave it an area."""
    header, output = layout.header(packed), layout.outputs(packed)[index]
    strengths, conclusions = layout.strengths(packed), layout.conclusions(packed)
    levels, aggregate = layout.levels(packed), layout.aggregate(packed)
    aggregation, defuzzifier = header.aggregation, header.defuzzifier
    by_curve = aggregation == MAX or defuzzifier == WIDTH_WEIGHTED
    if by_curve:  # then rules that share a set need only one pass over the grid
        for row in range(output.first_curve, output.stop_curve):
            levels[row] = 0.0
        for k in range(output.first_conclusion, output.stop_conclusion):
            strength, row = strengths[conclusions[k].rule], conclusions[k].row
            if strength > 0.0:
                levels[row] = _merge(aggregation, levels[row], strength)
        if defuzzifier == WIDTH_WEIGHTED:
            return _width_weighted(packed, output)

    for k in range(GRID_ROOM):
        aggregate[k] = 0.0
    curves, scales = layout.curves(packed), header.implication == PROD
    first = output.first_curve if by_curve else output.first_conclusion
    for j in range(first, output.stop_curve if by_curve else output.stop_conclusion):
        level = levels[j] if by_curve else strengths[conclusions[j].rule]
        row = j if by_curve else conclusions[j].row
        if level > 0.0:
            for k in range(GRID_ROOM):
                value = curves[row, k]
                shaped = level * value if scales else level if level < value else value
                aggregate[k] = _merge(aggregation, aggregate[k], shaped)
    return _defuzzify(packed, index, defuzzifier)


@inlined
def _merge(aggregation: int, a: float, b: float) -> float:
    larger, overlap = a if a > b else b, a * b if aggregation == PROBOR else 0.0
    return larger if aggregation == MAX else a + b - overlap


@inlined
def _width_weighted(packed: Vector, output: Output) -> tuple[float, bool]:
    sources, parameters = layout.curve_sources(packed), layout.set_parameters(packed)
    levels = layout.levels(packed)
    moment = area = 0.0
    for row in range(output.first_curve, output.stop_curve):
        width, centre = parameters[sources[row].set, 0], parameters[sources[row].set, 1]
        area += abs(width) * levels[row]
        moment += abs(width) * levels[row] * centre
    return moment / area, area > 0.0


@compiled(_nrt=False, no_cpython_wrapper=True, fastmath={"reassoc"})  # so that it vectorises
def _area_and_moment(heights: Vector, grid: Vector) -> tuple[float, float]:
    area = moment = 0.0
    for k in range(GRID_ROOM):
        area += heights[k]
        moment += heights[k] * grid[k]
    return area, moment


@inlined
def _defuzzify(packed: Vector, index: int, method: int) -> tuple[float, bool]:
    aggregate, grids = layout.aggregate(packed), layout.grids(packed)
    if method == CENTROID:
        area, moment = _area_and_moment(aggregate, grids[index])
        return moment / area, area > 0.0
    if method == BISECTOR:
        area = 0.0
        for k in range(GRID_POINTS):  # in the order of the running sum, for the sake of ties
            area += aggregate[k]
        k, running = 0, aggregate[0]
        while running < 0.5 * area and k < GRID_POINTS - 1:
            k += 1
            running += aggregate[k]
        return grids[index, k], area > 0.0

    peak = total = count = nearest = farthest = 0.0
    for k in range(GRID_POINTS):
        peak = aggregate[k] if aggregate[k] > peak else peak
    for k in range(GRID_POINTS):
        if aggregate[k] == peak:
            x = grids[index, k]
            nearest = x if count == 0.0 or abs(x) < abs(nearest) else nearest
            farthest = x if abs(x) > abs(farthest) else farthest
            total, count = total + x, count + 1.0
    return total / count if method == MOM else nearest if method == SOM else farthest, peak > 0.0
