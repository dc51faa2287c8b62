"""What `tune` minimises: one cost for the whole rig, from a few short trials with one seed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from controller.lab.scenarios import Scenario, Stage, scenario
from controller.lab.scenarios_defaults import axis_plan, pace_rad_s
from controller.lab.trials import Trial, fly
from controller.lab.tune.inertia import without_easing
from controller.lab.tune.space import louder
from controller.laws.anfis import MISFIT_S
from controller.runtime.config.reader import revise
from controller.runtime.config.resolved import Config
from controller.runtime.config.settings import WatchSettings
from support.errors import InputError
from support.records import Vector

FIRST = "first steps"  # scored from rest and unlearned, as a first flight is
WEIGHTS = {"sines": 1, "steps": 1, "change": 1, "gust": 1, "noise": 0.5, FIRST: 0.7, "own": 1}
# As shares of a scenario's usual length: the time to learn in, and then the time that is scored.
BRIEFS = {
    "sines": (1 / 6, 1 / 4),
    "steps": (1 / 3, 1 / 3),
    FIRST: (0, 1 / 4),
    "change": (1 / 6, 1 / 6),
    "gust": (1 / 6, 1 / 6),
    "noise": (1 / 9, 1 / 6),
    "stress": (1 / 6, 1 / 9),  # by when an oscillation has grown
}
GLANCE = ("noise", FIRST, "more gain")
USUAL_ACTIVITY = 0.3  # of the output's range, per radian of the rig's pace
ALLOWANCE = 1.2  # times the activity of the controller that sets the limit
ACTIVITY_WEIGHT = 0.02  # so that, below the limit, a calmer loop wins a tie
EXCESS_WEIGHT = 0.5
RINGING = 1.4
FINE = 0.5  # for each trial that faults
BALANCE = 0.5  # the power of the axes' errors that is added up
DIVERGED = 1e30  # stands for an error or an activity that is not finite
UNWATCHED = WatchSettings(runaway=1e300, frozen_s=(1e300, 1e300))


@dataclass(frozen=True)
class Stress:
    """A scenario on a rig that is worse than its model."""

    scenario: str
    gain: float
    weight: float


def stresses(gain_margin: float) -> dict[str, Stress]:
    return {
        "more delay": Stress("delay", min(1.2, gain_margin), weight=0.7),
        "more gain": Stress("steps", gain_margin, weight=0.4),
        "less gain": Stress("sines", 0.6, weight=0.2),
    }


@dataclass(frozen=True)
class Limits:
    activity: Mapping[str, float] = field(default_factory=dict)  # for some axes
    activity_of: str | None = None  # the controller that sets it for the others
    gain_margin: float = 1.8


class Exam:
    """The trials of one seed."""

    def __init__(self, config: Config, limits: Limits, seed: int) -> None:
        self._config, self._limits = config, limits
        self._stresses = stresses(limits.gain_margin)
        names = [name for name in WEIGHTS if name != "own" or _has_own_scenario(config)]
        kinds = {name: name for name in names} | {FIRST: "steps"}
        self._tests = {n: _brief(scenario(config, kind, seed), n) for n, kind in kinds.items()}
        for name, stress in self._stresses.items():
            self._tests[name] = _brief(scenario(config, stress.scenario, seed), "stress")
        self._unwatched = {name: _unwatched(test) for name, test in self._tests.items()}
        self._log_ranges = np.log([np.ptp(axis_plan(config, axis).wide) for axis in config.axes])
        self.scenarios = tuple(names)
        self.ceilings = {name: self._ceiling(name) for name in names}
        usual = np.maximum(self.ceilings["sines"], self.ceilings["steps"])
        for name, stress in self._stresses.items():  # beyond this, the loop is ringing
            self.ceilings[name] = RINGING * stress.gain * usual

    def sit(self, candidate: Config) -> dict[str, Trial]:
        papers = self._papers(candidate, self._tests)
        return {name: _fly(self._tests[name], rig) for name, rig in papers}

    def cost(self, candidate: Config) -> float:
        """A trial that faults is fined and flown again unwatched, so that wrecks too have ranks."""
        trials, fines = {}, 0.0
        for name, rig in self._papers(candidate, self._tests):
            trials[name] = _fly(self._tests[name], rig)
            if trials[name].fault:
                trials[name], fines = _fly(self._unwatched[name], rig), fines + FINE
        return self.mark(trials) + fines

    def _papers(self, candidate: Config, names: Iterable[str]) -> Iterator[tuple[str, Config]]:
        uneased = without_easing(candidate)  # the margins must hold before learning has helped
        for name in names:
            stress = self._stresses.get(name)
            yield name, louder(uneased, stress.gain) if stress else candidate

    def mark(self, trials: Mapping[str, Trial]) -> float:
        """The mean logarithm of the error, plus penalties for whatever passes a limit."""
        weights = WEIGHTS | {name: stress.weight for name, stress in self._stresses.items()}
        errors, activities = np.swapaxes([_logs(trial) for trial in trials.values()], 0, 1)
        logs = errors - self._log_ranges + ACTIVITY_WEIGHT * activities
        by_axis = np.average(logs, axis=0, weights=[weights[name] for name in trials])
        excess = np.maximum(0.0, activities - np.log([self.ceilings[name] for name in trials]))
        # Coupled axes can trade one's error for the other's at an even rate, which leaves the sum
        # of their logarithms no clear optimum. A sum of powers prefers the balanced one.
        whole = np.logaddexp.reduce(BALANCE * by_axis) / BALANCE
        return float(whole + EXCESS_WEIGHT * excess.sum(axis=0).mean())

    def glance(self, candidate: Config) -> float:
        """A rough cost, from the three trials that limit a loop most, at a quarter of the price."""
        papers = self._papers(candidate, GLANCE)
        return self.mark({name: _fly(self._unwatched[name], rig) for name, rig in papers})

    def _ceiling(self, name: str) -> Vector:
        config, other = self._config, self._limits.activity_of
        if name == FIRST:
            return np.full(len(config.axes), np.inf)
        if other:
            trial = fly(self._unwatched[name], other)
            if trial.fault:
                raise InputError(f"--activity-of {other}: it faults in '{name}'; tune it first")
            usual = ALLOWANCE * trial.activity
        else:
            ranges = [np.ptp(config.place(axis).output_limits) for axis in config.axes]
            usual = USUAL_ACTIVITY * pace_rad_s(config) * np.array(ranges)
        given = self._limits.activity
        return np.array([given.get(axis, usual[i]) for i, axis in enumerate(config.axes)])


def _has_own_scenario(config: Config) -> bool:
    """Whether the config asks for something that `steps` does not already try."""
    sim = config.sim_settings
    same = all(each.reference == axis_plan(config, n).steps for n, each in config.axes.items())
    return bool(sim.gusts or sim.changes or not same)


def _fly(test: Scenario, candidate: Config) -> Trial:
    return fly(test, candidate.controller, candidate.controllers[candidate.controller])


def _unwatched(test: Scenario) -> Scenario:
    def stage(old: Stage) -> Stage:
        free = {"limits": None, "watch": UNWATCHED}
        axes = {name: axis.model_copy(update=free) for name, axis in old.config.axes.items()}
        return Stage(replace(old.config, axes=axes), old.seconds)

    return replace(test, stages=tuple(map(stage, test.stages)))


def _brief(test: Scenario, kind: str) -> Scenario:
    """The scenario with less time to learn in, and less to be scored on."""
    if kind not in BRIEFS:
        return test
    lead_s, scored_s = (share * test.seconds for share in BRIEFS[kind])
    lead_s = lead_s and max(lead_s, 1.5 * MISFIT_S)  # only then can an `anfis` law be surprised
    config, cut = test.stages[0].config, test.seconds - test.scored_s - lead_s
    sim, key = config.sim_settings, f"drivers.{config.sim_driver}"
    sooner = {f"{key}.changes.{i}.at_s": each.at_s - cut for i, each in enumerate(sim.changes)}
    sooner |= {f"{key}.gusts.from_s": sim.gusts.from_s - cut} if sim.gusts else {}
    return Scenario(test.name, (Stage(revise(config, sooner), lead_s + scored_s),), scored_s)


def _logs(trial: Trial) -> Vector:
    """The error and the activity, by axis. Of two loops that diverge, the slower ranks better."""
    wreck = DIVERGED * (1.0 + 1.0 / (1.0 + trial.fault["t"])) if trial.fault else DIVERGED
    with np.errstate(all="ignore"):
        return np.log(np.fmin([trial.error, trial.activity], wreck) + 1e-12)
