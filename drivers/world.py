"""A plant with the flaws of a real rig: delay, noise, gusts, changes and breakages.

The `sim` driver, the offline simulator and the board emulators all step this one world.
"""

import math
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from drivers.base import Alarm, Rig
from drivers.sim_settings import AxisFault, RigFault, SimSettings
from plants.integrator import integrate, step_address
from support.jit import inlined, kernel
from support.records import Matrix, Record, Records, Vector


class Course(Record):
    """What concerns the whole rig. Fields named after a fault hold the time when it strikes."""

    step_address: int
    tick: int
    dt: float
    substeps: int
    delay_ticks: float
    samples_per_tick: float
    era: int  # how many changes have happened
    gusts_from_s: float
    gusts_every_s: float
    gusts_length_s: float
    silent_sensors: float
    driver_error: float
    emergency_stop: float
    leak: float


class Port(Record):
    """One of the plant's channels. Fields named after a fault hold the time when it strikes."""

    axis: int  # in the rig's order, or -1 if the rig leaves it unused
    state: int
    resolution: float
    sensor_noise: float
    load_noise: float
    load_memory: float
    drift: float
    gust_size: float
    gust_sign: float
    reading: float
    reversed_sensor: float
    frozen_sensor: float
    nan_sensor: float
    reversed_actuator: float
    dead_actuator: float


class World(NamedTuple):
    course: Records[Course]  # one record
    ports: Records[Port]
    state: Vector
    era_starts: Vector
    era_params: Matrix
    era_loads: Matrix
    queue: Matrix  # commands on their way to the plant
    inputs: Matrix  # the commands that arrive, and the loads


@kernel
def sense(world: World, noise: Matrix, measured: Vector, truth: Vector) -> bool:
    """Read the sensors, and say whether they had a new sample."""
    course = world.course[0]
    t, rate = course.tick * course.dt, course.samples_per_tick
    due = math.floor(course.tick * rate) > math.floor((course.tick - 1) * rate)
    fresh = due and t < course.silent_sensors
    for i, port in enumerate(world.ports):
        exact = world.state[port.state]
        if fresh and (t < port.frozen_sensor or course.tick == 0):
            value = exact + port.sensor_noise * noise[i, 0]
            if port.resolution > 0.0:
                value = np.rint(value / port.resolution) * port.resolution
            port.reading = value if t < port.reversed_sensor else -value
        if port.axis >= 0:
            measured[port.axis] = port.reading if t < port.nan_sensor else math.nan
            truth[port.axis] = exact
    return fresh


@kernel
def alarm(world: World) -> int:
    course = world.course[0]
    t = course.tick * course.dt
    if t >= course.emergency_stop:
        return Alarm.EMERGENCY_STOP.value
    if t >= course.leak:
        return Alarm.LEAK.value
    return Alarm.DRIVER_ERROR.value if t >= course.driver_error else Alarm.NONE.value


@kernel
def advance(world: World, noise: Matrix, outputs: Vector) -> None:
    """Send the outputs on their way, and let one tick pass."""
    course, queue = world.course[0], world.queue
    t = course.tick * course.dt
    while course.era + 1 < len(world.era_starts) and t >= world.era_starts[course.era + 1]:
        course.era += 1
    whole = int(course.delay_ticks)
    part = course.delay_ticks - whole
    slot = course.tick % len(queue)
    u, load = world.inputs[0], world.inputs[1]
    for i, port in enumerate(world.ports):
        queue[slot, i] = outputs[port.axis] if port.axis >= 0 else 0.0
        u[i] = (1.0 - part) * queue[slot - whole, i] + part * queue[slot - whole - 1, i]
        u[i] *= 0.0 if t >= port.dead_actuator else -1.0 if t >= port.reversed_actuator else 1.0
        renewal = port.load_noise * math.sqrt(1.0 - port.load_memory**2)
        port.drift = port.load_memory * port.drift + renewal * noise[i, 1]
        load[i] = world.era_loads[course.era, i] + port.drift + _gust(course, port, noise[i, 1])
    h, params = course.dt / course.substeps, world.era_params[course.era]
    for _ in range(course.substeps):
        integrate(course.step_address, params, world.state, u, load, h)
    course.tick += 1


@inlined
def _gust(course: Course, port: Port, coin: float) -> float:
    since = course.tick * course.dt - course.gusts_from_s
    if port.gust_size == 0.0 or since < 0.0:
        return 0.0
    into = since % course.gusts_every_s
    if into < 1.5 * course.dt:
        port.gust_sign = math.copysign(1.0, coin)
    swell = math.sin(math.pi * min(1.0, into / course.gusts_length_s)) ** 2
    return port.gust_sign * port.gust_size * swell


class Noise:
    """The seeded noise that `sense` and `advance` share: the same however it is drawn."""

    def __init__(self, world: World, seed: int) -> None:
        self._random = np.random.default_rng([seed, *b"noise"])
        ports: Any = world.ports
        self._ports = len(ports)
        self._used = any(ports[use].any() for use in ("sensor_noise", "load_noise", "gust_size"))

    def draw(self, ticks: int) -> NDArray[np.float64]:
        shape = ticks, self._ports, 2
        return self._random.standard_normal(shape) if self._used else np.zeros(shape)


def plant_parameters(settings: SimSettings, seed: int) -> dict[str, float]:
    """The parameters at the start, after any spread."""
    plant = settings.plant_class
    random = np.random.default_rng([seed, *b"spread"])
    return {
        name: value * (1.0 + settings.spread * random.uniform(-1, 1) * (name not in plant.exact))
        for name, value in plant(**settings.params).model_dump().items()
    }


def build_world(settings: SimSettings, rig: Rig) -> World:
    plant = settings.plant_class
    dt = 1.0 / rig.rate_hz
    delay_ticks = 1.0 if settings.delay_s is None else round(settings.delay_s * rig.rate_hz, 9)
    course = Course.new(
        step_address=step_address(plant),
        dt=dt,
        substeps=math.ceil(dt / plant.step_s - 1e-9),
        delay_ticks=delay_ticks,
        samples_per_tick=min(1.0, (settings.sample_hz or rig.rate_hz) / rig.rate_hz),
        **_fault_times(settings, RigFault, None),
    )
    if gusts := settings.gusts:
        course.gusts_from_s, course.gusts_every_s = gusts.from_s, gusts.every_s
        course.gusts_length_s = gusts.length_s
    changes = sorted(settings.changes, key=lambda change: change.at_s)
    params, loads = [plant_parameters(settings, rig.seed)], [dict.fromkeys(plant.channels, 0.0)]
    for change in changes:
        values = params[-1] | change.params
        params.append({name: value * change.scale.get(name, 1.0) for name, value in values.items()})
        loads.append(loads[-1] | change.load)
    start = plant.start | settings.start
    safe = dict(zip(rig.axes, rig.safe_outputs, strict=True))
    return World(
        course=Course.stack([course]),
        ports=Port.stack([_port(settings, rig, name) for name in plant.channels]),
        state=np.array([start.get(name, 0.0) for name in plant.states], np.float64),
        era_starts=np.array([0.0, *(change.at_s for change in changes)]),
        era_params=np.array([list(era.values()) for era in params], np.float64),
        era_loads=np.array([list(era.values()) for era in loads], np.float64),
        queue=np.tile([safe.get(name, 0.0) for name in plant.channels], (int(delay_ticks) + 2, 1)),
        inputs=np.zeros((2, len(plant.channels))),
    )


def _port(settings: SimSettings, rig: Rig, name: str) -> Port:
    channel = settings.channel(name)
    return Port.new(
        axis=rig.axes.index(name) if name in rig.axes else -1,
        state=settings.plant_class.states.index(name),
        resolution=channel.resolution,
        sensor_noise=channel.sensor_noise,
        load_noise=channel.load_noise,
        load_memory=math.exp(-1.0 / (rig.rate_hz * channel.load_noise_s)),
        gust_size=settings.gusts.size.get(name, 0.0) if settings.gusts else 0.0,
        **_fault_times(settings, AxisFault, name),
    )


def _fault_times(settings: SimSettings, kinds: Any, axis: str | None) -> dict[str, float]:
    mine = [fault for fault in settings.faults if axis is None or fault.axis in (axis, None)]
    return {
        kind: min((fault.at_s for fault in mine if fault.type == kind), default=math.inf)
        for kind in get_args(kinds)
    }
