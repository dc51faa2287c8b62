"""State-variable filters: each gives a smoothed signal together with its derivatives."""

import math
from functools import lru_cache

import numpy as np

from support.jit import compiled, kernel
from support.records import Matrix, Record, Vector, array

MAX_ORDER = 4


class Filtered(Record):
    x: Vector = array(MAX_ORDER)  # the smoothed signal and its first three derivatives
    last_input: float


@lru_cache(maxsize=64)  # `tune` and `compare` ask for the same few again and again
def low_pass(*factors: tuple[float, ...], dt: float) -> Matrix:
    """Tustin's form of a unit-gain filter whose denominator is the product of monic `factors`.

    The matrix gives the state's increment, not its next value, which keeps it exact at rest
    and accurate at high rates.
    """
    denominator = np.ones(1)
    for factor in factors:
        denominator = np.convolve(denominator, factor)
    order = len(denominator) - 1
    system = np.eye(order, k=1)
    system[-1] = -denominator[:0:-1]
    increment = np.zeros((MAX_ORDER, MAX_ORDER))
    increment[:order, :order] = np.linalg.solve(np.eye(order) - system * dt / 2, system * dt)
    increment.flags.writeable = False
    return increment


def resonance(rad_s: float, damping: float) -> tuple[float, float, float]:
    return 1.0, 2.0 * damping * rad_s, rad_s**2


def butterworth(rad_s: float, dt: float) -> Matrix:
    return low_pass(*(resonance(rad_s, math.sin(k * math.pi / 8)) for k in (1, 3)), dt=dt)


@kernel
def rest_at(state: Filtered, value: float) -> None:
    state.x[0] = state.last_input = value
    state.x[1] = state.x[2] = state.x[3] = 0.0


@compiled(_nrt=False, fastmath={"contract"})
def smooth(increment: Matrix, state: Filtered, value: float) -> None:
    x = state.x
    ahead, rate, accel, jerk = x[0] - 0.5 * (value + state.last_input), x[1], x[2], x[3]
    for i in range(MAX_ORDER):
        row = increment[i]
        x[i] += row[0] * ahead + row[1] * rate + row[2] * accel + row[3] * jerk
    if abs(ahead) + abs(rate) + abs(accel) + abs(jerk) < 1e-100:
        rest_at(state, value)  # decaying on into denormal numbers would slow every tick
    state.last_input = value
