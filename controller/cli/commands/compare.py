import math
import shlex
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import configs
from controller.cli import options
from controller.cli.output import print_json, print_table, progress
from support.errors import InputError
from support.files import check_unused
from support.terminal_text import printable

if TYPE_CHECKING:
    from controller.lab.compare.comparison import Comparison

PANEL = options.LAB_PANEL
SEEDS, FIRST_SEED = 20, 1


def _limit(value: float | None) -> float | None:
    if value is not None and not value > 0:
        raise typer.BadParameter("give a ratio above zero")
    return value


def command(
    names: Annotated[
        list[str],
        Argument(
            metavar="CONFIG [A [B...]]",
            help="A config, the controller on trial, and one or more baselines; "
            "by default, the config's controller and its fallback. "
            "For recorded runs, give a folder of runs for each controller, and no config.",
        ),
    ],
    scenarios: Annotated[
        list[str] | None,
        Option(
            "--scenario",
            metavar="NAME",
            help="Repeatable. Default: sines, steps, change, gust, spread, delay, noise and hold. "
            "Also wide, sinusoid, start and own.",
        ),
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", max=10_000, help=f"Pairs a scenario. Default: {SEEDS}.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**62, help=f"The first seed. Default: {FIRST_SEED}.")
    ] = None,
    max_ratio: Annotated[
        float | None,
        Option(
            metavar="R", callback=_limit, help="Exit with 1 unless all IAE ratios are within R."
        ),
    ] = None,
    max_activity: Annotated[
        float | None,
        Option(metavar="R", callback=_limit, help="Likewise for the control activity."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="The report's folder (default: under ./comparisons)."),
    ] = None,
    start_s: options.FromTime = 0.0,
    end_s: options.ToTime = math.inf,
    driver: options.DriverName = None,
    controller: options.ControllerName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Test whether controller A beats B, in pairs of simulated or recorded runs."""
    from controller.lab.compare.recorded import compare_recorded
    from controller.lab.compare.report import PAGE, write_report
    from controller.lab.compare.simulated import compare_simulated, usual_pair
    from controller.lab.scenarios import STANDARD
    from controller.runtime.config.reader import load_config

    check_unused(out)
    config, contenders = None, names
    if names[0] in configs.shipped() or not Path(names[0]).is_dir():
        config = load_config(names[0], driver, overrides=overrides)
        contenders = [controller, *names[1:]] if controller else names[1:]
    recorded = contenders and all(
        Path(name).is_dir() and not (config and name in config.controllers) for name in contenders
    )
    with progress("Comparing (the first time, compiling)") as advance:
        if recorded or not config:
            simulation_only = {
                "scenario": scenarios,
                "seeds": seeds,
                "seed": seed,
                "set": overrides,
            }
            _refuse(simulation_only | {"driver": driver}, "simulations, not recorded runs")
            comparison = compare_recorded(list(map(Path, contenders)), start_s, end_s, advance)
        else:
            window = {"from": start_s or None, "to": None if end_s == math.inf else end_s}
            _refuse(window, "recorded runs; each scenario has its own window")
            chosen = [name.strip() for each in scenarios or STANDARD for name in each.split(",")]
            first = FIRST_SEED if seed is None else seed
            paired = range(first, first + (SEEDS if seeds is None else seeds))
            contenders = contenders if len(contenders) > 1 else usual_pair(config, *contenders)
            comparison = compare_simulated(config, contenders, chosen, paired, advance)
    folder = write_report(comparison, out, printable(shlex.join(["anfisd", *sys.argv[1:]])))
    breaches = comparison.breaches(max_ratio, max_activity)
    if as_json:
        print_json(
            {"ok": not breaches, "breaches": breaches, "report": folder / PAGE}
            | {"candidate": comparison.controllers[0], "source": comparison.source}
            | {"cells": [asdict(cell) for cells in comparison.cells for cell in cells]}
        )
    else:
        _print_summary(comparison)
        print(f"Wrote {folder / PAGE}, with CSV and LaTeX tables beside it.")
    for breach in breaches:
        print(f"failed: {breach}", file=sys.stderr)
    if breaches:
        raise typer.Exit(1)


def _refuse(given: Mapping[str, object], meant_for: str) -> None:
    if wrong := [name for name, value in given.items() if value is not None]:
        raise InputError(f"--{wrong[0]} is for {meant_for}; leave it out")


def _print_summary(comparison: "Comparison") -> None:
    from controller.lab.compare import report_tables as tables

    print(f"{comparison.rig}: from {comparison.source}")
    for cells in comparison.cells:
        print(f"\n{comparison.controllers[0]} ÷ {cells[0].baseline}; below 1 is better")
        print_table(
            ["scenario", "axis", "IAE", "95% interval", "p", "activity", "verdict"],
            [
                [
                    c.scenario,
                    c.axis,
                    tables.ratio(c.iae.ratio),
                    tables.interval(c.iae),
                    f"{c.iae.p:.2g}",
                    tables.metric_ratio(c, "activity"),
                    c.iae.verdict,
                ]
                for c in cells
            ],
        )
        print(tables.headline(comparison, cells))
    for line in tables.faults(comparison):
        print(printable(line))
