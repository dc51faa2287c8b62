import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from controller.cli import options
from controller.cli.output import print_json, print_table, progress

if TYPE_CHECKING:
    from controller.lab.tune.tuning import Result, Tuned
    from controller.runtime.config.resolved import Config

PANEL = options.LAB_PANEL


def command(
    config_name: options.ConfigName,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The new config. Default: RIG-tuned.yaml.")
    ] = None,
    controller: Annotated[
        str | None,
        Option("--controller", help="Tune only this one, not the config's choice and fallback."),
    ] = None,
    budget: Annotated[
        int, Option(min=16, max=1_000_000, help="Sets of gains to try for each controller.")
    ] = 3200,
    activity: Annotated[
        list[str] | None,
        Option(metavar="[AXIS=]LIMIT", help="The output's most travel per second. Repeatable."),
    ] = None,
    activity_of: Annotated[
        str | None,
        Option(metavar="CONTROLLER", help="Allow 1.2 times the activity of this controller."),
    ] = None,
    gain_margin: Annotated[
        float, Option(metavar="FACTOR", help="The loop must bear this many times its gain.")
    ] = 1.8,
    keep: Annotated[
        list[str] | None,
        Option(metavar="GAIN", help="Leave a gain as the config has it. Repeatable."),
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Seeds the search and its trials.")] = None,
    driver: options.DriverName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a controller's gains on the simulated plant, and write them to a new config."""
    from controller.lab.config_writer import check_new
    from controller.lab.tune import job
    from controller.lab.tune.tuning import tune
    from controller.runtime.config.reader import load_config, parse_changes

    changes = parse_changes(overrides or ())
    config = load_config(config_name, driver, controller, changes, seed)
    check_new(out := out or Path(f"{config.path.stem}-tuned.yaml"))
    names = job.controllers_to_tune(config, only_chosen=controller is not None)
    job.check_link_is_modelled(config)
    job.check_kept(config, names, keep or ())
    limits = job.read_limits(config, activity or (), activity_of, gain_margin)
    results = {}
    for name in names:
        with progress(f"Tuning {name}") as advance:
            rig = replace(config, controller=name)
            results[name] = tune(rig, limits, budget, keep or (), advance)
    errors = [text for name, tuned in results.items() if (text := tuned.failure(name))]
    if written := not errors and any(tuned.better for tuned in results.values()):
        job.write_tuned(config, changes, results, out)
    warnings = [text for name, tuned in results.items() for text in tuned.warnings(name)]
    if as_json:
        print_json(
            {"ok": not errors, "config": out if written else None}
            | {"errors": errors, "warnings": warnings}
            | {"controllers": {name: _as_data(tuned) for name, tuned in results.items()}}
        )
    else:
        for name, tuned in results.items():
            _print_report(config, name, tuned)
        chosen = f" --driver {driver}" if driver else ""
        print(f"Wrote {out}. Next: anfisd check {out}{chosen}" if written else "Wrote nothing.")
    for level, texts in ("warning", warnings), ("error", errors):
        for text in texts:
            print(f"{level}: {text}", file=sys.stderr)
    if errors:
        raise typer.Exit(1)


def _as_data(tuned: "Tuned") -> dict[str, Any]:
    def figures(result: "Result") -> dict[str, Any]:
        return {
            test: {
                axis: {"error": errors[i], "activity": result.activities[test][i]}
                for i, axis in enumerate(tuned.axes)
            }
            for test, errors in result.errors.items()
        }

    return {
        "better": tuned.better,
        "gains": tuned.gains,
        "before": figures(tuned.before),
        "after": figures(tuned.after),
    }


def _print_report(config: "Config", name: str, tuned: "Tuned") -> None:
    def cell(figure: float) -> str:
        return f"{figure:.3g}".replace("inf", "fault")

    before, after = tuned.before, tuned.after
    for i, axis in enumerate(tuned.axes):
        if axis not in tuned.gains:
            continue
        gains = (f"{key} {gain or 'off'}" for key, gain in tuned.gains[axis].items())
        print(f"{name}, {axis}: {', '.join(gains)}")
        unit = f" ({unit})" if (unit := config.axes[axis].unit) else ""
        columns = before.errors, after.errors, before.activities, after.activities
        print_table(
            ["test", f"mean error{unit} before", "after", "activity before", "after", "limit"],
            [
                [
                    test,
                    *(cell(column[test][i]) for column in columns),
                    f"{tuned.ceilings[test][i]:.3g}".replace("inf", ""),
                ]
                for test in after.errors
            ],
        )
        print()
