"""The `fuzzy` law's section of the config. The rest of the law is imported only if it is used."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from controller.fuzzy.model import METHODS, Model
from controller.laws.base import Misplaced, Place
from controller.laws.pid import Feedback, Gain
from support.errors import InputError
from support.records import Record, Vector
from support.settings import ConfigPath, Interval, NonNegative, Number, Positive, Settings
from support.yaml_text import Key

if TYPE_CHECKING:
    from controller.laws.fuzzy_wiring import Wiring


class Wire(Settings):
    """On its way into or out of the model, a value becomes `gain` × value + `offset`."""

    gain: Gain = 1.0
    offset: Number = 0.0
    range: Interval | None = None  # these two belong to rules that are written in the config
    sets: Any = None


class InputWire(Wire):
    signal: str | None = None  # the input's own name unless given
    filtered: bool = False  # as rates always are


class OutputWire(Wire):
    to: Literal["u", "u_rate", "kp", "ki", "kd", "kdd", "nothing"] | None = None  # likewise


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class Fuzzy(Feedback):
    """A model from `path` or from `rules`, beside a PID whose gains are zero unless given."""

    kp: Gain = 0.0
    path: ConfigPath | None = None
    inputs: dict[str, Annotated[InputWire, _short_for("signal")]] = Field(default_factory=dict)
    outputs: dict[str, Annotated[OutputWire, _short_for("to")]] = Field(default_factory=dict)
    rules: Any = None
    and_method: str = ""
    or_method: str = ""
    implication: str = ""
    aggregation: str = ""
    defuzzifier: str = ""
    period_s: Annotated[Positive, Field(le=3600)] | None = None  # the model's own, or one tick
    unfired_s: Annotated[NonNegative, Field(le=3600)] = 0.5
    learn: bool = False
    offset_s: Positive = 2.0
    memory_s: Positive = 60.0
    covariance: Annotated[Positive, Field(le=1e9)] = 0.1

    @property
    def tunable(self) -> tuple[str, ...]:
        """The PID's gains that are in use, and the scaling of each wire that the config lists."""
        wires = (f"{side}.{name}" for side in ("inputs", "outputs") for name in getattr(self, side))
        scales = (f"{wire}.gain" for wire in wires if wire.count(".") == 1)
        gains = (name for name in ("kp", "ki", "kd", "kdd") if getattr(self, name))
        return *self.in_use(*gains, "filter_rad_s"), *scales

    def problems(self, place: Place) -> Iterator[tuple[Key, str]]:
        try:
            yield from self._wiring(place).problems()
        except Misplaced as error:
            yield from error.problems

    def doubts(self, place: Place) -> Iterator[str]:
        from controller.fuzzy.gaps import find_gaps

        for gap in find_gaps(self._wiring(place).model):
            yield f"{gap}; add a rule or widen a set, or the output will be held there"

    def tuning(self, place: Place) -> dict[str, Record]:
        return {"fuzzy": self._wiring(place).tuning()}

    def new_block(self, place: Place) -> Vector:
        from controller.fuzzy.packing import pack
        from controller.laws.fuzzy_learning import new_learner

        packed = pack(self._wiring(place).model)
        return new_learner(packed, self.covariance) if self.learn else packed

    def structure(self) -> Any:
        model = replace(self._source, name="", metadata={})
        return {
            "model": hashlib.sha256(repr(model).encode()).hexdigest(),
            "inputs": {name: wire.signal for name, wire in self.inputs.items() if wire.signal},
            "filtered": [name for name, wire in self.inputs.items() if wire.filtered],
            "outputs": {name: wire.to for name, wire in self.outputs.items() if wire.to},
            "period_s": self.period_s or self._source.period_s,
            "learn": self.learn,
        }

    def learned(self, block: Vector) -> dict[str, Vector]:
        from controller.laws.fuzzy_learning import learned

        return learned(block) if self.learn else {}

    def model(self, block: Vector, place: Place) -> Model | None:
        from controller.fuzzy.packing import unpack

        return unpack(block, self._wiring(place).model) if self.learn else None

    def _wiring(self, place: Place) -> "Wiring":
        from controller.laws.fuzzy_wiring import Wiring

        if place not in self._wirings:
            self._wirings[place] = Wiring(self, self._source, place)
        return self._wirings[place]

    @cached_property
    def _wirings(self) -> dict[Place, "Wiring"]:
        return {}

    @cached_property
    def _source(self) -> Model:
        """The model as it was given."""
        if (self.path is None) == (self.rules is None):
            raise Misplaced(((), "give either `path`, a .fis, .json or .yaml model, or `rules`"))
        written: dict[str, Any] = {key: getattr(self, key) for key in METHODS["sugeno"]}
        for side in "inputs", "outputs":
            written[side] = {
                name: wire.model_dump(include={"range", "sets"}, exclude_none=True)
                for name, wire in getattr(self, side).items()
            }
        return _read(self.path, written) if self.path else _parse(written | {"rules": self.rules})


def _read(path: ConfigPath, written: dict[str, Any]) -> Model:
    from controller.fuzzy.files import load_model

    stray: list[Key] = [(key,) for key in METHODS["sugeno"] if written[key]]
    for side in "inputs", "outputs":
        stray += [(side, name, key) for name, keys in written[side].items() for key in keys]
    if stray:
        raise Misplaced(*((key, f"is decided by {path.name}; remove it here") for key in stray))
    try:
        return load_model(path)
    except InputError as error:
        raise Misplaced(*((("path",), problem) for problem in error.problems)) from None


def _parse(written: dict[str, Any]) -> Model:
    from controller.fuzzy.mapping import model_from_mapping

    keys: list[Key] = []

    def note(key: Key) -> str:  # the config's reader will give the place, with its line
        keys.append(key)
        return ""

    try:
        return model_from_mapping(written, note)
    except InputError as error:
        texts = (problem.removeprefix(": ") for problem in error.problems)
        raise Misplaced(*zip(keys, texts, strict=False)) from None
