"""The `anfis` law's section of the config."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from controller.fuzzy.model import FuzzySet, Model, Variable
from controller.fuzzy.packing import unpack
from controller.laws.anfis import DIRECTION, HEAD, MISFIT, MOTION, OFFSET, OUTPUT, AnfisTuning, Tap
from controller.laws.base import Place
from controller.laws.filters import butterworth
from controller.laws.pid import FEEDBACK_GAINS, Bandwidth, Feedback
from controller.learning import online
from support.errors import suggest
from support.records import Record, Vector
from support.settings import NonNegative, Number, Positive, Settings
from support.yaml_text import Key

DERIVATIVES = ("", "_rate", "_accel", "_jerk")
DIRECTIONS = ("_direction", "_direction_rate")
CREEP_SHARE = 0.05  # of the rate's scale
COUPLING = 3.5  # the bandwidth of another axis's output, as a multiple of learning_rad_s
LESSON_RAD = 0.15  # the time between lessons, times the bandwidth of what is learned from
MAX_RULES = 10_000
RULE_COST_S = 0.1e-6  # to fire, evaluate and train one rule, on a slow PC


class Signal(NamedTuple):
    axis: str
    order: int
    source: int

    @property
    def needs_shaping(self) -> bool:
        return self.order > 0 or self.source == DIRECTION


class Input(Settings):
    scale: Positive  # how far it usually swings
    centre: Number = 0.0
    sets: Annotated[int, Field(ge=1, le=online.MAX_SETS)] = 1  # 1: in the consequents only


class Anfis(Feedback):
    inputs: Annotated[dict[str, Input], Field(min_length=1, max_length=online.MAX_INPUTS)]
    creep_speed: Bandwidth | None = None  # the rate at which `_direction` is 0.7
    inertia: Positive | None = None  # feedback eases where less output than this accelerates by 1
    learn: bool = True
    learning_rad_s: Bandwidth = 3.0  # the bandwidth of the signals that it learns from
    lesson_s: NonNegative | None = None  # the time between lessons; 0 for every tick
    memory_s: Positive = 30.0
    covariance: Annotated[Positive, Field(le=1e9)] = 200.0
    huber: Positive = 3.0  # a residual counts at most this many times the usual one
    min_excitation: NonNegative = 0.1
    offset_s: Positive = 10.0
    surprise: Positive = 4.0  # a residual this many times the usual one is a new load
    recovery_rate: NonNegative | None = None  # how fast that is taken up, per second
    rescale_rate: NonNegative = 0.3
    premise_rate: NonNegative = 1.0
    premise_slew: Positive = 0.1

    @property
    def tunable(self) -> tuple[str, ...]:
        rubs = any(name.endswith(DIRECTIONS) for name in self.inputs)
        learning = ("learning_rad_s", "covariance", *("creep_speed",) * rubs) * self.learn
        return self.in_use(*FEEDBACK_GAINS, "kdd", "rolloff_rad_s", *learning)

    def implied(self, place: Place) -> dict[str, float]:
        return super().implied(place) | {"creep_speed": self._creep_speed(place)}

    def problems(self, place: Place) -> Iterator[tuple[Key, str]]:
        signals = _signals(place)
        for name in self.inputs:
            if name not in signals:
                yield ("inputs", name), f"unknown signal; {suggest(name, signals)}"
            elif signals[name].needs_shaping and (axis := signals[name].axis) not in place.shaped:
                yield ("inputs", name), f"needs a smooth reference; set axes.{axis}.shaping_rad_s"
        if (rate := f"{place.axis}_rate") not in self.inputs:
            yield ("inputs",), f"needs {rate}, which tells when there is something to learn"
        if self.inertia and (accel := f"{place.axis}_accel") not in self.inputs:
            yield ("inertia",), f"needs {accel} among the inputs; add it, or remove this key"
        if self.memory_s * place.rate_hz < 10 * self._lesson_ticks(place):
            yield ("memory_s",), "is shorter than ten steps of learning; make it longer"
        rules = math.prod(each.sets for each in self.inputs.values())
        most = min(MAX_RULES, int(0.5 / place.rate_hz / len(place.axes) / RULE_COST_S))
        if rules > most:
            fits = f"at most {most:,} fit a tick at {place.rate_hz:g} Hz"
            yield ("inputs",), f"the grid has {rules:,} rules, and {fits}; use fewer `sets`"

    def tuning(self, place: Place) -> dict[str, Record]:
        signals, ticks = _signals(place), self._lesson_ticks(place)
        dt = ticks / place.rate_hz
        taps, filters = Tap.zeros(online.MAX_INPUTS), dict[tuple[str, int], int]()
        for index, (name, each) in enumerate(self.inputs.items()):
            axis, order, source = signals[name]
            taps[index] = Tap.new(
                axis=place.axes.index(axis),
                order=order,
                source=source,
                filter=filters.setdefault((axis, source), index),
                centre=each.centre,
                gain=1.0 / each.scale,
                excites=axis == place.axis and order in (1, 2) and source == MOTION,
            )
        tuning = AnfisTuning.new(
            feedback=self.feedback(place),
            count=len(self.inputs),
            taps=taps,
            filter=butterworth(self.learning_rad_s, 1.0 / place.rate_hz),
            creep_speed=self._creep_speed(place),
            coupling_gain=-math.expm1(-COUPLING * self.learning_rad_s / place.rate_hz),
            learn=self.learn,
            lesson_ticks=ticks,
            learning=online.Learning.new(
                sets=np.resize([each.sets for each in self.inputs.values()], online.MAX_INPUTS),
                forgetting=dt / self.memory_s,
                premise_gain=self.premise_rate * dt,
                premise_step=self.premise_slew * dt,
            ),
            huber=self.huber,
            min_excitation=self.min_excitation,
            offset_gain=dt / (dt + self.offset_s),
            rescale_gain=min(1.0, self.rescale_rate * dt),
            surprise=self.surprise,
            recovery_gain=-math.expm1(-self._recovery_rate * dt),
            low=place.output_limits[0],
            high=place.output_limits[1],
        )
        if self.inertia:
            accel = f"{place.axis}_accel"
            tuning.accel_input = list(self.inputs).index(accel)
            tuning.inertia = self.inertia * self.inputs[accel].scale
        return {"anfis": tuning}

    def new_block(self, place: Place) -> Vector:
        sets = tuple((name, each.sets) for name, each in self.inputs.items())
        block = np.concatenate([np.zeros(HEAD), _unlearned(sets)])
        self.learned(block)["covariances"] *= self.covariance
        return block

    def structure(self) -> Any:
        return [[name, each.centre, each.scale, each.sets] for name, each in self.inputs.items()]

    def learned(self, block: Vector) -> dict[str, Vector]:
        head = {"offset": block[OFFSET : OFFSET + 1], "misfit": block[MISFIT : MISFIT + 1]}
        return head | online.learned(block[HEAD:])

    def learned_inertia(self, block: Vector, axis: str) -> float:
        """The output per unit of acceleration, by the rules that fired last."""
        accel = f"{axis}_accel"
        slope = online.local_slope(block[HEAD:], list(self.inputs).index(accel))
        return slope / self.inputs[accel].scale

    def model(self, block: Vector, place: Place) -> Model:
        """The learned inverse model, from scaled inputs back to the rig's own units."""
        scaled = unpack(block[HEAD:], self._grid(place))
        centres, scales = np.array([(each.centre, each.scale) for each in self.inputs.values()]).T

        def in_units(variable: Variable, centre: float, scale: float) -> Variable:
            low, high = (centre + scale * end for end in variable.range)
            bells = tuple(
                replace(bell, params=(width * scale, exponent, centre + middle * scale))
                for bell in variable.sets
                for width, exponent, middle in [bell.params]
            )
            return Variable(variable.name, (low, high), bells)

        def plane(old: FuzzySet) -> FuzzySet:
            slopes = np.divide(old.params[:-1], scales)
            return replace(old, params=(*slopes, old.params[-1] + block[OFFSET] - slopes @ centres))

        output = scaled.outputs[0]
        span = place.output_limits if np.isfinite(place.output_limits).all() else output.range
        return replace(
            scaled,
            name=f"{place.axis}_inverse",
            inputs=tuple(map(in_units, scaled.inputs, centres, scales)),
            outputs=(Variable(output.name, span, tuple(map(plane, output.sets))),),
        )

    @property
    def _recovery_rate(self) -> float:
        return self.learning_rad_s / 2 if self.recovery_rate is None else self.recovery_rate

    def _creep_speed(self, place: Place) -> float:
        return self.creep_speed or CREEP_SHARE * self.inputs[f"{place.axis}_rate"].scale

    def _lesson_ticks(self, place: Place) -> int:
        lesson_s = LESSON_RAD / self.learning_rad_s if self.lesson_s is None else self.lesson_s
        return int(np.clip(lesson_s * place.rate_hz + 1e-9, 1, place.rate_hz + 1))

    def _grid(self, place: Place) -> Model:
        return online.grid_model(
            {n: each.sets for n, each in self.inputs.items()}, f"{place.axis}_u"
        )


@lru_cache(maxsize=8)  # `tune` asks thousands of times
def _unlearned(sets: tuple[tuple[str, int], ...]) -> Vector:
    return online.new_learner(online.grid_model(dict(sets), "u"), covariance=1.0)


def _signals(place: Place) -> dict[str, Signal]:
    own = place.axis
    signals = {own + end: Signal(own, order, DIRECTION) for order, end in enumerate(DIRECTIONS)}
    signals |= {f"{axis}_u": Signal(axis, 0, OUTPUT) for axis in place.axes if axis != own}
    return signals | {
        axis + end: Signal(axis, order, MOTION)
        for axis in place.axes
        for order, end in enumerate(DERIVATIVES)
    }
