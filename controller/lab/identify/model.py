"""A plant with its delay and noise, as named numbers that a fit can move."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from controller.lab.identify.data import Recording, Stretch
from controller.lab.identify.kalman import Filter, Sensor, Stepping, follow, new_filter
from drivers.sim_settings import SimSettings
from plants.integrator import step_address
from support.records import Matrix, Vector

DELAY = "delay_s"
NOISES = ("sensor_noise", "load_noise", "load_noise_s")
LONGEST_LOAD_STEPS = 150  # a load that lasted longer would take the place of buoyancy or weight
SETTLING_STEPS = 150  # the filter is still finding the states, so its surprises do not count

Values = Mapping[str, float]  # the plant's parameters, the delay, and each AXIS.NOISE


@dataclass(frozen=True)
class Unknown:
    """The fit moves asinh(value / knee): by ratios, yet through zero where that is allowed."""

    name: str
    start: float
    knee: float
    low: float
    high: float
    leeway: float  # how far it is expected to be from `start`, as a logarithm

    def to_fit(self, value: float) -> float:
        return math.asinh(value / self.knee)

    def from_fit(self, position: float) -> float:
        return min(self.high, max(self.low, self.knee * math.sinh(position)))


class Predictor:
    def __init__(self, sim: SimSettings, dt: float) -> None:
        self.sim, self.dt, self.plant = sim, dt, sim.plant_class
        substeps = math.ceil(dt / self.plant.step_s - 1e-9)
        self._stepping = Stepping.new(
            step_address=step_address(self.plant), dt=dt, substeps=substeps
        )
        self._channels = {axis: sim.channel(axis) for axis in self.plant.channels}

    def configured(self, tick_s: float) -> dict[str, float]:
        """The values that the config gives."""
        noises = {
            f"{axis}.{name}": getattr(channel, name)
            for axis, channel in self._channels.items()
            for name in NOISES
        }
        delay_s = tick_s if self.sim.delay_s is None else self.sim.delay_s
        return self.plant(**self.sim.params).model_dump() | {DELAY: delay_s} | noises

    def unknown(self, name: str, start: float) -> Unknown:
        if name == DELAY:
            return Unknown(name, start, 5 * self.dt, 0.0, 10.0, leeway=2.0)
        if name.endswith(".load_noise_s"):
            longest = max(start, LONGEST_LOAD_STEPS * self.dt)
            return Unknown(name, start, self.dt, min(start, self.dt), longest, leeway=0.3)
        if name not in self.plant.model_fields:
            return Unknown(name, start, start / 1000, start / 1000, start * 1000, leeway=1.0)
        field = self.plant.model_fields[name]
        size = abs(start) or (0.0 if field.is_required() else abs(field.default)) or 1.0
        bound: dict[str, Any] = {
            key: getattr(rule, key)
            for rule in field.metadata
            for key in ("gt", "ge", "lt", "le")
            if hasattr(rule, key)
        }
        low = bound.get("ge", bound["gt"] + size / 100 if "gt" in bound else -1000 * size)
        high = bound.get("le", bound["lt"] - size / 100 if "lt" in bound else 1000 * size)
        knee = size / 100 if low > 0.0 else size / 4
        return Unknown(name, start, knee, min(low, start), max(high, start), leeway=0.3)

    def surprises(self, values: Values, recording: Recording) -> tuple[Vector, Vector]:
        """Each measurement less its prediction, and the variance of that."""
        errors, variances = [], []
        for stretch in recording.stretches:
            commands = stretch.delayed(values[DELAY] / self.dt)
            expected, doubt = _follow(self._filter(values, stretch), commands, stretch.measured)
            counted = np.isfinite(stretch.measured)
            counted[:SETTLING_STEPS] = False
            errors.append((stretch.measured - expected)[counted])
            variances.append(doubt[counted])
        return np.concatenate(errors), np.concatenate(variances)

    def forecasts(self, values: Values, stretch: Stretch, first: int, steps: int) -> Matrix:
        """From row `first` on, simulate `steps` at a time from the commands alone."""
        kalman, commands = self._filter(values, stretch), stretch.delayed(values[DELAY] / self.dt)
        _follow(kalman, commands[:first], stretch.measured[:first])
        parts = []
        for start in range(first, len(stretch), steps):
            u, measured = commands[start : start + steps], stretch.measured[start : start + steps]
            blind = kalman._replace(state=kalman.state.copy(), covariance=kalman.covariance.copy())
            parts.append(_follow(blind, u, np.full_like(measured, np.nan))[0])
            _follow(kalman, u, measured)
        return np.concatenate(parts)

    def _filter(self, values: Values, stretch: Stretch) -> Filter:
        plant = self.plant
        sensors = [
            Sensor.new(
                state=plant.states.index(axis),
                variance=channel.resolution**2 / 12 + values[f"{axis}.sensor_noise"] ** 2,
                load_variance=values[f"{axis}.load_noise"] ** 2,
                load_memory=math.exp(-self.dt / values[f"{axis}.load_noise_s"]),
            )
            for axis, channel in self._channels.items()
        ]
        start = plant.start | self.sim.start
        for axis, readings in zip(plant.channels, stretch.measured.T, strict=True):
            if len(seen := readings[np.isfinite(readings)]):
                start[axis] = seen[0]
        return new_filter(
            self._stepping,
            Sensor.stack(sensors),
            np.array([values[name] for name in plant.model_fields], np.float64),
            np.array([start.get(name, 0.0) for name in plant.states], np.float64),
        )


def _follow(kalman: Filter, commands: Matrix, measured: Matrix) -> tuple[Matrix, Matrix]:
    expected, doubt = np.empty_like(measured), np.empty_like(measured)
    follow(kalman, commands, measured, expected, doubt)
    return expected, doubt
