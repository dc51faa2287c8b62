"""The one fuzzy model type: immutable, and valid once it is built."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from support.errors import InputError, suggest
from support.terminal_text import printable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from controller.fuzzy.evaluator import Evaluation
    from support.records import Matrix

MAX_RULES = 100_000
MAX_VARIABLES = 1000  # inputs, and again outputs
MAX_SETS = 200_000
MAX_CELLS = 5_000_000  # (rules + output sets) × variables, which a packed model grows with

# Each membership function's parameters, in MATLAB's order.
SHAPES = {
    "trimf": ("left", "peak", "right"),
    "trapmf": ("left foot", "left shoulder", "right shoulder", "right foot"),
    "gbellmf": ("width", "exponent", "centre"),
    "gaussmf": ("width", "centre"),
    "gauss2mf": ("left width", "left centre", "right width", "right centre"),
    "sigmf": ("slope", "centre"),
    "dsigmf": ("first slope", "first centre", "second slope", "second centre"),
    "psigmf": ("first slope", "first centre", "second slope", "second centre"),
    "pimf": ("left foot", "left shoulder", "right shoulder", "right foot"),
    "smf": ("foot", "shoulder"),
    "zmf": ("shoulder", "foot"),
    "linsmf": ("foot", "shoulder"),
    "linzmf": ("shoulder", "foot"),
}
CONSEQUENTS = ("constant", "linear")
TRANSFORMS = ("none", "log")
CONNECTIVES = ("and", "or", "mean")
METHODS = {  # the first of each is the default
    "mamdani": {
        "and_method": ("min", "prod"),
        "or_method": ("max", "probor"),
        "implication": ("min", "prod"),
        "aggregation": ("max", "sum", "probor"),
        "defuzzifier": ("centroid", "bisector", "mom", "som", "lom", "width-weighted"),
    },
    "sugeno": {
        "and_method": ("prod", "min"),
        "or_method": ("probor", "max"),
        "implication": ("prod",),
        "aggregation": ("sum",),
        "defuzzifier": ("wtaver", "wtsum"),
    },
}
_RISING_PAIRS = {"trimf": (0, 1), "trapmf": (0, 2), "linsmf": (0,), "linzmf": (0,)}


class ModelError(InputError):
    """What is wrong with a model, and the `key` of that part, which readers turn into a line."""

    def __init__(self, problem: str, *key: str | int) -> None:
        super().__init__(printable(problem))
        self.key = key


@contextmanager
def part(*key: str | int) -> Iterator[None]:
    """Say which part of a model is being built, in case it is refused."""
    try:
        yield
    except ModelError as error:
        raise ModelError(str(error), *key, *error.key) from None


@dataclass(frozen=True)
class FuzzySet:
    """A membership function from `SHAPES`, or a Sugeno consequent.

    `constant` has one parameter; `linear` has a slope for each input, and then the offset.
    """

    name: str
    shape: str
    params: tuple[float, ...]

    def __post_init__(self) -> None:
        _assign(self, params=tuple(map(float, self.params)))
        if problem := self._problem():
            raise ModelError(f"set '{self.name}': {problem}")

    def _problem(self) -> str | None:
        shape, params = self.shape, self.params
        if shape not in SHAPES and shape not in CONSEQUENTS:
            return f"unknown function '{shape}'; use one of: {', '.join([*SHAPES, *CONSEQUENTS])}"
        if not all(map(math.isfinite, params)):
            return "a parameter is not finite; write an ordinary number"
        if shape == "linear":
            return None  # its length depends on the model
        names = SHAPES.get(shape, ("value",))
        if len(params) != len(names):
            cure = "; for four, use trapmf" if (shape, len(params)) == ("trimf", 4) else ""
            return f"{shape} takes [{', '.join(names)}], but has {len(params)} numbers{cure}"
        for first in _RISING_PAIRS.get(shape, ()):
            if params[first] > params[first + 1]:
                return f"its {names[first]} is beyond its {names[first + 1]}; put them in order"
        if any("width" in name and value == 0 for name, value in zip(names, params, strict=True)):
            return f"a width is zero; {shape} takes [{', '.join(names)}]"
        return None


@dataclass(frozen=True)
class Variable:
    """An input or an output.

    With the transform `log`, sets and linear consequents see the input's natural logarithm,
    while `range` and the values that callers pass stay in the input's own units.
    """

    name: str
    range: tuple[float, float]
    sets: tuple[FuzzySet, ...]
    transform: str = "none"

    def __post_init__(self) -> None:
        span = tuple(map(float, self.range))
        _assign(self, range=span, sets=tuple(self.sets))
        if len(span) != 2 or not 0 <= span[1] - span[0] < math.inf:
            raise ModelError(f"'{self.name}' has the range {list(span)}; write [lowest, highest]")
        _check_choice("transform", self.transform, TRANSFORMS)
        if self.transform == "log" and span[0] <= 0:
            raise ModelError(f"'{self.name}' is on a log scale; start its range above zero")

    @property
    def set_range(self) -> tuple[float, float]:
        """The range as the sets see it, after the transform."""
        low, high = self.range
        return (math.log(low), math.log(high)) if self.transform == "log" else (low, high)


class Term(NamedTuple):
    """`variable is [not] set`, by position from 0."""

    variable: int
    set: int
    negated: bool = False


@dataclass(frozen=True)
class Rule:
    """If the `when` terms, joined by the connective, then the `then` terms.

    An input with no term does not matter to the rule, and an input may have several terms.
    """

    when: tuple[Term, ...]
    then: tuple[Term, ...]
    weight: float = 1.0
    connective: str = "and"

    def __post_init__(self) -> None:
        _assign(self, when=_terms(self.when), then=_terms(self.then), weight=float(self.weight))
        _check_choice("connective", self.connective, CONNECTIVES)
        if not 0 <= self.weight <= 1:
            raise ModelError(f"the rule's weight is {self.weight:g}; give one from 0 to 1")
        if len({term.variable for term in self.then}) < len(self.then):
            raise ModelError("the rule sets one output twice; split it into two rules")


@dataclass(frozen=True)
class Model:
    """A Mamdani or Sugeno system. Methods left empty take the first choice in `METHODS`."""

    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    rules: tuple[Rule, ...]
    name: str = "model"
    and_method: str = ""
    or_method: str = ""
    implication: str = ""
    aggregation: str = ""
    defuzzifier: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)  # anything JSON holds

    def __post_init__(self) -> None:
        try:
            as_json = json.dumps(dict(self.metadata), default=lambda value: value.tolist())
        except (AttributeError, TypeError):
            raise ModelError(
                "metadata is JSON; keep to text, numbers, lists and mappings", "metadata"
            ) from None
        _assign(self, metadata=json.loads(as_json, parse_constant=lambda _: None))
        for name, limit in (
            ("inputs", MAX_VARIABLES),
            ("outputs", MAX_VARIABLES),
            ("rules", MAX_RULES),
        ):
            _assign(self, **{name: tuple(getattr(self, name))})
            if not 1 <= (count := len(getattr(self, name))) <= limit:
                raise ModelError(f"the model has {count:,} {name}; give it 1 to {limit:,}", name)
        for method, choices in METHODS[self.kind].items():
            _assign(self, **{method: getattr(self, method) or choices[0]})
            _check_choice(method, getattr(self, method), choices)
        self._check_size()
        self._check_sets()
        for index, rule in enumerate(self.rules):
            if problem := self._rule_problem(rule):
                raise ModelError(f"rule {index + 1} {problem}", "rules", index)

    @property
    def kind(self) -> str:
        """`sugeno` if the outputs are constant or linear, and otherwise `mamdani`."""
        first = next((each.shape for output in self.outputs for each in output.sets), None)
        return "sugeno" if first in CONSEQUENTS else "mamdani"

    @property
    def period_s(self) -> float | None:
        """The time from one lag to the next, if the metadata gives it."""
        period_s = self.metadata.get("period_s")
        return period_s if isinstance(period_s, int | float) and period_s > 0 else None

    @cached_property
    def evaluate(self) -> "Callable[[ArrayLike], Matrix]":
        """`evaluate(x)`: one value per output, for one sample or for each row of a 2-D array.

        An output for which no rule fires is the middle of its range. Threads may share a model.
        """
        from controller.fuzzy.evaluator import Evaluator

        return Evaluator(self).evaluate

    def evaluate_rows(self, rows: "ArrayLike", threads: int | None = None) -> "Evaluation":
        """Evaluate a 2-D array, and also say where no rule fired. All cores by default."""
        from controller.fuzzy.evaluator import evaluate_rows

        return evaluate_rows(self, rows, threads)

    @cached_property
    def _packed(self) -> "Matrix":
        from controller.fuzzy.packing import pack

        return pack(self)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # no machine code

    def _check_size(self) -> None:
        if sum(len(variable.sets) for variable in self.inputs + self.outputs) > MAX_SETS:
            raise ModelError(f"the model has more than {MAX_SETS:,} sets; split it", "outputs")
        rows = len(self.rules) + sum(len(output.sets) for output in self.outputs)
        if rows * (len(self.inputs) + len(self.outputs)) > MAX_CELLS:
            size = f"(rules + output sets) × variables is above {MAX_CELLS:,}"
            raise ModelError(f"{size}; split the model", "rules")

    def _check_sets(self) -> None:
        for side, variables in ("inputs", self.inputs), ("outputs", self.outputs):
            for index, variable in enumerate(variables):
                if side == "outputs" and variable.transform != "none":
                    raise ModelError("only inputs take a transform; remove it", side, index)
                for position, each in enumerate(variable.sets):
                    if problem := self._set_problem(each, is_output=side == "outputs"):
                        where = f"set '{each.name}' of '{variable.name}'"
                        raise ModelError(f"{where} {problem}", side, index, "sets", position)

    def _set_problem(self, each: FuzzySet, is_output: bool) -> str | None:
        if not is_output:
            cure = "give an input a membership function, such as trimf"
            return f"is {each.shape}; {cure}" if each.shape in CONSEQUENTS else None
        if (each.shape in CONSEQUENTS) != (self.kind == "sugeno"):
            cure = "make all output sets constant or linear (Sugeno), or none of them (Mamdani)"
            return f"is {each.shape}; {cure}"
        if each.shape == "linear" and len(each.params) != len(self.inputs) + 1:
            cure = f"give {len(self.inputs) + 1}: a slope for each input, then the offset"
            return f"has {len(each.params)} numbers; {cure}"
        if self.defuzzifier == "width-weighted" and each.shape != "gaussmf":
            return f"is {each.shape}; the width-weighted centre needs gaussmf"
        return None

    def _rule_problem(self, rule: Rule) -> str | None:
        for terms, variables in (rule.when, self.inputs), (rule.then, self.outputs):
            for index, position, _ in terms:
                if not 0 <= index < len(variables):
                    return f"uses variable {index}; use 0 to {len(variables) - 1}"
                if not 0 <= position < (count := len(variables[index].sets)):
                    use = f"uses set {position + 1} of '{variables[index].name}', which has {count}"
                    return f"{use}; correct the rule, or add the set"
        has_curves = self.defuzzifier not in ("wtaver", "wtsum", "width-weighted")
        if not has_curves and any(term.negated for term in rule.then):
            return f"negates its output, which means nothing to {self.defuzzifier}; remove the NOT"
        return None


def _assign(frozen: object, **values: object) -> None:
    vars(frozen).update(values)


def _terms(terms: Iterable[Term]) -> tuple[Term, ...]:
    """In order of variable, so that equal rules compare equal."""
    return tuple(sorted(term if type(term) is Term else Term(*term) for term in terms))


def _check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        problem = f"the {what.replace('_', ' ')} cannot be '{value}' here"
        raise ModelError(f"{problem}; {suggest(value, choices)}", what)
