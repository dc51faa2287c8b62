import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from controller.cli import options
from controller.cli.output import print_json, print_table
from support.errors import InputError

if TYPE_CHECKING:
    from controller.runtime.config.resolved import Config

PANEL = options.HARDWARE_PANEL


def command(
    config_name: options.ConfigName,
    watch: Annotated[
        float, Option(metavar="S", min=0.1, max=3600, help="Show readings for this long.")
    ] = 1.0,
    zero: Annotated[bool, Option("--zero", help="Wait for rest, and store it as zero.")] = False,
    pulse: Annotated[
        bool, Option("--pulse", help="Push each axis gently, to check its sign. The rig moves.")
    ] = False,
    strength: Annotated[
        float, Option(min=0.01, max=1, help="The share of full output that a push may rise to.")
    ] = 0.4,
    scan: Annotated[
        bool, Option("--scan", help="Try every USB serial port. This resets other Arduinos.")
    ] = False,
    driver: options.DriverName = None,
    controller: options.ControllerName = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Check a rig's link and sensors, and commission it. Only --pulse moves anything."""
    from controller.lab import probe
    from controller.lab.hardware import load_for_hardware
    from controller.runtime.daemon.loop import ENDING_SIGNALS
    from controller.runtime.daemon.sockets import hold_rig
    from drivers.base import explaining

    if not (watch > 0 and strength > 0):
        raise InputError("--watch and --strength must be numbers")
    config = load_for_hardware(config_name, driver, controller, overrides)
    config = probe.scan(config) if scan else config
    for number in ENDING_SIGNALS:  # as Ctrl-C does, each ends a pulse with the outputs safe
        signal.signal(number, signal.default_int_handler)
    with (
        hold_rig(config.drivers[config.driver].which_device()),
        explaining(),
        _live_readings(config) as show,
        probe.Probe(config, show) as rig,
    ):
        report = rig.examine(watch, zero, strength if pulse else None)
    if as_json:
        print_json(report)
    else:
        _print(config, report)
    if not report["ok"]:
        raise Exit(1)


@contextmanager
def _live_readings(config: "Config") -> Iterator[Callable[[str, Sequence[float]], None]]:
    """Drawn on a thread of its own, so that a slow terminal cannot hold up a pulse."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    line = "connecting"

    def show(doing: str, position: Sequence[float]) -> None:
        nonlocal line
        readings = zip(config.axes.items(), position, strict=True)
        line = "   ".join([doing, *(f"{n} {y:+.3f} {axis.unit}" for (n, axis), y in readings)])

    with Live(console=Console(stderr=True), get_renderable=lambda: Text(line), transient=True):
        yield show


def _print(config: "Config", report: dict[str, Any]) -> None:
    where = f" at {report['port']}" if report["port"] else ""
    emulated = " (emulated)" if report["emulated"] else ""
    print(f"{report['driver']}{where}{emulated}: {report['sample_hz']:.0f} samples a second")
    if trip := report["round_trip_ms"]:
        print(
            "round trip: median {median:.1f} ms, worst {max:.1f} ms, {lost:.0%} lost".format(**trip)
        )
    rows = [
        (name, each["reading"], each["spread"], config.axes[name].unit, each["sign"] or "not tried")
        for name, each in report["axes"].items()
    ]
    print_table(("axis", "reading", "spread", "unit", "sign"), rows)
    if report["zeroed"]:
        print("the zero is stored")
    for problem in report["problems"]:
        print(f"problem: {problem}")
    for step in report["missing_steps"]:
        print(f"to do: {step}")
    if report["ok"] and not report["missing_steps"]:
        print(f"not ready yet: {report['refusal']}" if report["refusal"] else "ready to arm")
