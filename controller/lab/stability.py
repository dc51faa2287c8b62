"""Whether a configured loop is stable, judged by simulating it with its limits in place."""

from dataclasses import replace
from typing import Any

import numpy as np

from controller.lab.simulation import Simulation
from controller.runtime.config.reader import revise
from controller.runtime.config.resolved import Config
from controller.runtime.rows import Rows

MAX_TICKS = 500_000
FLIGHT_S, HOLD_S = 90.0, 60.0
NUDGE = 0.02  # of an axis's range, at most
CALM_ERROR = 0.02  # of the reference's span
CALM_COUNTS = 5.0  # times the sensor's resolution or noise
CALM_OUTPUT = 0.25  # of the output's range
WINDING_UP = 1.05  # the ratio of the mean outputs in two successive quarters of the hold
DYING_AWAY = 0.6  # the ratio of the swings in two successive quarters of the hold


def check_config(config: Config) -> list[tuple[str, str]]:
    """What is wrong with the chosen controller and the fallback: (controller, finding) pairs."""
    findings = []
    for name in dict.fromkeys([config.controller, config.settings.fallback or config.controller]):
        for axis, law in config.controllers[name].items():
            findings += [(name, f"{axis}: {text}") for text in law.doubts(config.place(axis))]
        if config.sim_driver:
            findings += [(name, text) for text in _check_loop(replace(config, controller=name))]
    return findings


def _check_loop(config: Config) -> list[str]:
    """Follow the references, and then hold still. Return what is wrong, if anything.

    Disturbances and scripted breakages are left out, so that any swing is the loop's own.
    """
    sim = f"drivers.{config.sim_driver}"
    unscripted: dict[str, Any] = {f"{sim}.faults": [], f"{sim}.gusts": None, f"{sim}.changes": []}
    still_air = {f"{sim}.channels.{axis}.load_noise": 0 for axis in config.axes}
    calm = revise(config, unscripted | still_air)
    simulation = Simulation(calm)
    shrink = min(1.0, MAX_TICKS / config.rate_hz / (FLIGHT_S + HOLD_S))
    flight = simulation.advance(max(FLIGHT_S * shrink, 8 / config.rate_hz))
    laws = config.controllers[config.controller]
    closed = {axis: index for index, axis in enumerate(config.axes) if not laws[axis].open_loop}
    for axis, index in closed.items():
        simulation.machine.setpoint(
            axis, _nudged(config, axis, flight.samples["setpoint"][:, index])
        )
    hold = simulation.advance(max(HOLD_S * shrink, 8 / config.rate_hz))
    if not np.isfinite(simulation.world.state).all():
        step_s = config.sim_settings.plant_class.step_s
        cure = f"if it has a time constant below its `step_s` of {step_s:g}, shorten that"
        return [f"the simulated plant runs off to infinity, even with safe outputs; {cure}"]
    if news := [each for each in simulation.machine.news(0) if each["level"] != "info"]:
        return [f"{each['event']} after {each['t']:.1f} s: {each['message']}" for each in news]
    verdicts = (_unrest(config, axis, flight, hold, index) for axis, index in closed.items())
    return list(filter(None, verdicts))


def _nudged(config: Config, axis: str, setpoints: Any) -> float:
    """Near the usual setpoint but not on it, so that even a noiseless loop at rest is stirred."""
    usual = float(np.median(setpoints))
    low, high = config.axes[axis].limits or (usual - 1.0, usual + 1.0)
    step = NUDGE * min(high - low, max(1.0, abs(usual)))
    return usual + float(np.copysign(step, low + high - 2 * usual))


def _unrest(config: Config, axis: str, flight: Rows, hold: Rows, index: int) -> str | None:
    earlier, later = np.array_split(hold.samples[:, index], 4)[2:]
    before, swing = (np.std(part["true"] - part["ref"]) for part in (earlier, later))
    setpoints = np.append(flight.samples["setpoint"][:, index], later["setpoint"])
    channel, settings = config.sim_settings.channel(axis), config.axes[axis]
    calm = max(
        CALM_ERROR * np.ptp(setpoints), CALM_COUNTS * max(channel.resolution, channel.sensor_noise)
    )
    cure = "lower the gains, raise the rate or the slew limit, or run `anfisd tune`"
    if not swing <= max(calm, DYING_AWAY * before):
        size = f"{swing * np.sqrt(2):.2g} {settings.unit}".strip()
        return f"{axis} is unstable: at a fixed setpoint it keeps swinging by ±{size}; {cure}"
    low, high = config.place(axis).output_limits
    was_off, offset = (abs(np.mean(part["true"] - part["ref"])) for part in (earlier, later))
    pinned = np.mean((later["u"] <= low) | (later["u"] >= high)) > 0.9
    longest_trip = np.abs(setpoints - flight.samples["true"][0, index]).max()
    further = offset > longest_trip + np.ptp(setpoints)
    winding_up = abs(np.mean(later["u"])) > WINDING_UP * abs(np.mean(earlier["u"]))
    if offset > calm and (pinned or further or (winding_up and offset * WINDING_UP > was_off)):
        size = f"{offset:.2g} {settings.unit}".strip()
        return f"{axis} stays {size} from a fixed setpoint; check the gains' signs, and the limits"
    if np.std(later["u"]) > CALM_OUTPUT * (high - low):
        return (
            f"{axis} is unstable: at a fixed setpoint its output swings between its limits; {cure}"
        )
    return None
