"""MATLAB's membership functions, with its conventions for vertical edges."""

from controller.fuzzy.arithmetic import exp, log
from controller.fuzzy.model import SHAPES
from support.jit import compiled, inlined

CODES = {name: code for code, name in enumerate(SHAPES)}
TRIANGLE, TRAPEZOID = CODES["trimf"], CODES["trapmf"]
BELL, GAUSSIAN, TWO_GAUSSIANS = CODES["gbellmf"], CODES["gaussmf"], CODES["gauss2mf"]
SIGMOID, SIGMOID_DIFFERENCE, SIGMOID_PRODUCT = CODES["sigmf"], CODES["dsigmf"], CODES["psigmf"]
PI_CURVE, S_CURVE, Z_CURVE = CODES["pimf"], CODES["smf"], CODES["zmf"]
RISING, FALLING = CODES["linsmf"], CODES["linzmf"]


@inlined
def bell(x: float, width: float, exponent: float, centre: float) -> float:
    return finish_bell(start_bell(x, width, exponent, centre), exponent)


@inlined
def start_bell(x: float, width: float, exponent: float, centre: float) -> float:
    """The bell in two halves. Given a loop each, the CPU overlaps many bells, and not just two."""
    distance = (x - centre) / width
    square = distance * distance
    if _is_small_whole(exponent):
        return square * (square if exponent > 1.0 else 1.0) * (square if exponent > 2.0 else 1.0)
    return exponent * log(square)


@inlined
def finish_bell(started: float, exponent: float) -> float:
    return 1.0 / (1.0 + (started if _is_small_whole(exponent) else exp(started)))


@inlined
def _is_small_whole(exponent: float) -> bool:
    return (exponent == 1.0) | (exponent == 2.0) | (exponent == 3.0)


@compiled(_nrt=False, forceinline=True)  # inlined, so a slope that is not used costs nothing
def bell_with_gradient(
    x: float, width: float, exponent: float, centre: float
) -> tuple[float, float, float, float]:
    """The bell's value, and its derivatives by width, exponent and centre."""
    value = bell(x, width, exponent, centre)
    offset = x - centre
    if offset == 0.0:
        return value, 0.0, 0.0, 0.0
    steepness = 2.0 * value * (1.0 - value)
    by_exponent = -steepness * log(abs(offset / width))
    return value, steepness * exponent / width, by_exponent, steepness * exponent / offset


@inlined
def gaussian(x: float, width: float, centre: float) -> float:
    return exp(log_gaussian(x, width, centre))


@inlined
def log_gaussian(x: float, width: float, centre: float) -> float:
    distance = (x - centre) / width
    return -0.5 * distance * distance


@inlined
def trapezoid(x: float, left: float, top_left: float, top_right: float, right: float) -> float:
    rise = 1.0 if x >= top_left else (x - left) / (top_left - left)
    fall = 1.0 if x <= top_right else (right - x) / (right - top_right)
    if x < left or x > right:
        return 0.0
    return rise if rise < fall else fall


@inlined
def _sigmoid(x: float, slope: float, centre: float) -> float:
    return 1.0 / (1.0 + exp(slope * (centre - x)))


@inlined
def _s_curve(x: float, foot: float, shoulder: float) -> float:
    middle = 0.5 * (foot + shoulder)
    if foot >= shoulder or not foot < x < shoulder:
        return 1.0 if x >= middle else 0.0
    part = (x - (foot if x <= middle else shoulder)) / (shoulder - foot)
    return 2.0 * part * part if x <= middle else 1.0 - 2.0 * part * part


@inlined
def membership(shape: int, x: float, a: float, b: float, c: float, d: float) -> float:
    """The function `shape` at x. Parameters are in MATLAB's order; spare ones are ignored."""
    if shape == BELL:
        return bell(x, a, b, c)
    if shape == TRIANGLE:
        return trapezoid(x, a, b, b, c)
    if shape == TRAPEZOID:
        return trapezoid(x, a, b, c, d)
    if shape == GAUSSIAN:
        return gaussian(x, a, b)
    return _rarer_membership(shape, x, a, b, c, d)


@compiled(_nrt=False, no_cpython_wrapper=True)
def _rarer_membership(shape: int, x: float, a: float, b: float, c: float, d: float) -> float:
    if shape == TWO_GAUSSIANS:
        return (gaussian(x, a, b) if x < b else 1.0) * (gaussian(x, c, d) if x > d else 1.0)
    if shape == RISING:
        return 1.0 if x >= b else 0.0 if x <= a else (x - a) / (b - a)
    if shape == FALLING:
        return 0.0 if x >= b else 1.0 if x <= a else (b - x) / (b - a)
    if shape == S_CURVE:
        return _s_curve(x, a, b)
    if shape == Z_CURVE:
        return _s_curve(-x, -b, -a)
    if shape == PI_CURVE:
        return _s_curve(x, a, b) * _s_curve(-x, -d, -c)
    first = _sigmoid(x, a, b)
    if shape == SIGMOID:
        return first
    second = _sigmoid(x, c, d)
    return first * second if shape == SIGMOID_PRODUCT else abs(first - second)
