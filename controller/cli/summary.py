"""What `run` and `sim` both print."""

import re
import sys
from typing import TYPE_CHECKING, Any

import typer

from controller.cli.output import print_json, print_table

if TYPE_CHECKING:
    from controller.runtime.config.resolved import Config


def finish(summary: dict[str, Any], config: "Config", as_json: bool) -> None:
    """Print the summary, and exit with 1 if the run ended in a fault."""
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary, config)
    if not summary["ok"]:
        raise typer.Exit(1)


def _print_summary(summary: dict[str, Any], config: "Config") -> None:
    what = f"{config.name}, {summary['controller']}, driver {config.driver}"
    print(f"{what}: armed for {summary['armed_s']:g} s")
    if summary["armed_s"]:
        units = {name: f" ({axis.unit})" * bool(axis.unit) for name, axis in config.axes.items()}
        print_table(
            ["axis", "IAE", "RMS error", "peak error", "RMS control", "activity/s"],
            [[name + units[name], *scores.values()] for name, scores in summary["axes"].items()],
        )
    if speed := summary.get("times_real_time"):
        print(f"Simulated at {speed:,}× real time.")
    else:
        lateness = ", ".join(f"{name} {us:g}" for name, us in summary["lateness_us"].items())
        print(f"Lateness (µs): {lateness}. Lost ticks: {summary['lost_ticks']}.")
    print(f"Recorded in {summary['run']}")
    if summary["fallbacks"]:
        print("warning: a law gave no usable output, and the fallback took over", file=sys.stderr)
    if count := summary["unfired"]:
        print(f"warning: no rule fired {count:,} times, and the output was held", file=sys.stderr)
    if reason := summary["recording_stopped"]:
        print(f"warning: the recording stopped early: {reason}", file=sys.stderr)
    if fault := summary["fault"]:
        print(f"fault at {fault['t']:g} s: {fault['message']}", file=sys.stderr)


def warn_of_unused(overrides: list[str] | None, config: "Config") -> None:
    """Whoever sets a port, or a gain, most likely means to run that driver or controller."""
    for assignment in overrides or ():
        for kind, chosen in ("driver", config.driver), ("controller", config.controller):
            if (key := re.match(rf"{kind}s\.([\w-]+)", assignment)) and key[1] != chosen:
                cure = f"for that one, give --{kind} {key[1]}"
                print(f"warning: --set {key[0]}: '{chosen}' is in use; {cure}", file=sys.stderr)
