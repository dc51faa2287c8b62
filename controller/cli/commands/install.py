from pathlib import Path
from typing import Annotated

from typer import Option

from controller.cli import options

PANEL = options.HARDWARE_PANEL


def command(
    config: options.ConfigName,
    port: Annotated[
        Path | None,
        Option(help="The board's USB port. The service drives that board, as /dev/anfisd-NAME."),
    ] = None,
    driver: options.DriverName = None,
    root: Annotated[
        Path | None, Option(help="Only write the files, under this folder in place of /.")
    ] = None,
) -> None:
    """Install a rig as the systemd service anfisd@NAME. Needs root. Starts nothing."""
    from controller.lab.config_writer import with_changes
    from controller.lab.hardware import load_for_hardware
    from controller.runtime.config.reader import load_config
    from controller.runtime.daemon.service import activate, install_files, lasting_port
    from support.files import read_text
    from support.yaml_text import MAX_BYTES

    rig = load_for_hardware(config, driver, None, None) if port else load_config(config, driver)
    changes: dict[str, object] = {"driver": rig.driver} if port or driver else {}
    if port and isinstance(getattr(rig.drivers[rig.driver], "port", None), Path | str):
        changes[f"drivers.{rig.driver}.port"] = lasting_port(rig)
    text = with_changes(read_text(rig.path, MAX_BYTES), changes)
    for path in install_files(rig, text, root or Path("/"), port):
        print(f"Wrote {path}")
    simulation = "" if rig.physical else ", a simulation; for the rig, set `driver:` in its config"
    print(f"The service will use the driver '{rig.driver}'{simulation}.")
    if not root:
        activate()
        print(
            "Let yourself command it (then log in again), and start it:",
            "  sudo usermod -aG anfisd $USER",
            f"  sudo systemctl enable --now anfisd@{rig.name}",
            sep="\n",
        )
