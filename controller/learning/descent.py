"""Two ways down a sum of squares, within bounds. Each yields the parameters once an epoch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from support.records import Matrix, Vector

Bounds = tuple[Vector, Vector]

NUDGE = -0.02  # long enough to see past a kink, and downwards, as a weight of 1 cannot rise


class Problem(Protocol):
    def cost(self, point: Vector) -> float:
        """The sum of squares, penalties included."""

    def linearise(self, point: Vector) -> tuple[float, Matrix, Vector]:
        """The cost, J'J, and J'e, which points downhill."""


def cholesky(matrix: Matrix, diagonal: Vector | float) -> Matrix:
    """The lower factor of `matrix` with `diagonal` added; more is added if rounding needs it."""
    extra = 0.0
    while np.isfinite(extra):
        shifted = np.array(matrix, order="F")
        shifted.flat[:: len(matrix) + 1] += diagonal + extra
        factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
        if not failed:
            return np.asarray(factor)
        extra = 100 * extra + 1e-14 * (1 + np.abs(matrix).max())
    raise FloatingPointError("the normal equations are not finite")


def solve(factor: Matrix, right: Vector) -> Vector:
    return np.asarray(lapack.dpotrs(factor, right, lower=True)[0])


def freedom(factor: Matrix, ridge: float) -> float:
    """The effective number of parameters, given the Cholesky factor of J'J + ridge I."""
    inverse = lapack.dtrtri(factor, lower=True)[0]
    return max(len(factor) - ridge * float(np.einsum("ij,ij->", inverse, inverse)), 1e-3)


@dataclass
class CurveFit:
    """Fit `predict` to `y`, with a prior that parameters stay within about `spread` of `start`.

    The prior weighs more the noisier the fit is. The `jacobian` is (parameter, sample).
    """

    predict: Callable[[Vector], Vector]
    jacobian: Callable[[Vector], Matrix]
    y: Vector
    start: Vector
    spread: float
    _pull: float = 0.0

    def cost(self, point: Vector) -> float:
        return self._cost(point, self.y - self.predict(point))

    def linearise(self, point: Vector) -> tuple[float, Matrix, Vector]:
        jacobian = self.jacobian(point)
        errors, curvature = self.y - self.predict(point), jacobian @ jacobian.T
        settled = freedom(cholesky(curvature, self._pull), self._pull) if self._pull else 0.0
        noise = errors @ errors / max(len(errors) - settled, 0.1 * len(errors))
        self._pull = float(noise / self.spread**2)
        curvature.flat[:: len(point) + 1] += self._pull
        downhill = jacobian @ errors - self._pull * (point - self.start)
        return self._cost(point, errors), curvature, downhill

    def _cost(self, point: Vector, errors: Vector) -> float:
        return float(errors @ errors + self._pull * np.sum(np.square(point - self.start)))


def differences(predict: Callable[[Vector], Vector], point: Vector) -> Matrix:
    """A Jacobian, (parameter, sample), from nudging each parameter in turn."""
    nudged = point + NUDGE * np.eye(len(point))
    return (np.array([predict(each) for each in nudged]) - predict(point)) / NUDGE


def levenberg_marquardt(problem: Problem, point: Vector, bounds: Bounds) -> Iterator[Vector]:
    """Ends when no step helps, or when five in a row have helped next to nothing."""
    lower, upper = bounds
    damping, idle = None, 0
    while idle < 5:
        cost, curvature, downhill = problem.linearise(point)
        free = np.flatnonzero(np.where(downhill > 0, point < upper, point > lower))
        if not (cost > 0 and downhill[free].any()):
            return
        curvature, downhill = curvature[np.ix_(free, free)], downhill[free]
        damping = damping or 0.1 * float(curvature.diagonal().mean())
        for attempt in range(1, 9):
            step = solve(cholesky(curvature, damping), downhill)
            trial = point.copy()
            trial[free] += step
            np.clip(trial, lower, upper, out=trial)
            if (gain := cost - problem.cost(trial)) > 0:
                break
            damping *= 2.0 ** (attempt + 1)
        else:
            return
        promised = float(step @ (downhill + damping * step))
        damping *= max(0.25, 1 - (2 * min(gain / promised, 1) - 1) ** 3)  # Nielsen's rule
        idle = idle + 1 if gain < 5e-4 * cost else 0
        point = trial
        yield point


def steepest_descent(
    slope: Callable[[Vector], tuple[float, Vector]],
    point: Vector,
    bounds: Bounds,
    step: float,
    momentum: float,
) -> Iterator[Vector]:
    """Jang's steps of a set length: it grows after four falls, and shrinks after two zigzags."""
    velocity = np.zeros_like(point)
    previous, history = np.inf, ""
    while True:
        cost, downhill = slope(point)
        length = np.linalg.norm(downhill)
        if not length > 0:
            return
        history += "v" if cost < previous else "^"
        if history.endswith(("vvvv", "^v^v", "^^")):
            step, history = step * (1.1 if history.endswith("vvvv") else 0.9), ""
        previous = cost
        velocity = momentum * velocity + step * downhill / length
        point = np.clip(point + velocity, *bounds)
        yield point


def spaced(knots: Vector, log_stretches: Vector) -> Vector:
    """Move the inner knots by stretching the gaps. The ends stay, and so does the order."""
    gaps = np.diff(knots) * np.exp(log_stretches)
    inner = knots[0] + (knots[-1] - knots[0]) * np.cumsum(gaps[:-1]) / gaps.sum()
    return np.concatenate([knots[:1], inner, knots[-1:]])
