"""A model in words or as data, for `anfisd show`, and reading that command's options."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from controller.fuzzy.explain import Explanation
from controller.fuzzy.gaps import find_gaps
from controller.fuzzy.model import CONSEQUENTS, METHODS, FuzzySet, Model, Variable
from controller.fuzzy.rule_text import RuleText
from support.errors import InputError, suggest
from support.terminal_text import printable


def as_text(model: Model, at: Explanation | None) -> str:
    lines = _overview(model) if at is None else _firing(model, at)
    return "\n".join(map(printable, lines))


def as_data(model: Model, at: Explanation | None) -> dict[str, Any]:
    return {
        "name": model.name,
        "kind": model.kind,
        **{method: getattr(model, method) for method in METHODS[model.kind]},
        "metadata": model.metadata,
        "inputs": [asdict(each) for each in model.inputs],
        "outputs": [asdict(each) for each in model.outputs],
        "rules": list(map(RuleText(model.inputs, model.outputs).write, model.rules)),
        "gaps": [asdict(gap) for gap in find_gaps(model)],
        "at": None if at is None else asdict(at),
    }


def parse_sample(model: Model, text: str) -> list[float]:
    """`0.3,-1`, or `error=0.3,rate=-1` in any order."""
    pieces = text.split(",") if "," in text or "=" in text else text.split()
    values: dict[int, float] = {}
    for position, piece in enumerate(pieces):
        name, equals, number = piece.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"--at: '{number}' is not a number; write it like --at 0.3,-1")
        values[_input_index(model, "--at", name) if equals else position] = value
    if len(pieces) != len(model.inputs) or set(values) != set(range(len(model.inputs))):
        names = ", ".join(each.name for each in model.inputs)
        raise InputError(f"--at: give one number for each of {names}, with commas between")
    for index, variable in enumerate(model.inputs):
        if variable.transform == "log" and values[index] <= 0:
            raise InputError(f"--at: '{variable.name}' is on a log scale; give a number above zero")
    return [values[index] for index in sorted(values)]


def parse_across(model: Model, text: str | None) -> list[int]:
    if text is None:
        tested = {term.variable for rule in model.rules for term in rule.when}
        return sorted(range(len(model.inputs)), key=lambda index: index not in tested)[:2]
    chosen = [_input_index(model, "--across", name) for name in text.split(",")]
    if len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise InputError("--across: name one input, or two different ones")
    return chosen


def _input_index(model: Model, option: str, name: str) -> int:
    names, name = [each.name for each in model.inputs], name.strip()
    matches = [k for k, each in enumerate(names) if each.casefold() == name.casefold()]
    if not matches:
        raise InputError(f"{option}: '{name}' is not an input; {suggest(name, names)}")
    return names.index(name) if name in names else matches[0]


def _overview(model: Model) -> Iterator[str]:
    yield f"{model.name}: {model.kind.title()}"
    methods = (
        f"{name.removesuffix('_method')} {getattr(model, name)}" for name in METHODS[model.kind]
    )
    yield ", ".join(methods)
    for side, variables in ("Input", model.inputs), ("Output", model.outputs):
        for variable in variables:
            scale = ", with sets on its logarithm" if variable.transform == "log" else ""
            yield ""
            yield f"{side} {variable.name}, {variable.range[0]:g} to {variable.range[1]:g}{scale}"
            width = max((len(each.name) for each in variable.sets), default=0)
            for each in variable.sets:
                yield f"  {each.name:{min(width, 40)}}  {_formula(each, model.inputs)}"
    yield from ("", "Rules")
    text, digits = RuleText(model.inputs, model.outputs), len(str(len(model.rules)))
    for number, rule in enumerate(model.rules, start=1):
        yield f"  {number:{digits}}  {text.write(rule)}"
    yield ""
    yield from [f"Gap: {gap}" for gap in find_gaps(model)] or ["No gap found in the inputs' ranges"]


def _firing(model: Model, at: Explanation) -> Iterator[str]:
    inputs = list(zip(model.inputs, at.inputs, strict=True))
    yield "At " + ", ".join(f"{each.name} = {value:g}" for each, value in inputs)
    for each, value in inputs:
        if not each.range[0] <= value <= each.range[1]:
            yield f"{each.name} is outside {list(each.range)}, and is not clamped"
    text = RuleText(model.inputs, model.outputs)
    firing = [k for k in (-at.strengths).argsort(kind="stable") if at.strengths[k] > 0]
    if firing:
        yield from ("", "   Strength  Rule")
    for k in firing:
        yield f"  {at.strengths[k]:9.3g}  {k + 1:4}  {text.write(model.rules[k])}"
    yield ""
    for output, value, unfired in zip(model.outputs, at.outputs, at.unfired, strict=True):
        note = " (no rule fires: the middle of its range)" if unfired else ""
        yield f"{output.name} = {value:g}{note}"


def _formula(each: FuzzySet, inputs: tuple[Variable, ...]) -> str:
    if each.shape not in CONSEQUENTS:
        return f"{each.shape} [{' '.join(f'{value:.6g}' for value in each.params)}]"
    names = (f"log({v.name})" if v.transform == "log" else v.name for v in inputs)
    terms = [(k, f"·{name}") for k, name in zip(each.params[:-1], names, strict=False) if k]
    (first, name), *rest = *terms, (each.params[-1], "")
    return f"{first:.6g}{name}" + "".join(f" {'+-'[k < 0]} {abs(k):.6g}{x}" for k, x in rest)
