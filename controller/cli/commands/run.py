import math
import os
from typing import Annotated

from typer import Option

from controller.cli import options
from controller.cli.output import progress
from controller.cli.summary import finish, warn_of_unused

PANEL = options.RIG_PANEL


def command(
    config: options.ConfigName,
    duration: options.Duration = math.inf,
    arm: Annotated[
        bool | None,
        Option("--arm/--no-arm", help="Arm at the start. A simulation does by default."),
    ] = None,
    out: options.NewRunFolder = None,
    socket: options.SocketPath = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Start unlearned, and set the checkpoints aside.")
    ] = False,
    start_from: options.StartFrom = None,
    seed: options.Seed = None,
    driver: options.DriverName = None,
    controller: options.ControllerName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Run the daemon in real time. Ctrl-C ramps down and finishes the recording."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before NumPy starts idle threads
    from controller.runtime.config.reader import load_config
    from controller.runtime.daemon.launch import Options, refuse_early, run_daemon
    from controller.runtime.machine import Machine

    rig = load_config(config, driver, controller, overrides, seed)
    warn_of_unused(overrides, rig)
    asked = Options(duration, arm, out, socket, fresh, start_from)
    refuse_early(rig, asked)
    with progress("Starting (the first time, compiling)"):
        machine = Machine(rig)
    finish(run_daemon(machine, asked), rig, as_json)
