"""The if-parts of Sugeno rules while they are trained, on inputs of zero mean and unit variance.

Arrays hold one sample a column, so that loops run along the long axis. A set is its centre
and the logarithms of its other parameters, which therefore stay positive.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from controller.fuzzy.arithmetic import exp, log
from controller.learning.descent import Bounds
from support.jit import kernel
from support.records import Matrix, Vector

Indices = NDArray[np.intp]
Shape = Literal["bell", "gaussian", "triangle"]
BELL, GAUSSIAN, TRIANGLE = range(len(get_args(Shape)))
FAINTEST = -60.0  # the logarithm of next to nothing; subnormal numbers would be slow
HALF_HEIGHT = np.sqrt(2 * np.log(2))  # a Gaussian falls to 0.5 at this many sigmas
SHOULDER = np.log(1e3)  # a triangle's side this long is level over all the data
NARROWEST, WIDEST = np.log(0.03), np.log(100.0)


@dataclass(frozen=True)
class Premises:
    shape: Shape
    sets: Matrix  # (parameter, set): centre, then log a and log b, log sigma, or log of each side
    input_of_set: Indices
    rules: Indices  # (rule, input): the set that the rule asks for
    bounds: Bounds

    def moved(self, point: Vector) -> "Premises":
        return replace(self, sets=point.reshape(self.sets.shape))

    def strengths(self, x: Matrix) -> Matrix:
        """Normalised firing, (rule, sample)."""
        firing = np.zeros((len(self.rules), x.shape[1]))
        _add_log_memberships(*self._kernel_arguments(x), firing)
        firing -= firing.max(axis=0)
        np.exp(np.maximum(firing, FAINTEST, out=firing), out=firing)
        firing /= firing.sum(axis=0)
        return firing

    def jacobian(self, x: Matrix, by_log_firing: Matrix) -> Matrix:
        """From derivatives by each rule's log firing to those by `sets`: (parameter, sample)."""
        jacobian = np.empty((*self.sets.shape, x.shape[1]))
        _chain(*self._kernel_arguments(x), by_log_firing, jacobian)
        return jacobian.reshape(self.sets.size, -1)

    def _kernel_arguments(self, x: Matrix) -> tuple[int, Matrix, Indices, Indices, Matrix, Matrix]:
        shape, scratch = get_args(Shape).index(self.shape), np.empty((4, x.shape[1]))
        return shape, self.sets, self.input_of_set, self.rules, np.ascontiguousarray(x), scratch


@kernel
def _add_log_memberships(
    shape: int,
    sets: Matrix,
    input_of_set: Indices,
    rules: Indices,
    x: Matrix,
    scratch: Matrix,
    log_firing: Matrix,
) -> None:
    for s, i in enumerate(input_of_set):
        _log_membership(shape, sets, s, x[i], scratch)
        for rule in range(len(rules)):
            if rules[rule, i] == s:
                for n in range(x.shape[1]):
                    log_firing[rule, n] += scratch[0, n]


@kernel
def _chain(
    shape: int,
    sets: Matrix,
    input_of_set: Indices,
    rules: Indices,
    x: Matrix,
    scratch: Matrix,
    by_log_firing: Matrix,
    jacobian: Matrix,
) -> None:
    by_log_membership = scratch[0]
    for s, i in enumerate(input_of_set):
        _log_membership(shape, sets, s, x[i], scratch)
        for n in range(x.shape[1]):
            by_log_membership[n] = 0.0
        for rule in range(len(rules)):
            if rules[rule, i] == s:
                for n in range(x.shape[1]):
                    by_log_membership[n] += by_log_firing[rule, n]
        for parameter in range(len(sets)):
            for n in range(x.shape[1]):
                jacobian[parameter, s, n] = by_log_membership[n] * scratch[1 + parameter, n]


@kernel
def _log_membership(shape: int, sets: Matrix, s: int, x: Vector, result: Matrix) -> None:
    """Fill `result` with log μ of set `s`, and then its derivative by each parameter."""
    centre, first, last = sets[0, s], exp(sets[1, s]), exp(sets[-1, s])
    value, by_centre, by_first, by_last = result[0], result[1], result[2], result[3]
    if shape == GAUSSIAN:
        per_sigma = 1 / first
        for n in range(len(x)):
            distance = (x[n] - centre) * per_sigma
            value[n], by_centre[n] = -0.5 * distance * distance, distance * per_sigma
            by_first[n] = distance * distance
    elif shape == BELL:
        for n in range(len(x)):
            offset = x[n] - centre if x[n] != centre else 1e-100
            exponent = 2 * last * log(abs(offset) / first)
            power = exp(max(exponent, FAINTEST))
            outside = power / (1 + power) if exponent > FAINTEST else 0.0
            value[n], by_centre[n] = -log(1 + power), 2 * last * outside / offset
            by_first[n], by_last[n] = 2 * last * outside, -outside * exponent
    else:
        for n in range(len(x)):
            offset = x[n] - centre
            side = -first if offset < 0 else last
            membership = 1 - offset / side
            value[n] = log(membership) if membership > 1e-9 else -1e3
            by_centre[n] = slope = 1 / (side * membership) if membership > 1e-9 else 0.0
            by_first[n], by_last[n] = slope * min(offset, 0.0), slope * max(offset, 0.0)


def grid(shape: Shape, x: Matrix, counts: list[int]) -> Premises:
    """Evenly spaced sets that cross at 0.5, and a rule for every combination of them."""
    low, high = x.min(axis=1), x.max(axis=1)
    owner = np.repeat(np.arange(len(x)), counts)
    centres = np.concatenate([np.linspace(*each) for each in zip(low, high, counts, strict=True)])
    spacing = ((high - low) / np.maximum(np.subtract(counts, 1), 1))[owner]
    sets, lower, upper = _sets(shape, x, owner, centres, spacing / 2)
    last = np.cumsum(counts) - 1
    first = last + 1 - counts
    if shape == "triangle":  # these limits keep neighbours overlapping, so some rule always fires
        lower[0], upper[0] = centres - 0.3 * spacing, centres + 0.3 * spacing
        lower[1:] = np.log(0.85 * spacing)
        for each in sets, lower, upper:
            each[1, first] = each[2, last] = SHOULDER
    rules = np.array(list(product(*map(range, first, last + 1))))
    return Premises(shape, sets, owner, rules, (lower.ravel(), upper.ravel()))


def scatter(shape: Shape, x: Matrix, centres: Matrix, sigmas: Matrix) -> Premises:
    """One rule for each row of `centres`, with sets of its own."""
    rules = np.arange(centres.size).reshape(centres.shape)
    owner = rules.ravel() % len(x)
    sets, lower, upper = _sets(shape, x, owner, centres.ravel(), HALF_HEIGHT * sigmas.ravel())
    if shape == "triangle":  # scattered triangles leave gaps, which the first rule covers
        for each in sets, lower, upper:
            each[1:, rules[0]] = SHOULDER
    return Premises(shape, sets, owner, rules, (lower.ravel(), upper.ravel()))


def _sets(
    shape: Shape, x: Matrix, owner: Indices, centres: Vector, half_widths: Vector
) -> tuple[Matrix, Matrix, Matrix]:
    """Start values and bounds of sets that fall to 0.5 at `half_widths` from their centres."""
    sizes = {
        "gaussian": [half_widths / HALF_HEIGHT],
        "bell": [half_widths, np.full_like(centres, 2.0)],
        "triangle": [2 * half_widths, 2 * half_widths],
    }[shape]
    sets = np.vstack([centres, np.log(np.maximum(sizes, 1e-9))])
    lower, upper = np.full_like(sets, NARROWEST), np.full_like(sets, WIDEST)
    lower[0], upper[0] = x.min(axis=1)[owner] - 1, x.max(axis=1)[owner] + 1
    if shape == "bell":
        lower[2], upper[2] = np.log(0.75), np.log(8.0)
    return np.clip(sets, lower, upper), lower, upper
