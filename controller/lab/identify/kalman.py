"""An extended Kalman filter on any plant, with each axis's unknown load as a further state.

What it fails to predict is new at every sample. So, unlike the error of a simulation, it is not
correlated with the commands when a feedback loop made them, and it cannot drift away.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plants.integrator import integrate
from support.jit import kernel
from support.records import Matrix, Record, Records, Vector

NUDGE = 1e-6  # for the derivatives
STRAY = 1e-4  # of a sensor's variance, each step: a model held at an end stop still listens


class Stepping(Record):
    step_address: int
    dt: float
    substeps: int


class Sensor(Record):
    """One of the plant's channels."""

    state: int
    variance: float
    load_variance: float
    load_memory: float  # the share of a load that is left after one step


class Filter(NamedTuple):
    stepping: Records[Stepping]  # one record
    sensors: Records[Sensor]
    params: Vector
    state: Vector  # the plant's states, and then the loads
    covariance: Matrix
    slopes: Matrix  # of the next state, by this one
    scratch: Matrix


def new_filter(stepping: Stepping, sensors: NDArray[np.void], params: Vector, x: Vector) -> Filter:
    """A filter that starts at `x`, but hardly believes it."""
    size = len(x) + len(sensors)
    return Filter(
        Stepping.stack([stepping]),
        sensors,
        params,
        np.append(x, np.zeros(len(sensors))),
        np.diag(np.append(np.ones(len(x)), sensors["load_variance"])),
        np.zeros((size, size)),
        np.zeros((size + 2, size)),
    )


@kernel
def follow(f: Filter, commands: Matrix, measured: Matrix, expected: Matrix, doubt: Matrix) -> None:
    """Fill in what was `expected` of each measurement, and its variance. NaN is no measurement."""
    for k in range(len(commands)):
        for i, sensor in enumerate(f.sensors):
            expected[k, i] = f.state[sensor.state]
            doubt[k, i] = f.covariance[sensor.state, sensor.state] + sensor.variance
            if not math.isnan(measured[k, i]):
                _correct(f, sensor.state, measured[k, i] - expected[k, i], doubt[k, i])
        _predict(f, commands[k])
        _spread(f)


@kernel
def _correct(f: Filter, state: int, surprise: float, variance: float) -> None:
    shared = f.scratch[0]
    for i in range(len(shared)):
        shared[i] = f.covariance[state, i]
    for i in range(len(shared)):
        gain = shared[i] / variance
        f.state[i] += gain * surprise
        for j in range(len(shared)):
            f.covariance[i, j] -= gain * shared[j]


@kernel
def _predict(f: Filter, u: Vector) -> None:
    size, after, nudged = len(f.state), f.scratch[0], f.scratch[1]
    for i in range(size):
        after[i] = f.state[i]
    _step(f, after, u)
    for j in range(size):
        for i in range(size):
            nudged[i] = f.state[i]
        nudged[j] += NUDGE
        _step(f, nudged, u)
        for i in range(size):
            f.slopes[i, j] = (nudged[i] - after[i]) / NUDGE
    for i in range(size):
        f.state[i] = after[i]


@kernel
def _step(f: Filter, state: Vector, u: Vector) -> None:
    stepping, first_load = f.stepping[0], len(state) - len(u)
    x, load, h = state[:first_load], state[first_load:], stepping.dt / stepping.substeps
    for _ in range(stepping.substeps):
        integrate(stepping.step_address, f.params, x, u, load, h)
    for i, sensor in enumerate(f.sensors):
        load[i] *= sensor.load_memory


@kernel
def _spread(f: Filter) -> None:
    """P = F·P·Fᵀ + Q"""
    size, product = len(f.state), f.scratch[2:]
    for i in range(size):
        for j in range(size):
            total = 0.0
            for k in range(size):
                total += f.slopes[i, k] * f.covariance[j, k]
            product[i, j] = total
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(size):
                total += product[i, k] * f.slopes[j, k]
            f.covariance[i, j] = f.covariance[j, i] = total
    for i, sensor in enumerate(f.sensors):
        load = size - len(f.sensors) + i
        f.covariance[load, load] += sensor.load_variance * (1.0 - sensor.load_memory**2)
        f.covariance[sensor.state, sensor.state] += STRAY * sensor.variance
