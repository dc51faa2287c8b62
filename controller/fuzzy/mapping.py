"""Models as people write them, in YAML or as a Python mapping, with rules as text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import Field

from controller.fuzzy.model import (
    CONSEQUENTS,
    MAX_RULES,
    SHAPES,
    FuzzySet,
    Model,
    ModelError,
    Rule,
    Variable,
    part,
)
from controller.fuzzy.rule_text import RuleText
from support.errors import InputError
from support.settings import Number, Settings, validated
from support.yaml_text import Key

Place = Callable[[Key], str]
_BY_LENGTH = {3: "trimf", 4: "trapmf"}


class ModelFields(Settings):
    """What the YAML and JSON forms have in common."""

    name: str = "model"
    and_method: str = ""
    or_method: str = ""
    implication: str = ""
    aggregation: str = ""
    defuzzifier: str = ""
    metadata: dict[str, Any] = Field(default_factory=dict)

    def build(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], rules: Sequence[str]
    ) -> Model:
        if len(rules) > MAX_RULES:
            raise ModelError(f"more than {MAX_RULES:,} rules; split the model", "rules")
        text = RuleText(inputs, outputs)
        parsed: list[Rule] = []
        for index, rule in enumerate(rules):
            with part("rules", index):
                parsed.append(text.read(rule))
        shared = {name: getattr(self, name) for name in ModelFields.model_fields}
        return Model(tuple(inputs), tuple(outputs), tuple(parsed), **shared)


class _WrittenVariable(Settings):
    range: tuple[Number, Number]
    sets: Any
    transform: str = "none"


class _WrittenModel(ModelFields):
    inputs: dict[str, _WrittenVariable]
    outputs: dict[str, _WrittenVariable]
    rules: list[str]


def model_from_mapping(data: Any, place: Place | None = None) -> Model:
    """Build a model from parsed YAML. `place` turns a key into the start of a message."""
    place = place or (lambda key: ".".join(map(str, key)) or "the model")
    if isinstance(data, Mapping) and isinstance(data.get("rules"), str):
        data = {**data, "rules": [line for line in data["rules"].splitlines() if line.strip()]}
    written = validated(_WrittenModel, data, place)
    try:
        inputs = _variables("inputs", written.inputs)
        return written.build(inputs, _variables("outputs", written.outputs), written.rules)
    except ModelError as error:
        key = error.key
        if key[:1] in (("inputs",), ("outputs",)) and len(key) > 1:
            key = (key[0], list(getattr(written, str(key[0])))[int(key[1])])
        raise InputError(f"{place(key)}: {error}") from None


def _variables(side: str, written: Mapping[str, _WrittenVariable]) -> list[Variable]:
    variables = []
    for index, (name, each) in enumerate(written.items()):
        with part(side, index):
            bare = Variable(name, each.range, (), each.transform)
            variables.append(Variable(name, each.range, _sets(each.sets, bare), each.transform))
    return variables


def _sets(written: Any, variable: Variable) -> tuple[FuzzySet, ...]:
    if isinstance(written, Mapping):
        return tuple(_set(str(name), value) for name, value in written.items())
    is_list = isinstance(written, list | tuple) and len(written) > 1
    if is_list and all(isinstance(name, str) for name in written):
        return _even_triangles(written, *variable.set_range)
    raise ModelError("sets should be two or more names, as in [low, high], or {name: shape}")


def _even_triangles(names: Sequence[str], low: float, high: float) -> tuple[FuzzySet, ...]:
    """Triangles that cross at a half, with the first and the last peak at the ends."""
    steps = len(names) - 1
    peaks = [(low * (steps - k) + high * k) / steps for k in range(-1, steps + 2)]
    return tuple(FuzzySet(name, "trimf", tuple(peaks[k : k + 3])) for k, name in enumerate(names))


def _set(name: str, written: Any) -> FuzzySet:
    shape, params = None, written
    if isinstance(written, Mapping) and len(written) == 1:
        [(shape, params)] = written.items()
    if not isinstance(params, list | tuple):
        shape, params = shape or "constant", [params]
    shape = shape or _BY_LENGTH.get(len(params))
    if shape is None or any(isinstance(p, bool) or not isinstance(p, int | float) for p in params):
        forms = "[left, peak, right], four corners, a constant, or {function: [numbers]}"
        functions = ", ".join([*SHAPES, *CONSEQUENTS])
        raise ModelError(f"set '{name}' should be {forms}, with one of: {functions}")
    return FuzzySet(name, str(shape), tuple(params))
