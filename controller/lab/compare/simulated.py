"""Pairs from the simulator: every controller meets every scenario with the same seeds."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from controller.lab.compare.comparison import Comparison, Flight, Pair
from controller.lab.compare.metrics import Track, measure
from controller.lab.compare.statistics import check_pairs
from controller.lab.scenarios import SCENARIOS, scenario
from controller.lab.simulation import Simulation
from controller.lab.trials import Trial, fly
from controller.runtime.config.resolved import Config
from support.errors import InputError, suggest


def usual_pair(config: Config, candidate: str | None = None) -> list[str]:
    """The candidate, or else the config's controller, against the fallback if that is another."""
    usual = [config.controller, config.settings.fallback or config.controller]
    if usual[0] == usual[1] and len(config.controllers) == 2:  # the other one is on trial
        usual = sorted(config.controllers, key=lambda name: name == config.controller)
    candidate = candidate or usual[0]
    if not (baselines := [name for name in usual if name != candidate]):
        known = ", ".join(config.controllers)
        raise InputError(f"name two controllers after the config; {config.name} has {known}")
    return [candidate, baselines[-1]]


def compare_simulated(
    config: Config,
    controllers: Sequence[str],
    scenarios: Sequence[str],
    seeds: range,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Comparison:
    if unknown := [name for name in controllers if name not in config.controllers]:
        cure = suggest(unknown[0], config.controllers)
        raise InputError(f"{config.path}: there is no controller '{unknown[0]}'; {cure}")
    check_pairs(len(seeds), "raise --seeds")
    seconds = {name: scenario(config, name, seeds[0]).seconds for name in scenarios}
    Simulation(config).advance(0)  # compile once, and not in every thread

    def pair(name: str, seed: int) -> Pair:
        test, drawn = scenario(config, name, seed), seed == seeds[0]
        return Pair(f"seed {seed}", [_flight(fly(test, c), config, drawn) for c in controllers])

    longest_first = sorted(seconds, key=lambda name: -seconds[name])
    jobs = [(name, seed) for name in longest_first for seed in seeds]
    pairs: dict[str, list[Pair]] = {name: [] for name in seconds}
    done = 0.0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for (name, _), flown in zip(jobs, pool.map(pair, *zip(*jobs, strict=True)), strict=True):
            pairs[name].append(flown)
            done += seconds[name]
            on_progress(done / sum(seconds.values()) / len(seeds))
    return Comparison(
        config.name,
        f"the simulated plant {config.sim_settings.plant}, seeds {seeds[0]} to {seeds[-1]}",
        controllers,
        {name: axis.unit for name, axis in config.axes.items()},
        {name: SCENARIOS[name] for name in pairs},
        pairs,
    )


def _flight(trial: Trial, config: Config, drawn: bool) -> Flight:
    if fault := trial.fault:
        return Flight({}, f"at {fault['t']:.4g} s, {fault['message']}")
    frames, samples = trial.rows
    tracks = {
        axis: Track(frames["t"], *(samples[f][:, i] for f in ("setpoint", "ref", "true", "u")))
        for i, axis in enumerate(config.axes)
    }
    figures = {axis: measure(track, 1.0 / trial.rate_hz) for axis, track in tracks.items()}
    return Flight(figures, tracks=tracks if drawn else None)
