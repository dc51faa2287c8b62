import math
from dataclasses import replace

from controller.cli import options
from controller.cli.output import progress
from controller.cli.summary import finish, warn_of_unused
from support.errors import InputError

PANEL = options.RIG_PANEL


def command(
    config: options.ConfigName,
    duration: options.Duration = 180.0,
    seed: options.Seed = None,
    out: options.NewRunFolder = None,
    start_from: options.StartFrom = None,
    driver: options.DriverName = None,
    controller: options.ControllerName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Run the same loop on the simulated plant, at full speed, from an unlearned state."""
    from controller.lab.recorded_sim import record_simulation
    from controller.runtime.config.reader import load_config

    rig = load_config(config, driver, controller, overrides, seed)
    if driver and driver != rig.sim_driver:
        raise InputError(f"--driver {driver}: not a simulation; drive it with `anfisd run`")
    if not 1 <= duration * rig.rate_hz < math.inf:
        raise InputError(f"--duration {duration:g}: give a finite time of at least one tick")
    rig = replace(rig, driver=rig.sim_driver or rig.driver)
    warn_of_unused(overrides, rig)
    with progress("Simulating (the first time, compiling)") as advance:
        summary = record_simulation(rig, duration, out, start_from, advance)
    finish(summary, rig, as_json)
