"""A fuzzy model, connected to one axis of a rig."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from controller.fuzzy.layout import GRID_POINTS
from controller.fuzzy.model import Model, Variable
from controller.laws import fuzzy_layout as layout
from controller.laws.base import Misplaced, Place
from controller.laws.fuzzy_layout import ERROR, INTEGRAL, MAX_INPUTS, MEASURED, OUTPUT, TARGETS
from controller.laws.fuzzy_settings import Fuzzy, InputWire, OutputWire
from controller.laws.fuzzy_signals import Signal, find_signal
from controller.learning.dynamics import signal_and_lag
from support.errors import suggest
from support.yaml_text import Key

Problems = Iterator[tuple[Key, str]]

# What each part of a model takes on a slow PC. The laws of a rig may share half a tick.
SET_S, TERM_S, GRID_POINT_S, COVARIANCE_CELL_S = 40e-9, 1e-9, 0.5e-9, 1e-9
MAX_LEARNED = 1000
MISFIT_S = 10.0
NOISY = (MEASURED, ERROR)


class Wiring:
    """`model` keeps only the outputs that lead somewhere. Loose ends raise `Misplaced`."""

    def __init__(self, law: Fuzzy, source: Model, place: Place) -> None:
        self.law, self.place = law, place
        self.signals: list[Signal] = []
        self.targets: dict[int, str] = {}  # by the output's position in `source`
        if problems := [*self._connect_inputs(source), *self._connect_outputs(source)]:
            raise Misplaced(*problems)
        self.model = _with_outputs(source, list(self.targets))
        self.period_s = law.period_s or source.period_s or 1.0 / place.rate_hz
        self.ticks = max(1, round(min(self.period_s * place.rate_hz, 1e12)))
        self.ahead = max(0, *(-signal.lag for signal in self.signals))

    def problems(self) -> Problems:
        yield from self._timing_problems()
        yield from self._size_problems()
        if self.law.learn:
            yield from self._learning_problems()
        by_name = not any(wire.signal for wire in self.law.inputs.values())
        drives = {"u", "u_rate"} & {*self.targets.values()}
        if self.law.path and drives and by_name and not any(s.is_goal for s in self.signals):
            axis = self.place.axis
            cure = f"say which `signal` each one is, as in {{{axis}_rate: {axis}_ref_rate}}"
            yield ("inputs",), f"no input tells the model where {axis} should be; {cure}"

    def tuning(self) -> layout.FuzzyTuning:
        from controller.laws.fuzzy import entry_points  # a config can be checked without it

        law, place, inputs = self.law, self.place, self.model.inputs
        own = place.axes.index(place.axis)
        tuning = layout.FuzzyTuning.new(
            **{name: function.address for name, function in entry_points().items()},
            feedback=law.feedback(place),
            own=own,
            ticks=self.ticks,
            patience=max(1, math.ceil(law.unfired_s / self.period_s - 1e-9)),
            inputs=len(inputs),
            outputs=len(self.targets),
            incremental="u_rate" in self.targets.values(),
            adaptation=layout.Adaptation.new(
                delay=max(1, self.ahead) if law.learn else 0,
                forgetting=self.period_s / law.memory_s,
                offset_gain=self.period_s / (self.period_s + law.offset_s),
                misfit_gain=self.period_s / (self.period_s + MISFIT_S),
            ),
        )
        taps = [self._tap(*pair) for pair in zip(inputs, self.signals, strict=True)]
        np.asarray(tuning.taps)[: len(taps) + 1] = layout.Tap.stack(
            [*taps, layout.Tap.new(axis=own, source=OUTPUT)]
        )
        for index, target in enumerate(self.targets.values()):
            wire, outlet = self._output_wire(self.model.outputs[index]), tuning.outlets[index]
            outlet.target = TARGETS.index(target)
            outlet.gain, outlet.offset = wire.gain, wire.offset
        integrals = (tap for tap in taps if tap.source == INTEGRAL and tap.gain)
        ends = [(end - tap.offset) / tap.gain for tap in integrals for end in (tap.low, tap.high)]
        tuning.integral_low, tuning.integral_high = min(ends, default=0), max(ends, default=0)
        return tuning

    def _tap(self, variable: Variable, signal: Signal) -> layout.Tap:
        wire, (low, high) = self._input_wire(variable), variable.set_range
        return layout.Tap.new(
            axis=self.place.axes.index(signal.axis),
            source=signal.source,
            order=signal.order,
            filtered=wire.filtered or signal.order > 0,
            lag=max(0, signal.lag - 1) if signal.source == OUTPUT else signal.lag,  # it is past
            gain=wire.gain,
            offset=wire.offset,
            low=variable.range[0],
            high=variable.range[1],
            extends=self._is_first_order and variable.transform == "none",
            middle=(low + high) / 2,
            per_reach=2 / (high - low) if low < high else 0.0,
        )

    def _input_wire(self, variable: Variable) -> InputWire:
        return self.law.inputs.get(variable.name) or InputWire()

    def _output_wire(self, variable: Variable) -> OutputWire:
        return self.law.outputs.get(variable.name) or OutputWire()

    @property
    def _is_first_order(self) -> bool:
        return any(each.shape == "linear" for output in self.model.outputs for each in output.sets)

    def _connect_inputs(self, source: Model) -> Problems:
        yield from self._name_problems("inputs", source.inputs)
        if len(source.inputs) > MAX_INPUTS:
            count = f"the model has {len(source.inputs)} inputs"
            yield ("inputs",), f"{count}, and the loop takes {MAX_INPUTS}; use fewer"
            return
        for variable in source.inputs:
            wired = self._input_wire(variable).signal
            try:
                self.signals.append(find_signal(wired or variable.name, self.place))
            except ValueError as error:
                lead = "" if wired else "needs a `signal`, as in {signal: error}, since "
                yield ("inputs", variable.name), f"{lead}{error}"
                continue
            if self._input_wire(variable).filtered and self.signals[-1].source not in NOISY:
                cure = "is only for measurements and errors; remove it"
                yield ("inputs", variable.name, "filtered"), cure

    def _connect_outputs(self, source: Model) -> Problems:
        yield from self._name_problems("outputs", source.outputs)
        place = self.place
        by_name = {f"{axis}_u": "u" if axis == place.axis else "nothing" for axis in place.axes}
        for index, variable in enumerate(source.outputs):
            name = variable.name
            target = self._output_wire(variable).to or by_name.get(name, name.lower())
            if signal_and_lag(name)[0] in place.axes and target not in (*TARGETS, "nothing"):
                cure = f"to control it, train an inverse model, whose target is {place.axis}_u"
                yield ("outputs", name), f"the model predicts this measurement; {cure}"
                return
            if target in self.targets.values():
                yield ("outputs", name), f"is a second output to {target}; send it `to: nothing`"
            elif target in TARGETS:
                self.targets[index] = target
            elif target != "nothing":
                cure = f"say where it goes, as in {{to: u}}: {', '.join(TARGETS)} or nothing"
                yield ("outputs", name), f"leads nowhere; {cure}"
                return
        if not self.targets:
            yield ("outputs",), f"none is for {place.axis}; check the model, or send one `to: u`"

    def _name_problems(self, side: str, variables: tuple[Variable, ...]) -> Problems:
        names = [variable.name for variable in variables]
        for name in getattr(self.law, side):
            if name not in names:
                yield (side, name), f"is not among the model's {side}; {suggest(name, names)}"
            elif names.count(name) > 1:
                yield (side, name), f"names several of the model's {side}; rename them in its file"

    def _timing_problems(self) -> Problems:
        law, tick_s, key = self.law, 1.0 / self.place.rate_hz, ("period_s",)
        lagged = any(signal_and_lag(variable.name)[1] for variable in self.model.inputs)
        if not math.isclose(self.ticks * tick_s, self.period_s, rel_tol=1e-3):
            cure = "change it, or rate_hz" if law.period_s else "change rate_hz, or train it anew"
            yield key, f"{self.period_s:g} s is not a whole number of {tick_s:g} s ticks; {cure}"
        elif lagged and (trained_s := self.model.period_s):
            if not math.isclose(trained_s, self.period_s, rel_tol=1e-3):
                yield key, f"the model's lags are steps of {trained_s:g} s; remove this key"
        elif lagged and law.path and not law.period_s:
            yield key, "missing; the model has lags, and its file does not say how long a step is"

    def _size_problems(self) -> Problems:
        model, rate_hz = self.model, self.place.rate_hz
        conclusions = sum(len(rule.then) for rule in model.rules)
        width = len(model.inputs) + 1 if self._is_first_order else 1
        sets = sum(len(output.sets) for output in model.outputs)
        cost = SET_S * sum(len(variable.sets) for variable in model.inputs)
        cost += TERM_S * (sum(len(rule.when) for rule in model.rules) + 2 * width * conclusions)
        if model.kind == "mamdani":
            curves = min(sets, conclusions) if model.aggregation == "max" else conclusions
            cost += GRID_POINT_S * GRID_POINTS * (curves + 2 * len(model.outputs))
        cure = "use fewer rules, or a lower rate_hz"
        if self.law.learn and model.kind == "sugeno":
            if (learned := sets * width) > MAX_LEARNED:
                count = f"there are {learned:,} numbers to learn, and the limit is {MAX_LEARNED}"
                yield ("learn",), f"{count}; use fewer rules"
                return
            cost = 3 * cost + COVARIANCE_CELL_S * learned**2
            cure += ", or no `learn`"
        if cost > (room := 0.5 / rate_hz / len(self.place.axes)):
            need = f"{len(model.rules):,} rules may take {cost * 1e6:,.0f} µs"
            yield (), f"{need}, and at {rate_hz:g} Hz there is room for {room * 1e6:,.0f}; {cure}"

    def _learning_problems(self) -> Problems:
        law, key = self.law, ("learn",)
        if self.model.kind != "sugeno" or [*self.targets.values()] != ["u"]:
            yield key, "needs a Sugeno model whose only output goes to u; turn it off"
        elif not self._output_wire(self.model.outputs[0]).gain:
            yield key, "cannot change an output whose gain is 0; turn it off"
        elif not (self.ahead or law.ki):
            ways = f"an input that looks ahead, such as {self.place.axis}[k+1], or a `ki`"
            yield key, f"the model would only learn its own output; it needs {ways}"
        if law.memory_s < 10 * self.period_s:
            yield ("memory_s",), "is shorter than ten periods; make it longer"


def _with_outputs(model: Model, kept: list[int]) -> Model:
    if len(kept) == len(model.outputs):
        return model
    rules = []
    for rule in model.rules:
        terms = (term for term in rule.then if term.variable in kept)
        renumbered = tuple(term._replace(variable=kept.index(term.variable)) for term in terms)
        rules.append(replace(rule, then=renumbered))
    return replace(model, outputs=tuple(model.outputs[i] for i in kept), rules=tuple(rules))
