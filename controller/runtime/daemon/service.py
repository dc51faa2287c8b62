"""Installing a rig as a systemd service."""

import re
import subprocess
import sys
from pathlib import Path

import configs
from controller.runtime.config.reader import load_config
from controller.runtime.config.resolved import Config
from support.errors import Failure, InputError
from support.files import replacing
from support.jit import OUR_PACKAGES

TEMPLATES = configs.FOLDER / "systemd"
TEMPLATE_PROGRAM = "/opt/anfisd/bin/anfisd"
HIDDEN = ("/home", "/root", "/tmp", "/var/tmp")  # from the service, by its hardening
ACTIVATION = (
    ("systemd-sysusers", "anfisd.conf"),
    ("systemctl", "daemon-reload"),
    ("udevadm", "control", "--reload"),
    ("udevadm", "trigger", "--action=add", "--subsystem-match=usb-serial", "--subsystem-match=tty"),
)


def lasting_port(config: Config) -> Path:
    """The name that udev gives the rig's board."""
    return Path(f"/dev/anfisd-{config.name}")


def install_files(config: Config, text: str, root: Path, port: Path | None) -> list[Path]:
    """Write the files under `root`, with `text` as the config. An edited one there is kept."""
    etc = root / "etc"
    ours = {
        etc / "systemd/system/anfisd@.service": _unit(),
        etc / "sysusers.d/anfisd.conf": (TEMPLATES / "anfisd.conf").read_bytes(),
        etc / "udev/rules.d/99-anfisd.rules": (TEMPLATES / "99-anfisd.rules").read_bytes(),
    }
    if port:
        ours[etc / f"udev/rules.d/99-anfisd-{config.name}.rules"] = _port_rule(config, port)
    theirs = {etc / "anfisd" / f"{config.name}.yaml": text.encode()} | {
        etc / "anfisd" / name: (config.path.parent / name).read_bytes()
        for name in _files_beside(config)
    }
    for path, content in theirs.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path}: exists, and differs; edit it there, or move it away first")
    for path, content in (ours | theirs).items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path.parent}: {error.strerror}; run this with sudo") from None
        with replacing(path) as scratch:
            scratch.write_bytes(content)
            scratch.chmod(0o644)
    installed = next(iter(theirs)).absolute()
    for path in load_config(installed).files():
        if not path.is_relative_to(installed.parent) and any(map(path.is_relative_to, HIDDEN)):
            cure = f"copy it into {installed.parent}, and name it there by a relative path"
            raise InputError(f"{installed}: the service cannot see {path}; {cure}")
    return [*ours, *theirs]


def activate() -> None:
    """Make the running system take up the files."""
    for command in ACTIVATION:
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.CalledProcessError):
            cure = "does this machine run systemd?"
            raise Failure(
                f"the files are in place, but `{' '.join(command)}` failed; {cure}"
            ) from None


def _unit() -> bytes:
    def quoted(path: Path) -> str:
        if re.search(r"""["'\\:$\n]""", str(path)):
            raise InputError(f"{path}: systemd cannot take this path; install into /opt/anfisd")
        return f'"{path}"'.replace("%", "%%")

    program = quoted(Path(sys.executable).with_name("anfisd"))
    unit = (TEMPLATES / "anfisd@.service").read_text()
    for prefix in "=", "=-":
        unit = unit.replace(prefix + TEMPLATE_PROGRAM, prefix + program)
    needed = {Path(sys.prefix), Path(sys.base_prefix), configs.FOLDER.parent}
    shown = [path for path in sorted(needed) if any(map(path.is_relative_to, HIDDEN))]
    binds = "".join(f"BindReadOnlyPaths={quoted(path)}\n" for path in shown)
    return unit.replace("PrivateTmp=", binds + "PrivateTmp=").encode()


def _port_rule(config: Config, port: Path) -> bytes:
    from serial.tools.list_ports import comports

    adapters = {Path(each.device): each for each in comports() if each.vid}
    if not (adapter := adapters.get(port.resolve())):
        found = ", ".join(map(str, adapters)) or "none is plugged in"
        raise InputError(f"{port}: not a USB serial port ({found})")
    if re.fullmatch(r"[\w.-]+", adapter.serial_number or ""):
        match = (
            f'ATTRS{{idVendor}}=="{adapter.vid:04x}", ATTRS{{serial}}=="{adapter.serial_number}"'
        )
    else:  # cheap clones have no serial number, so the socket that they are in names them
        match = f'KERNELS=="{(adapter.location or "").partition(":")[0]}"'
    name = lasting_port(config).name
    rule = f'SUBSYSTEM=="tty", {match}, SYMLINK+="{name}", ENV{{ID_MM_DEVICE_IGNORE}}="1"\n'
    return rule.encode()


def _files_beside(config: Config) -> set[Path]:
    """The references, models and Python modules that the config has loaded from its own folder."""
    folder, beside = config.path.absolute().parent, config.files()
    for name, module in list(sys.modules.items()):
        package, file = name.partition(".")[0], Path(getattr(module, "__file__", None) or "")
        found_there = file == folder / f"{package}.py" or file.is_relative_to(folder / package)
        if found_there and package not in (*OUR_PACKAGES, "configs"):
            beside.append(file)
    inside = {path.relative_to(folder) for path in beside if path.is_relative_to(folder)}
    if outside := [path for path in inside if ".." in path.parts]:
        raise InputError(f"{config.path}: {outside[0]} is outside its folder; move it in")
    return inside
