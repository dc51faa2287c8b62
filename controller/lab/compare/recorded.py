"""Pairs from recorded runs, which must have followed the same references."""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from controller.lab.compare.comparison import Comparison, Flight, Pair
from controller.lab.compare.metrics import Track, measure
from controller.lab.compare.statistics import check_pairs
from controller.runtime.states import State
from controller.runtime.storage.runs import ABOUT, Run, open_run, runs_under
from support.errors import InputError

SCENARIO = "recorded"
SAME_LENGTH = 0.9
SAME_SHAPE = 0.01  # of the reference's size; shaping starts from wherever the rig was
SEEDS_CURE = "record each controller with the same config and the same --seed values"
Group = tuple[str, list[Run]]


@dataclass(frozen=True)
class _Armed:
    """A run from its first arming, for as long as the same controller kept flying."""

    run: Run
    ticks: np.ndarray  # since arming
    tracks: dict[str, Track]
    fault: str | None


def compare_recorded(
    folders: Sequence[Path],
    start_s: float = 0.0,
    end_s: float = math.inf,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Comparison:
    """Each folder holds one controller's runs; or all are runs, and are grouped by controller."""
    if not (start_s < end_s and end_s > 0):
        raise InputError(f"--from {start_s:g} --to {end_s:g} is no time; both count from arming")
    groups = _groups(folders)
    everything = [run for _, runs in groups for run in runs]
    first = everything[0]
    for run in everything:
        if (run.axes, run.rate_hz) != (first.axes, first.rate_hz):
            raise InputError(
                f"{run.folder} and {first.folder} have different axes or rates; "
                "compare runs of one rig"
            )
    counts = [len(runs) for _, runs in groups]
    check_pairs(min(counts), "record more runs of each controller")
    if len(set(counts)) > 1:
        held = ", ".join(f"{name} has {len(runs)}" for name, runs in groups)
        raise InputError(f"the runs do not pair up: {held}; {SEEDS_CURE}")
    exact = all(f"{run.axes[0]}_true" in next(run.blocks(), {}) for run in everything)
    pairs: list[Pair] = []
    seen: dict[tuple[int, bytes], Run] = {}
    for runs in zip(*(runs for _, runs in groups), strict=True):
        flights = [_armed(run, exact, end_s) for run in runs]
        for index, flight in enumerate(flights):
            digest = hashlib.sha256(
                b"".join(t.u.tobytes() + t.output.tobytes() for t in flight.tracks.values())
            )
            if twin := seen.get((index, digest.digest())):
                raise InputError(
                    f"{flight.run.folder} and {twin.folder} hold the same data, which can count "
                    "only once; give each run of a controller its own --seed"
                )
            seen[index, digest.digest()] = flight.run
        pairs.append(_pair(flights, start_s, drawn=not pairs))
        on_progress(len(pairs) / counts[0])
    drivers = ", ".join(sorted({_label(run.about["driver"]) for run in everything}))
    return Comparison(
        _label(first.about["rig"]),
        f"recorded runs (driver {drivers}), on their {'true' if exact else 'measured'} outputs",
        [name for name, _ in groups],
        {axis: about["unit"] for axis, about in first.about["axes"].items()},
        {SCENARIO: f"the runs' own references, from {start_s:g} s after arming"},
        {SCENARIO: pairs},
    )


def _groups(folders: Sequence[Path]) -> list[Group]:
    groups: list[Group] = []
    if all((folder / ABOUT).exists() for folder in folders) or len(folders) == 1:
        runs = [run for folder in folders for run in _runs_in(folder)]
        for name in dict.fromkeys(run.about["controller"] for run in runs):
            groups.append((name, [run for run in runs if run.about["controller"] == name]))
        if len(groups) == 1:
            check_pairs(len(runs) // 2, "record more runs of each controller")
            raise InputError(
                f"all these runs are of the controller '{groups[0][0]}'; to compare two sets of "
                "them, put each set in a folder, and give the two folders"
            )
    else:
        groups = [(folder.resolve().name, _runs_in(folder)) for folder in folders]
    return [
        (_label(name), sorted(runs, key=lambda run: (run.about["seed"], run.about["started"])))
        for name, runs in groups
    ]


def _runs_in(folder: Path) -> list[Run]:
    if not (found := [folder] if (folder / ABOUT).exists() else runs_under(folder)):
        raise InputError(f"{folder}: holds no runs; give a run, or a folder of runs")
    return [open_run(each) for each in found]


def _label(name: object) -> str:
    """A folder can have any name, and this one goes into spreadsheets and terminals."""
    return re.sub(r"^\W|[^\w.-]", "_", str(name))[:64] or "_"


def _armed(run: Run, exact: bool, end_s: float) -> _Armed:
    columns = run.columns()
    armed = columns["state"] == State.ARMED
    if not armed.any():
        raise InputError(f"{run.folder}: it was never armed; leave it out, with its partner")
    begin = int(armed.argmax())
    ticks = columns["tick"] - columns["tick"][begin]
    steady = armed & (columns["controller"] == columns["controller"][begin])
    steady &= ticks < end_s * run.rate_hz
    end = begin + int(np.append(steady[begin:], False).argmin())
    fault = None
    if end < len(armed) and ticks[end] < end_s * run.rate_hz:
        since, until = columns["t"][begin], columns["t"][end] + 1e-5
        for event in run.events():
            if event["event"] in ("fault", "fallback") and since <= event["t"] <= until:
                fault = f"at {event['t'] - since:.4g} s, {event['message']}"
    tracks = {}
    for axis in run.axes:
        names = f"{axis}_setpoint", f"{axis}_ref", axis + "_true" * exact, f"{axis}_u"
        signals = (columns[name][begin:end] for name in names)
        tracks[axis] = Track(ticks[begin:end] / run.rate_hz, *signals)
    return _Armed(run, ticks[begin:end], tracks, fault)


def _pair(flights: Sequence[_Armed], start_s: float, drawn: bool) -> Pair:
    for other in flights[1:]:
        _check_references(flights[0], other)
    finished = sorted((f for f in flights if not f.fault), key=lambda flight: flight.ticks[-1])
    dt = 1.0 / flights[0].run.rate_hz
    last_s = finished[0].ticks[-1] * dt if finished else math.inf
    if finished and last_s < SAME_LENGTH * finished[-1].ticks[-1] * dt:
        raise InputError(
            f"{finished[0].run.folder} flew for {last_s + dt:.4g} s, but {finished[-1].run.folder} "
            f"for {(finished[-1].ticks[-1] + 1) * dt:.4g} s; score both up to one time with --to"
        )
    if last_s < start_s + dt:
        raise finished[0].run.nothing_between(start_s, math.inf)

    def scored(flight: _Armed) -> Flight:
        if flight.fault:
            return Flight({}, flight.fault)
        rows = slice(*np.searchsorted(flight.ticks * dt, [start_s - dt / 2, last_s + dt / 2]))
        tracks = {a: Track(*(each[rows] for each in track)) for a, track in flight.tracks.items()}
        figures = {axis: measure(track, dt) for axis, track in tracks.items()}
        return Flight(figures, tracks=tracks if drawn else None)

    name = " and ".join(_label(flight.run.folder.resolve().name) for flight in flights)
    return Pair(name, [scored(flight) for flight in flights])


def _check_references(one: _Armed, other: _Armed) -> None:
    ticks, ours, theirs = np.intersect1d(one.ticks, other.ticks, True, return_indices=True)
    for axis in one.tracks if len(ticks) else ():
        a, b = one.tracks[axis], other.tracks[axis]
        differs = ~np.isclose(a.setpoint[ours], b.setpoint[theirs], rtol=1e-9, atol=1e-12)
        if not (differs.any() or one.fault or other.fault):
            size = max(np.ptp(a.ref), np.ptp(b.ref), np.abs(a.ref).max())
            differs = np.abs(a.ref[ours] - b.ref[theirs]) > SAME_SHAPE * size
            differs[: len(ticks) // 2] = False
        if differs.any():
            raise InputError(
                f"{one.run.folder} and {other.run.folder} have different references for {axis}, "
                f"from {a.t[ours[differs.argmax()]]:.4g} s after arming, so they are no pair; "
                f"{SEEDS_CURE}"
            )
