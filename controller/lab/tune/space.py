"""A law's gains as a point to search from: logarithms, as gains are known only to a factor."""

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from controller.lab.scenarios_defaults import axis_plan, pace_rad_s
from controller.laws.pid import Feedback
from controller.runtime.config.reader import revise
from controller.runtime.config.resolved import Config
from support.records import Matrix, Vector

Gains = dict[str, dict[str, float | None]]  # by axis, then dotted path; None turns a key off

FIGURES = 4
SHARED_STEP = 0.15  # of all the gains that scale the output, together
TOGETHER = (  # further ways in which gains move as one
    {"kd": 0.08, "kp": 0.16, "ki": 0.24},  # a faster loop of the same shape
    {"kdd": 0.3, "rolloff_rad_s": -0.3},  # more lead, at the same gain on noise
)
SLOW_TO_SHOW = ("learning_rad_s", "covariance", "creep_speed")  # scouting leaves these


class Habit(NamedTuple):
    """How a gain is searched."""

    step: float = 0.25  # the logarithm's first spread
    low: float = 1e-9
    high: float = 1e9


HABITS = {
    "kp": Habit(0.2),
    "ki": Habit(0.35),
    "kd": Habit(0.12),
    "kdd": Habit(0.2),
    "b": Habit(0.02),
    "c": Habit(0.08),
    "filter_rad_s": Habit(0.12),
    "rolloff_rad_s": Habit(0.2),
    "filter_damping": Habit(0.2, low=0.2, high=1.0),
    "deadband": Habit(0.06),
    "creep_speed": Habit(0.15, high=1e6),
    "learning_rad_s": Habit(0.12),
    "covariance": Habit(0.7, low=1.0, high=200.0),
}
FLOORS = (  # a term's least value: a share of a product of other gains' powers
    ("kp", 0.04, {"ki": 0.5, "kd": 0.5}),
    ("ki", 0.02, {"kp": 2.0, "kd": -1.0}),
    ("kdd", 0.3, {"kd": 1.0, "filter_rad_s": -1.0}),
)


def scales_output(path: str) -> bool:
    return path in ("kp", "ki", "kd", "kdd") or path.startswith("outputs.")


class Space:
    """The tunable gains of one axis's law. Each keeps the sign that it has in the config."""

    def __init__(self, config: Config, law: Feedback, axis: str, keep: Collection[str]) -> None:
        self.law, self._pace = law, pace_rad_s(config)
        starts = {path: self._start(config, axis, path) for path in law.tunable if path not in keep}
        starts = {path: value for path, value in starts.items() if value}
        self.paths = tuple(starts)
        values = np.array(list(starts.values()))
        self._signs, self.start = np.sign(values), np.log(np.abs(values))
        habits = np.array([self._habit(config, path) for path in self.paths]).reshape(-1, 3)
        self._steps, low, high = habits.T
        self._low, self._high = np.fmin(np.log(low), self.start), np.fmax(np.log(high), self.start)
        self._floors = list(self._floors_below_start())
        self._loud = np.array([scales_output(path) for path in self.paths], float)
        self._quick = np.array([path not in SLOW_TO_SHOW for path in self.paths], float)
        self._wires = np.array(["." in path for path in self.paths], float)
        self._fastest = max(self._pace, min(10 * self._pace, config.rate_hz / 5))
        output_range = np.ptp(config.place(axis).output_limits)
        stiffness = output_range / np.ptp(axis_plan(config, axis).wide)
        self._stiffness = float(stiffness) if np.isfinite(stiffness) else abs(law.kp) or 1.0

    @property
    def covariance(self) -> Matrix:
        together = [[way.get(path, 0.0) for path in self.paths] for way in TOGETHER]
        ways = np.array([SHARED_STEP * self._loud, *together])
        return np.asarray(np.diag(self._steps**2) + ways.T @ ways)

    @property
    def idle(self) -> Vector:
        """A loop too soft to upset anything."""
        return self._scaled(1e-4)

    def bounded(self, point: Vector) -> Vector:
        """No term may vanish beside the others, as the search could not find its way back."""
        inside: Vector = point.clip(self._low, self._high)
        for term, log_share, powers in self._floors:
            inside[term] = max(inside[term], log_share + powers @ inside)
        return inside

    def astray(self, point: Vector) -> float:
        """A cost that leads a point back inside the bounds."""
        return 0.1 * float(np.square(point - self.bounded(point)).sum())

    def gains(self, point: Vector) -> dict[str, float | None]:
        values = self._signs * np.exp(self.bounded(point))
        return {p: rounded(v) for p, v in zip(self.paths, values, strict=True)}

    def guess(self, random: Generator) -> Vector:
        """The config's loop at another strength or, as that may be all wrong, any plausible one."""

        def between(low: float, high: float) -> float:
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        if random.random() < (0.7 if self._wires.any() else 0.2):  # rules hide their own gain
            own = self._scaled(between(0.05, 20))
            jump = random.multivariate_normal(np.zeros(len(own)), self.covariance)
            return self.bounded(own + 3.0 * jump * self._quick)
        kp, rad_s = self._stiffness * between(0.05, 15), between(0.5 * self._pace, self._fastest)
        kd = kp / rad_s * between(0.3, 8)
        pid = {
            "kp": kp,
            "ki": kp**2 / kd * between(0.03, 0.6),
            "kd": kd,
            "kdd": kd / self._pace * between(0.05, 2),
            "filter_rad_s": self._fastest * between(0.4, 2),
            "rolloff_rad_s": self._fastest * between(0.4, 4),
            "filter_damping": 0.4,
            "b": 1.0,
            "c": 1.0,
        }
        point = self.start + 1.5 * self._wires * random.normal(size=len(self.start))
        for i, path in enumerate(self.paths):
            point[i] = math.log(pid[path]) if path in pid else point[i]
        return self.bounded(point)

    def strengths(self) -> list[Vector]:
        """The config's own loop, which may suit the rig in all but its strength."""
        return [self._scaled(factor) for factor in np.geomspace(0.2, 2.5, 10)]

    def _floors_below_start(self) -> Iterator[tuple[int, float, Vector]]:
        """`FLOORS` in logarithms, lowered where the config's own gains need it."""
        for name, share, by_name in FLOORS:
            if {name, *by_name} <= set(self.paths):
                term = self.paths.index(name)
                powers = np.array([by_name.get(path, 0.0) for path in self.paths])
                own = self.start[term] - powers @ self.start if value_at(self.law, name) else np.inf
                yield term, min(math.log(share), own), powers

    def _scaled(self, factor: float) -> Vector:
        point: Vector = self.start + math.log(factor) * self._loud
        return point

    def _start(self, config: Config, axis: str, path: str) -> float:
        """A term that the config leaves out starts small, beside the proportional one."""
        value = self.law.implied(config.place(axis)).get(path) or value_at(self.law, path)
        shares = {"ki": 0.2 * self._pace, "kd": 0.1 / self._pace, "kdd": 0.01 / self._pace**2}
        return value or self.law.kp * shares.get(path, 0.0)

    def _habit(self, config: Config, path: str) -> Habit:
        habit = HABITS.get(path, Habit())
        if path == "learning_rad_s":
            return habit._replace(low=self._pace / 2, high=min(5 * self._pace, config.rate_hz))
        if path.endswith("_rad_s"):
            return habit._replace(low=self._pace / 2, high=math.pi * config.rate_hz)
        return habit


def rounded(gain: float) -> float:
    return float(f"{gain:.{FIGURES}g}")


def value_at(section: Any, path: str) -> float:
    for name in path.split("."):
        section = dict(section)[name]
    return float(section)


def with_gains(config: Config, gains: Gains) -> Config:
    """The config with other gains in its chosen controller."""
    return revise(config, dotted(config.controller, gains))


def dotted(controller: str, gains: Gains) -> dict[str, float | None]:
    return {
        f"controllers.{controller}.{axis}.{path}": value
        for axis, values in gains.items()
        for path, value in values.items()
    }


def louder(config: Config, factor: float) -> Config:
    """The feedback as it would act on a plant with `factor` times the gain."""
    gains: Gains = {
        axis: {path: factor * value_at(law, path) for path in law.tunable if scales_output(path)}
        for axis, law in config.controllers[config.controller].items()
        if isinstance(law, Feedback)
    }
    return with_gains(config, gains)
