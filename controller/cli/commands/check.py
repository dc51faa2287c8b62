import sys

import typer

from controller.cli import options
from controller.cli.output import print_json, progress

PANEL = options.RIG_PANEL


def command(
    config: options.ConfigName,
    driver: options.DriverName = None,
    controller: options.ControllerName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Validate a config, and simulate its loop to see that it is stable. Nothing moves."""
    from controller.lab.stability import check_config
    from controller.runtime.config.reader import load_config

    rig = load_config(config, driver, controller, overrides)
    for name in rig.unloaded_drivers:
        cure = f"`--driver {name}` says why"
        print(f"warning: the driver '{name}' does not load here; {cure}", file=sys.stderr)
    with progress("Simulating (the first time, compiling)"):
        findings = check_config(rig)
    problems = [f"{rig.path}: controller '{name}': {text}" for name, text in findings]
    if as_json:
        print_json({"ok": not problems, "simulated": bool(rig.sim_driver), "problems": problems})
    elif problems:
        print(*(f"error: {problem}" for problem in problems), sep="\n", file=sys.stderr)
    elif rig.sim_driver:
        print(f"{config} is valid, and '{rig.controller}' is stable on the simulated plant.")
    else:
        print(f"{config} is valid. Its stability is unknown: it has no `sim` driver to try it on.")
    if problems:
        raise typer.Exit(1)
