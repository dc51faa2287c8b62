"""Running a model on a table: which columns feed it, and what came of it."""

from dataclasses import dataclass

import numpy as np

from controller.fuzzy.model import Model
from controller.lab.models.training_data import signals_of
from controller.learning.dynamics import signal_and_lag
from support.errors import InputError
from support.records import Matrix
from support.tables import Table


@dataclass(frozen=True)
class TableResult:
    columns: list[str]  # the column that fed each input
    by_name: bool
    values: Matrix
    outside_range: list[int]  # rows, for each input
    no_rule_fired: list[int]  # rows, for each output


def evaluate_table(model: Model, table: Table) -> TableResult:
    names = [variable.name for variable in model.inputs]
    if table.has_header and any(signal_and_lag(n)[1] and n not in table for n in names):
        (positions, x), by_name = _lagged_inputs(model, table), True
    else:
        positions, by_name = _input_columns(model, table)
        x = table.columns(positions)
    for variable, position, column in zip(model.inputs, positions, x.T, strict=True):
        if variable.transform == "log" and (wrong := column <= 0).any():
            problem = f"'{variable.name}' is on a log scale; give a number above zero"
            raise InputError(f"{table.place(int(wrong.argmax()), position)}: {problem}")
    values, unfired = model.evaluate_rows(x)
    low, high = np.transpose([variable.range for variable in model.inputs])
    outside = ((x < low) | (x > high)).sum(axis=0).tolist()
    columns = [table.names[position] for position in positions]
    return TableResult(columns, by_name, values, outside, unfired.sum(axis=0).tolist())


def _lagged_inputs(model: Model, table: Table) -> tuple[list[int], Matrix]:
    """Past values, as training made them. Rows with too short a past hold NaN."""
    signals = signals_of(table)
    if not (stride := signals.stride(model.period_s)):
        apart = f"its rows are {signals.period_s:g} s apart"
        steps = f"the model's lags are steps of {model.period_s:g} s"
        raise InputError(f"{table.source}: {apart}, but {steps}; resample the table to match")
    wanted = [signals.resolve(variable.name) for variable in model.inputs]
    columns = [signals.lagged(signal, lag * stride) for signal, lag in wanted]
    return [table.index(signal) for signal, _ in wanted], np.column_stack(columns)


def _input_columns(model: Model, table: Table) -> tuple[list[int], bool]:
    """By name; else the first columns, unless a name in the header says that they are others."""
    names = [variable.name for variable in model.inputs]
    are_distinct = len(set(names)) == len(names)
    found = {k: table.index(name) for k, name in enumerate(names) if are_distinct and name in table}
    if len(set(found.values())) == len(names):
        return list(found.values()), True

    wanted = f"the model's {len(names)} inputs are {', '.join(names)}"
    if len(table.names) < len(names):
        raise InputError(
            f"{table.source}: has {len(table.names)} columns, but {wanted}; add the rest"
        )
    outputs = {each.name.casefold() for each in model.outputs} - {n.casefold() for n in names}
    holds_output = any(name.casefold() in outputs for name in table.names[: len(names)])
    if holds_output or any(k != position for k, position in found.items()):
        columns = f"its columns are {', '.join(table.names)}"
        raise InputError(f"{table.source}: {columns}, but {wanted}; rename the columns to match")
    return list(range(len(names))), False
