"""What the control socket can be asked. Each verb checks its request before the loop sees it."""

import asyncio
import json
import math
from base64 import b64encode
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from controller.fuzzy.json_format import format_json
from controller.runtime.config.reader import parse_changes
from controller.runtime.config.resolved import Config
from controller.runtime.config.settings import UNLIMITED
from controller.runtime.daemon.revision import revise_in_flight
from controller.runtime.rows import SAMPLE_FIELDS, Rows
from controller.runtime.states import MOVING, State
from support.errors import Failure, InputError, suggest
from support.settings import NonNegative, Number, Settings, validated

if TYPE_CHECKING:
    from controller.runtime.daemon.supervisor import Supervisor

Reply = dict[str, Any]
STILL_S = 3.0  # longer than one swing of a twin rotor's beam


class Nothing(Settings):
    pass


class Setpoint(Settings):
    axis: str
    value: Number


class Changes(Settings):
    changes: dict[str, Any] | list[str]  # by dotted key, or as `dotted.key=YAML`


class Use(Settings):
    name: str


class Learn(Settings):
    on: bool


class Recent(Settings):
    seconds: NonNegative = 10.0


class Verbs:
    def __init__(self, supervisor: "Supervisor") -> None:
        self._daemon, self.ring = supervisor, supervisor.ring
        self._retuning = asyncio.Lock()
        self._held: dict[str, float] = {}
        self._verbs: dict[str, tuple[type[Settings], Callable[..., Awaitable[Reply | None]]]] = {
            **{verb: (Nothing, self._order(verb)) for verb in ("arm", "disarm", "reset")},
            "stop": (Nothing, self._stop),
            "learn": (Learn, self._order("learn")),
            "status": (Nothing, self._status),
            "zero": (Nothing, self._zero),
            "setpoint": (Setpoint, self._setpoint),
            "set": (Changes, self._set),
            "use": (Use, self._use),
            "save": (Nothing, self._save),
            "config": (Nothing, self._config),
            "models": (Nothing, self._models),
            "rows": (Recent, self._rows),
        }

    async def answer(self, verb: Any, arguments: dict[str, Any]) -> Reply:
        """Commands with nothing else to say answer with the status."""
        if str(verb) not in self._verbs:
            raise InputError(f"unknown verb '{verb!s:.40}'; {suggest(verb, self._verbs)}")
        kind, carry_out = self._verbs[verb]
        request = validated(kind, arguments, lambda key: key[0])
        return await carry_out(**dict(request)) or self.describe()

    def state(self) -> str:
        return State(self.ring.latest(1).frames["state"][0]).name.lower()

    def describe(self) -> Reply:
        daemon, config = self._daemon, self._daemon.config
        frames, samples = self.ring.latest(math.ceil(config.rate_hz))
        frame, controllers = frames[-1], list(config.controllers)
        late = np.quantile(frames["late_us"], [0.5, 0.99, 1.0], method="higher").round(1)
        return {
            "state": State(frame.state).name.lower(),
            "fault": daemon.fault,
            "stalled": daemon.stalled,
            "rig": config.name,
            "driver": config.driver,
            "controller": controllers[frame.controller],
            "controllers": controllers,
            "learning": bool(frame.learning),
            "t": float(frame.t),
            "rate_hz": config.rate_hz,
            "axes": {
                name: {field: float(sample[field]) for field in SAMPLE_FIELDS[:4]}
                | {"unfired": int(sample.unfired)}
                | {"unit": axis.unit, "limits": axis.limits, "output_limits": axis.output.limits}
                for (name, axis), sample in zip(config.axes.items(), samples[-1], strict=True)
            },
            "late_us": dict(zip(("p50", "p99", "max"), map(float, late), strict=True)),
            "lost_ticks": int(frame.tick) + 1 - self.ring.count,
            "lost_rows": daemon.archive.lost_rows,
            "run": str(daemon.recorder.folder.absolute()),
            "recording_stopped": daemon.recorder.stopped or None,
            "loop_pid": daemon.loop.pid,
        }

    def encode(self, rows: Rows) -> Reply:
        """Each column as its NumPy type and its bytes in base64: exact, and quick to make."""
        columns = rows.columns(list(self._daemon.config.axes), self._daemon.simulated).items()
        return {"columns": {n: [c.dtype.str, b64encode(c.tobytes()).decode()] for n, c in columns}}

    def _order(self, verb: str) -> Callable[..., Awaitable[None]]:
        return lambda **arguments: self._daemon.loop.ask(verb, **arguments)

    async def _status(self) -> None:
        return None

    async def _stop(self) -> None:
        self.ring.stops[0] += 1
        await self._daemon.loop.ask("stop")  # behind whatever was queued, so that it stays stopped

    async def _zero(self) -> None:
        config = self._daemon.config
        frames, samples = self.ring.latest(math.ceil(STILL_S * config.rate_hz))
        if frames["t"][-1] < STILL_S:
            await asyncio.sleep(STILL_S - frames["t"][-1] + 1 / config.rate_hz)
            frames, samples = self.ring.latest(math.ceil(STILL_S * config.rate_hz))
        if frames["state"][-1] in MOVING:
            raise Failure("cannot take a zero while armed; disarm first")
        for (name, axis), readings in zip(config.axes.items(), samples["measured"].T, strict=True):
            if not (swing := np.ptp(readings)) <= axis.watch.still:
                moved = f"{name} moved by {swing:.3g} in the last {STILL_S:g} s"
                raise Failure(f"cannot take a zero: {moved}; wait until the rig is still")
        stored = await self._daemon.loop.ask("zero")
        await asyncio.to_thread(self._daemon.store.save_calibration, stored)

    async def _setpoint(self, axis: str, value: float) -> None:
        config = self._daemon.config
        if axis not in config.axes:
            raise InputError(f"unknown axis '{axis:.40}'; {suggest(axis, config.axes)}")
        present = replace(config, controller=self.describe()["controller"])
        _check_reach(present, axis, "the setpoint", value)
        self._held[axis] = value
        await self._daemon.loop.ask("setpoint", axis=axis, value=value)

    async def _use(self, name: str) -> None:
        config = self._daemon.config
        if name not in config.controllers:
            raise InputError(
                f"unknown controller '{name:.40}'; {suggest(name, config.controllers)}"
            )
        wanted = replace(config, controller=name)
        for axis in config.axes:
            _check_reach(wanted, axis, "the reference", *wanted.reach(axis))
        await self._daemon.loop.ask("use", name=name)

    async def _set(self, changes: dict[str, Any] | list[str]) -> None:
        daemon = self._daemon
        async with self._retuning:
            if isinstance(changes, list):
                changes = await asyncio.to_thread(parse_changes, changes)
            status = self.describe()
            present = replace(daemon.config, controller=status["controller"])
            config, arguments = await asyncio.to_thread(revise_in_flight, present, changes)
            for index, (axis, now) in enumerate(status["axes"].items()):
                if now["setpoint"] == self._held.get(axis) and index not in arguments["rewind"]:
                    _check_reach(config, axis, "the held setpoint", now["setpoint"])
            await asyncio.to_thread(daemon.recorder.hold_files, config)
            daemon.revisions.append((config, changes))
            await daemon.loop.ask("set", **arguments)

    async def _save(self) -> Reply:
        return {"saved": [str(path.absolute()) for path in await self._daemon.save(insist=True)]}

    async def _config(self) -> Reply:
        return {"config": self._daemon.config.as_data()}

    async def _models(self) -> Reply:
        """What the controller in charge has learned, by axis, in the `.json` model format."""
        heap, controller = await self._daemon.loop.ask("heap"), self.describe()["controller"]

        def as_json() -> Reply:
            models = self._daemon.mirror.models(controller, heap)
            return {axis: json.loads(format_json(model)) for axis, model in models.items()}

        return {"models": await asyncio.to_thread(as_json)}

    async def _rows(self, seconds: float) -> Reply:
        return self.encode(self.ring.latest(round(min(seconds, 1e6) * self._daemon.config.rate_hz)))


def _check_reach(config: Config, axis: str, what: str, *values: float) -> None:
    settings, law = config.axes[axis], config.controllers[config.controller][axis]
    lowest, highest = (settings.output if law.open_loop else settings).limits or UNLIMITED
    for value in values:
        if not lowest <= value <= highest:
            found = f"{what} of {axis}, {value:g}, is out of range"
            raise InputError(f"{found}; keep it from {lowest:g} to {highest:g}")
