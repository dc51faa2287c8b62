"""Where control sockets live, and who may have one. `anfisd ctl` imports this: keep it light."""

import fcntl
import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from support.errors import Failure, InputError


def service_folder() -> Path:
    return Path(os.environ.get("ANFISD_SERVICE_FOLDER") or "/run/anfisd")


def user_folder() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return Path(runtime, "anfisd") if runtime else Path(f"/tmp/anfisd-{os.getuid()}")


def default_socket(rig: str) -> Path:
    return _in_user_folder(f"{rig}.sock")


def _in_user_folder(name: str) -> Path:
    folder = user_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: {error.strerror}; set XDG_RUNTIME_DIR to a folder of yours"
        ) from None
    if folder.lstat().st_uid != os.getuid():
        raise InputError(
            f"{folder}: belongs to another user; set XDG_RUNTIME_DIR to a folder of yours"
        )
    return folder / name


def live_sockets() -> list[Path]:
    """Those of the daemons that are running, as this user or as services."""
    ours = user_folder().exists() and user_folder().lstat().st_uid == os.getuid()
    places = [*(user_folder().glob("*.sock") if ours else ()), *service_folder().glob("*/*.sock")]
    return sorted({path.resolve(): path for path in places if _answers(path)}.values())


def find_socket() -> Path:
    live = live_sockets()
    choices = " or ".join(str(path.resolve()) for path in live)
    if not live:
        raise Failure("no daemon is running; start one with `anfisd run`, or give --socket")
    if len(live) > 1:
        raise InputError(f"several daemons are running; give --socket {choices}")
    return live[0]


@contextmanager
def claim(path: Path) -> Iterator[socket.socket]:
    """Listen at `path`, for its owner and group only, in place of any stale socket."""
    if _answers(path):
        cure = "stop it first or, for another rig or simulation, use another --socket"
        raise InputError(f"{path}: another daemon is running here; {cure}")
    with socket.socket(socket.AF_UNIX) as listener:
        umask = os.umask(0o117)
        try:
            if path.is_socket():
                path.unlink()
            listener.bind(str(path))
            listener.listen(128)
        except OSError as error:
            reason = error.strerror or error
            raise InputError(
                f"{path}: cannot listen here ({reason}); try another --socket"
            ) from None
        finally:
            os.umask(umask)
        with ExitStack() as cleanup:
            cleanup.callback(path.unlink, missing_ok=True)
            with suppress(OSError, InputError):  # so that a bare `anfisd ctl stop` finds it
                signpost = _in_user_folder(f"{zlib.crc32(bytes(path.absolute())):08x}.sock")
                if path.parent != signpost.parent and not path.is_relative_to(service_folder()):
                    signpost.unlink(missing_ok=True)
                    signpost.symlink_to(path.absolute())
                    cleanup.callback(signpost.unlink, missing_ok=True)
            yield listener


def hold_rig(description: str) -> IO[str]:
    """Keep other daemons and probes off the hardware so described, while the result is open."""
    lock = _in_user_folder(f"{zlib.crc32(description.encode()):08x}.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise InputError(
            "this rig is in use by another daemon or a probe; stop that one first"
        ) from None
    return lock


def _answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except OSError as error:
            return isinstance(error, PermissionError | BlockingIOError)  # not ours, or busy
        return True
