"""The project's own model file: versioned JSON that loses nothing, a set or a rule to a line."""

import json
from typing import Any

from controller.fuzzy.mapping import ModelFields
from controller.fuzzy.model import FuzzySet, Model, ModelError, Variable, part
from controller.fuzzy.rule_text import RuleText
from support.errors import InputError
from support.settings import Number, Settings, validated
from support.yaml_text import Key

FORMAT = "anfisd-model"
VERSION = 1


class _StoredSet(Settings):
    name: str
    shape: str
    params: tuple[Number, ...]


class _StoredVariable(Settings):
    name: str
    range: tuple[Number, Number]
    transform: str = "none"
    sets: list[_StoredSet]


class _StoredModel(ModelFields):
    format: str
    version: int
    inputs: list[_StoredVariable]
    outputs: list[_StoredVariable]
    rules: list[str]


def parse_json(text: str, source: str) -> Model:
    def place(key: Key) -> str:
        return f"{source}: {'.'.join(map(str, key))}" if key else source

    stored = validated(_StoredModel, _current_version(text, source), place)
    try:
        inputs = _variables("inputs", stored.inputs)
        return stored.build(inputs, _variables("outputs", stored.outputs), stored.rules)
    except ModelError as error:
        raise InputError(f"{place(error.key)}: {error}") from None


def format_json(model: Model) -> str:
    rule_text = RuleText(model.inputs, model.outputs)
    entries = {"format": _line(FORMAT), "version": _line(VERSION)}
    entries |= {name: _line(getattr(model, name)) for name in ModelFields.model_fields}
    entries["inputs"] = _block([_variable(each) for each in model.inputs], depth=1)
    entries["outputs"] = _block([_variable(each) for each in model.outputs], depth=1)
    entries["rules"] = _block([_line(rule_text.write(rule)) for rule in model.rules], depth=1)
    return "{\n" + ",\n".join(f'  "{key}": {value}' for key, value in entries.items()) + "\n}\n"


def _current_version(text: str, source: str) -> Any:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"not JSON ({error.msg}); check its commas, brackets and quotes"
        raise InputError(f"{source}, line {error.lineno}: {problem}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{source}: nested too deeply, or a number is too long") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        cure = "give a file that `anfisd train` or `anfisd convert` wrote"
        raise InputError(f'{source}: not a model, as it lacks "format": "{FORMAT}"; {cure}')
    if data.get("version") != VERSION:
        found = f"format version {data.get('version')!r:.20}, but this anfisd reads {VERSION}"
        raise InputError(f"{source}: {found}; correct it, or upgrade anfisd")
    return data


def _variables(side: str, stored: list[_StoredVariable]) -> list[Variable]:
    variables = []
    for index, each in enumerate(stored):
        with part(side, index):
            sets = tuple(FuzzySet(one.name, one.shape, one.params) for one in each.sets)
            variables.append(Variable(each.name, each.range, sets, each.transform))
    return variables


def _variable(variable: Variable) -> str:
    head: dict[str, Any] = {"name": variable.name, "range": variable.range}
    if variable.transform != "none":
        head["transform"] = variable.transform
    sets = _block([_line(vars(each)) for each in variable.sets], depth=2)
    return f'{_line(head).removesuffix("}")}, "sets": {sets}}}'


def _block(lines: list[str], depth: int) -> str:
    indent = "\n" + "  " * depth
    return "[" + ",".join(f"{indent}  {line}" for line in lines) + f"{indent}]"


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
