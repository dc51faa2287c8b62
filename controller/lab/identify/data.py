"""The part of a run that a plant can be fitted to, on an even grid of time."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from controller.runtime.rows import Columns
from controller.runtime.states import MOVING
from controller.runtime.storage.runs import Run
from plants.base import Plant
from support.errors import InputError
from support.records import Matrix, Vector

MIN_STEPS = 300  # in one stretch, and several times as many in all
MAX_STEPS = 60_000  # more would take minutes, and add little
MAX_LOST_TICKS = 100


@dataclass(frozen=True)
class Stretch:
    """An unbroken time under power. The columns are the plant's channels."""

    t: Vector
    commands: Matrix  # the mean over the step that starts at `t`
    measured: Matrix  # NaN where there was no new sample

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.t[rows], self.commands[rows], self.measured[rows])

    def delayed(self, steps: float) -> Matrix:
        """The commands as they reach the plant."""
        index = np.arange(len(self), dtype=float)
        return np.column_stack([np.interp(index - steps, index, u) for u in self.commands.T])


@dataclass(frozen=True)
class Recording:
    dt: float
    stretches: tuple[Stretch, ...]
    cut_short: bool = False  # whether the run goes on after the last stretch

    @property
    def steps(self) -> int:
        return sum(map(len, self.stretches))

    def first(self, steps: int) -> "Recording":
        kept = []
        for stretch in self.stretches:
            if steps > 0:
                kept.append(stretch[:steps])
            steps -= len(stretch)
        return Recording(self.dt, tuple(kept), steps < 0)

    def readings(self, channel: int) -> Vector:
        measured = np.concatenate([each.measured[:, channel] for each in self.stretches])
        return np.extract(np.isfinite(measured), measured)

    @property
    def sample_hz(self) -> float:
        samples = sum(np.isfinite(each.measured).any(axis=1).sum() for each in self.stretches)
        return float(samples / self.steps / self.dt)


def read_recording(run: Run, plant: type[Plant], start_s: float, end_s: float) -> Recording:
    """Ticks that are much shorter than the plant needs are merged."""
    stride = max(1, math.floor(plant.step_s * run.rate_hz + 1e-9))
    wanted = ["tick", "fresh", "idle_rows", *run.axes, *(f"{axis}_u" for axis in run.axes)]
    blocks, ticks = [], 0
    for block in run.blocks(start_s, end_s):
        powered = np.isin(block["state"], MOVING)
        block["idle_rows"] = np.cumsum(~powered)
        blocks.append({name: block[name][powered] for name in wanted})
        if (ticks := ticks + powered.sum()) > MAX_STEPS * stride:
            break
    if not blocks:
        raise run.nothing_between(start_s, end_s)
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in wanted}
    stalled, stopped = np.diff(columns["tick"]) > MAX_LOST_TICKS, np.diff(columns["idle_rows"]) > 0
    breaks = np.flatnonzero(stalled | stopped) + 1
    parts = (
        {name: values[rows] for name, values in columns.items()}
        for rows in np.split(np.arange(ticks), breaks)
        if len(rows) >= MIN_STEPS * stride
    )
    stretches = tuple(_stretch(part, plant, run.rate_hz, stride) for part in parts)
    recording = Recording(stride / run.rate_hz, stretches).first(MAX_STEPS)
    if recording.steps < 3 * MIN_STEPS:
        raise InputError(
            f"{run.folder}: armed for {ticks / run.rate_hz:.3g} s, which is too short to fit; "
            f"record at least {3 * MIN_STEPS * recording.dt:.3g} s without a break"
        )
    return recording


def _stretch(columns: Columns, plant: type[Plant], rate_hz: float, stride: int) -> Stretch:
    """Through lost ticks, the rig kept its last command."""
    recorded = columns["tick"]
    ticks = np.arange(recorded[0], recorded[-1] + 1)
    ticks = ticks[: len(ticks) // stride * stride]
    row = np.searchsorted(recorded, ticks, side="right") - 1
    fresh = ((recorded[row] == ticks) & columns["fresh"][row]).reshape(-1, stride)
    sampled = row[np.arange(0, len(row), stride) + fresh.argmax(axis=1)]  # the first in each step
    commands = np.zeros((len(fresh), len(plant.channels)))
    measured = np.full_like(commands, np.nan)
    for i, axis in enumerate(plant.channels):
        if axis in columns:
            commands[:, i] = columns[f"{axis}_u"][row].reshape(-1, stride).mean(axis=1)
            readings = columns[axis][sampled]
            measured[:, i] = np.where(fresh.any(axis=1) & np.isfinite(readings), readings, np.nan)
    return Stretch(ticks[::stride] / rate_hz, commands, measured)
