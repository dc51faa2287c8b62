"""From a table or a run to rows for training: chosen columns, their lags, and the sample period."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from controller.learning.dynamics import MAX_LAG, lagged_name, signal_and_lag
from controller.learning.samples import MAX_INPUTS
from controller.runtime.states import State
from controller.runtime.storage.runs import open_run
from support.errors import InputError, suggest
from support.records import Matrix, Vector
from support.tables import Table, read_table

RUN_LAGS = 3
MAX_CELLS = 50_000_000
TIME_COLUMN = re.compile(r"(?:t|(?i:time|timestamp|seconds))(?:[\s_(\[/]+(\w+)[)\]]?)?")
SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "min": 60.0, "h": 3600.0}
LAG_RANGE = re.compile(r"(.+)\[k-([0-9]{1,4})\.\.([0-9]{1,4})\]")


@dataclass(frozen=True)
class Signals:
    """Named signals on a clock that may skip ticks. A missing value is NaN."""

    source: str
    names: Sequence[str]
    find: Callable[[str], str | None]  # a signal's own name, from the way a user typed it
    read: Callable[[str], Vector]
    ticks: NDArray[np.int64]
    period_s: float | None = None
    time_column: str | None = None
    axes: Sequence[str] = ()  # of a run
    is_text: Callable[[str], bool] = lambda _: False

    def resolve(self, name: str) -> tuple[str, int]:
        if own := self.find(name):
            return own, 0
        signal, lag = signal_and_lag(name)
        if not (own := self.find(signal)):
            raise InputError(f"{self.source}: no column '{signal}'; {suggest(signal, self.names)}")
        if abs(lag) > MAX_LAG:
            cure = f"stay within {MAX_LAG} steps, or take longer ones with --period"
            raise InputError(f"'{name}' is too far off; {cure}")
        return own, lag

    def column(self, name: str) -> Vector:
        return self.lagged(*self.resolve(name))

    def lagged(self, signal: str, lag: int) -> Vector:
        rows = np.searchsorted(self.ticks, self.ticks - lag).clip(max=len(self.ticks) - 1)
        return np.where(self.ticks[rows] == self.ticks - lag, self.read(signal)[rows], np.nan)

    def stride(self, period_s: float | None) -> int | None:
        """How many samples make that period: 1 if either is unknown, None if no whole number."""
        if not (period_s and self.period_s):
            return 1
        stride = round(min(period_s / self.period_s, 1e15))
        return stride if abs(stride * self.period_s - period_s) <= 0.02 * period_s else None

    def at_period(self, period_s: float) -> "Signals":
        """Every so many samples, but a run's commands are averaged over the step they act in."""
        if not 0 < period_s < 1e9:
            raise InputError(f"--period is {period_s:g}; give the seconds from step to step")
        if self.period_s is None:
            return replace(self, period_s=period_s)
        if not (stride := self.stride(period_s)):
            own = f"{self.source}: its samples are {self.period_s:g} s apart"
            raise InputError(f"{own}; give a --period that is a whole number of those")
        steps, phases = np.divmod(self.ticks - self.ticks[0], stride)
        kept = phases == 0

        def read(name: str) -> Vector:
            values = self.read(name)
            if name in (f"{axis}_u" for axis in self.axes):
                values = np.bincount(steps, values)[steps] / np.bincount(steps)[steps]
            return np.asarray(values[kept])

        return replace(self, read=read, ticks=steps[kept], period_s=period_s)


@dataclass(frozen=True)
class TrainingRows:
    x: Matrix
    y: Matrix
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, rows: slice) -> "TrainingRows":
        return replace(self, x=self.x[rows], y=self.y[rows])


def open_signals(path: Path, period_s: float | None = None) -> Signals:
    signals = _of_run(path) if path.is_dir() else signals_of(read_table(path))
    return signals if period_s is None else signals.at_period(period_s)


def _of_run(folder: Path) -> Signals:
    run = open_run(folder)
    columns = run.columns()
    armed = columns["state"] == State.ARMED
    if not armed.any():
        raise InputError(f"{folder}: the rig was never armed in this run; choose another")
    signals = {}
    for axis in run.axes:
        columns[f"{axis}_error"] = columns[f"{axis}_ref"] - columns[axis]
        for name in (axis + end for end in ("", "_u", "_error", "_ref", "_setpoint", "_true")):
            if name in columns:
                signals[name] = columns[name][armed]
    find = {name: name for name in signals}.get
    ticks, period_s = columns["tick"][armed], 1 / run.rate_hz
    return Signals(
        str(folder), [*signals], find, signals.__getitem__, ticks, period_s, axes=run.axes
    )


def signals_of(table: Table) -> Signals:
    def find(name: str) -> str | None:
        if name in table:
            return table.names[table.index(name)]
        return {str(n): own for n, own in enumerate(table.names, start=1)}.get(name)

    @cache
    def read(name: str) -> Vector:
        try:
            return table.column(name, allow_missing=True)
        except InputError as error:
            raise InputError(f"{error}; or choose other columns with --inputs") from None

    def is_text(name: str) -> bool:
        return not table.has_numbers(table.names.index(name))

    signals = Signals(table.source, table.names, find, read, np.arange(len(table)), is_text=is_text)
    for name in table.names:
        match = TIME_COLUMN.fullmatch(name)
        if not match or not (unit_s := SECONDS.get((match[1] or "").lower())):
            continue
        try:
            steps = np.diff(read(name))
        except InputError:  # dates, say
            return replace(signals, time_column=name)
        if np.sum(steps > 0) > 9 * np.sum(steps <= 0):
            ratios = np.where(steps < 0, np.inf, steps / np.nanmedian(steps))
            counts = np.nan_to_num(ratios.round().clip(1, 1e4), nan=1.0)
            period_s = float(f"{unit_s * np.nanmean(steps[counts == 1]):.6g}")
            ticks = np.cumsum([0, *counts], dtype=np.int64)
            return replace(signals, time_column=name, ticks=ticks, period_s=period_s)
    return signals


def typed_names(signals: Signals, typed: Sequence[str]) -> list[str]:
    """The names in options such as `a,b` and `u[k-1..3]`, spelled as a model will have them."""

    def each_name() -> Iterator[str]:
        for text in typed:
            for name in [text] if signals.find(text) else map(str.strip, text.split(",")):
                if match := LAG_RANGE.fullmatch(name):
                    first, last = sorted((int(match[2]), int(match[3])))
                    yield from (lagged_name(match[1], lag) for lag in range(first, last + 1))
                else:
                    yield name

    return list(dict.fromkeys(lagged_name(*signals.resolve(name)) for name in each_name()))


def choose_inputs(
    signals: Signals, targets: list[str], named: list[str], lags: int | None
) -> list[str]:
    """The `named` inputs, or else the usual ones; and with `lags`, their past and the targets'."""
    if repeated := set(named) & set(targets):
        name = min(repeated)
        raise InputError(f"'{name}' is a target and an input; for its past, write '{name}[k-1]'")
    if signals.axes and not named:
        return _run_inputs(signals, targets, RUN_LAGS if lags is None else lags)
    others = [
        name for name in signals.names if not (named or name in targets or signals.is_text(name))
    ]
    untimed = [name for name in others if name != signals.time_column]
    inputs = named or (untimed if untimed or lags else others)
    present = [name for name in inputs + targets if not signals.resolve(name)[1]]
    inputs = inputs + [lagged_name(name, lag + 1) for name in present for lag in range(lags or 0)]
    if not inputs:
        raise InputError(f"{signals.source}: has no column but the target; add some, or use --lags")
    return _by_signal(inputs)


def _run_inputs(signals: Signals, targets: list[str], lags: int) -> list[str]:
    """A command follows its axis's error. Anything else follows all axes and commands before it.

    The present command is no input: in closed loop it was computed from the present measurement.
    """
    if all(
        name.removesuffix("_u") in signals.axes and name not in signals.axes for name in targets
    ):
        errors = (name.removesuffix("_u") + "_error" for name in targets)
        return [lagged_name(error, lag) for error in errors for lag in range(lags + 1)]
    if not lags:
        raise InputError("a model of the rig needs past values; give --lags 1 or more, or --inputs")
    past = (axis + end for axis in signals.axes for end in ("", "_u"))
    return [lagged_name(signal, lag) for signal in past for lag in range(1, lags + 1)]


def _by_signal(names: list[str]) -> list[str]:
    """Each name once, with the lags of a signal together."""
    order = [signal_and_lag(name)[0] for name in names]
    return sorted(dict.fromkeys(names), key=lambda name: order.index(signal_and_lag(name)[0]))


def gather(signals: Signals, inputs: list[str], targets: list[str]) -> TrainingRows:
    """The rows in which every input and target has a value."""
    names = [*inputs, *targets]
    if len(inputs) > MAX_INPUTS or len(names) * len(signals.ticks) > MAX_CELLS:
        size = f"{len(inputs)} inputs in {len(signals.ticks):,} rows"
        limits = f"the limits are {MAX_INPUTS} inputs and {MAX_CELLS:,} values"
        raise InputError(f"{signals.source}: {size}, and {limits}; use fewer, or a longer --period")
    values = np.column_stack([signals.column(name) for name in names])
    missing = ~np.isfinite(values)
    complete = ~missing.any(axis=1)
    lags = [0, *(signals.resolve(name)[1] for name in names)]
    possible, kept = len(values) - (max(lags) - min(lags)), int(complete.sum())
    if possible < 3:
        cure = "add rows, or use fewer lags" if any(lags) else "add rows"
        raise InputError(f"{signals.source}: has too few rows to learn from; {cure}")
    holes = {own: np.isnan(signals.read(own)).sum() for own, _ in map(signals.resolve, names)}
    worst = max(holes, key=holes.__getitem__)
    cause, cure = f"missing values, most in '{worst}'", "fill them in, or choose other columns"
    if holes[worst] < np.sum(np.diff(signals.ticks) > 1) * any(lags):
        cause, cure = "gaps in time", "resample the data evenly, or use fewer lags"
    note = f"{possible - kept:,} of {possible:,} rows are left out for {cause}"
    if kept < max(possible / 2, 3):
        raise InputError(f"{signals.source}: {note}; {cure}")
    x, y = np.hsplit(values[complete], [len(inputs)])
    return TrainingRows(x, y, [note] if kept < possible else [])
