import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from controller.cli import options
from controller.cli.output import print_json, print_table, progress

if TYPE_CHECKING:
    from controller.lab.identify.identification import Identification

PANEL = options.LAB_PANEL


def command(
    run_folder: options.RunFolder,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The new config. Default: RIG-identified.yaml.")
    ] = None,
    config_name: Annotated[
        str | None,
        Option("--config", metavar="CONFIG", help="The config to start from, if not the run's."),
    ] = None,
    plant: Annotated[
        str | None,
        Option(metavar="NAME", help="Fit only this plant: an installed one, or module:Class."),
    ] = None,
    hold: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Keep a parameter at the config's value. Repeatable."),
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help=".png, .svg or .pdf. Default: RUN/fit.png.")
    ] = None,
    start_s: options.FromTime = 0.0,
    end_s: options.ToTime = math.inf,
    as_json: options.AsJson = False,
) -> None:
    """Fit the simulated plant, its delay and its noise to a recording, and write a new config."""
    from controller.lab.config_writer import check_new
    from controller.lab.figures import check_figure
    from controller.lab.identify.fitted_config import candidates, find_origin, write_fitted
    from controller.lab.identify.identification import GOOD_FIT, USELESS_FIT, best_of, identify
    from controller.lab.identify.plot import plot_fit
    from controller.runtime.storage.runs import open_run

    run = open_run(run_folder)
    out = out or Path(f"{Path(run.about['rig']).name}-identified.yaml")
    check_new(out)
    check_figure(figure := figure or run_folder / "fit.png")
    origin = find_origin(run, config_name)
    with progress("Fitting") as advance:
        result, tried = best_of(
            identify(run, sim, hold or (), start_s, end_s, advance)
            for sim in candidates(origin.sim, plant, others=not hold)
        )
    plot_fit(result, run, figure)
    if usable := result.fit >= USELESS_FIT:
        write_fitted(origin, result, run, out)
    warnings = _warnings(result, GOOD_FIT, usable)
    if as_json:
        print_json(
            {"ok": usable, "config": out if usable else None, "figure": figure}
            | {"plant": result.sim.plant, "tried": tried, "warnings": warnings}
            | {"parameters": {name: asdict(each) for name, each in result.findings.items()}}
            | {"noise": {name: value for name, value in result.values.items() if "." in name}}
            | {"held_out": {a: asdict(s) | {"fit": s.fit} for a, s in result.scores.items()}}
        )
    else:
        _print_report(result, tried)
        print(f"Wrote {figure}" + f" and {out}. Next: anfisd tune {out}" * usable)
    for warning in warnings:
        print(f"{'warning' if usable else 'error'}: {warning}", file=sys.stderr)
    if not usable:
        raise typer.Exit(1)


def _warnings(result: "Identification", good_fit: float, usable: bool) -> list[str]:
    warnings = []
    if poor := [axis for axis, score in result.scores.items() if not score.fit >= good_fit]:
        outcome = "gains tuned on it may not suit the rig" if usable else "no config was written"
        warnings.append(
            f"the plant forecasts {' and '.join(poor)} poorly, so {outcome}; record with "
            "`--controller excite` in calm conditions, or give a plant like your rig with --plant"
        )
    if result.recording.cut_short:
        end_s = result.held_out.t[-1]
        warnings.append(f"only the run's first {end_s:.0f} s were used; choose others with --from")
    return warnings


def _print_report(result: "Identification", tried: dict[str, float]) -> None:
    seconds = result.recording.steps * result.recording.dt
    print(f"Fitted the plant {result.sim.plant} to a recording of {seconds:.3g} s.")
    if len(tried) > 1:
        print("Tried, with the fit: " + ", ".join(f"{n} {fit:.0%}" for n, fit in tried.items()))
    words = {"determined": "yes", "undetermined": "no", "held": "held"}
    print_table(
        ["parameter", "config", "fitted", "±", "determined by the data"],
        [
            [
                name,
                each.configured,
                each.fitted,
                "" if each.error is None else f"{each.error:.2g}",
                words.get(each.verdict) or f"given {', '.join(each.given)}",
            ]
            for name, each in result.findings.items()
        ],
    )
    if any(each.given for each in result.findings.values()):
        print("Where you know a parameter that others are given by, keep it with --hold NAME.")
    held_s, forecast_s = (
        n * result.recording.dt for n in (len(result.held_out), result.forecast_steps)
    )
    print(f"\nRMS error of {forecast_s:.2g} s forecasts, on the last {held_s:.3g} s (held out):")
    print_table(
        ["axis", "without commands", "config", "fitted", "fit"],
        [[axis, *asdict(s).values(), f"{s.fit:.0%}"] for axis, s in result.scores.items()],
    )
