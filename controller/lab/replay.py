"""Recomputing a run from its measurements and commands, to check it against its outputs."""

from collections import deque
from typing import Any

import numpy as np

from controller.lab.simulation import Tick, call_with_tick
from controller.runtime.config.reader import load_recorded_config
from controller.runtime.layout import Memory, Tuning, build
from controller.runtime.machine import Event, Machine
from controller.runtime.rows import Frame, Rows, Sample
from controller.runtime.states import MOVING
from controller.runtime.storage import runs
from controller.runtime.storage.checkpoints import load_learning
from support.jit import kernel
from support.records import Records


def replay(run: runs.Run) -> dict[str, Any]:
    """Compare every recorded output with a recomputed one."""
    machine = Machine(load_recorded_config(run.folder / runs.CONFIG))
    if (learned := run.folder / runs.LEARNED_AT_START).exists():
        load_learning(machine, learned)
    commands = deque(each for each in run.events() if each["event"] == "command")
    ticks = differing = 0
    largest, first_t, gap_t = 0.0, None, None
    last = Frame.new(tick=-1)
    for columns in run.blocks():
        recorded = Rows.from_columns(columns, run.axes)
        if (gap := _first_gap(recorded, last)) is not None:
            gap_t, recorded = float(recorded.frames["t"][gap]), recorded.where(slice(gap))
        again = Rows(recorded.frames.copy(), recorded.samples.copy())
        again.samples["u"] = np.nan
        _recompute(run, machine, again, commands)
        difference = np.abs(again.samples["u"] - recorded.samples["u"]).max(axis=1)
        wrong = (difference != 0) | (again.frames["state"] != recorded.frames["state"])
        if first_t is None and wrong.any():
            first_t = float(recorded.frames["t"][wrong.argmax()])
        ticks, differing = ticks + len(wrong), differing + int(wrong.sum())
        largest = float(difference.max(initial=largest))
        if gap_t is not None:
            break
        last = recorded.frames[-1]
    return {
        "ok": ticks > 0 and not differing and gap_t is None,
        "ticks": ticks,
        "differing_ticks": differing,
        "largest_difference": largest,
        "first_difference_t": first_t,
        "rows_missing_before_t": gap_t,
    }


def _first_gap(rows: Rows, last: Frame) -> int | None:
    """Rows may be missing while the motors are off; in flight, nothing after them can match."""
    frames = rows.frames
    skipped = np.diff(frames["tick"], prepend=last.tick) != frames["lost"] + 1
    moving = np.isin(np.append(last.state, frames["state"][:-1]), MOVING)
    return int(gaps[0]) if len(gaps := np.flatnonzero(skipped & moving)) else None


def _recompute(run: runs.Run, machine: Machine, rows: Rows, commands: deque[Event]) -> None:
    ticks, done = np.ascontiguousarray(rows.frames["tick"]), 0
    while done < len(ticks):
        while commands and commands[0]["tick"] <= ticks[done]:
            _obey(run, machine, commands.popleft())
        until = int(np.searchsorted(ticks, commands[0]["tick"])) if commands else len(ticks)
        call_with_tick(tick_each, machine, rows.where(slice(done, until)))
        done = until


def _obey(run: runs.Run, machine: Machine, command: Event) -> None:
    keys = ("axis", "value", "name", "on", "fault", "rewind")
    arguments = {key: command[key] for key in keys if key in command}
    if "config" in command:
        arguments["tuning"] = build(load_recorded_config(run.folder / command["config"]))[0]
    machine.obey(command["verb"], arguments)


@kernel
def tick_each(
    tick: Tick,
    tuning: Tuning,
    memory: Memory,
    frames: Records[Frame],
    samples: Records[Records[Sample]],
) -> None:
    for k in range(len(frames)):
        tick(tuning, memory, frames[k], samples[k])
