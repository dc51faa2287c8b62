"""Starting the two processes.

The loop is forked before the supervisor has any thread, so it inherits the checked config and
the shared memory, and both share the pages of the libraries that they have in common.
"""

import math
import os
import signal
import socket
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from controller.runtime.config.resolved import Config
from controller.runtime.daemon.link import Link
from controller.runtime.daemon.loop import ENDING_SIGNALS, Loop
from controller.runtime.daemon.ring import Ring
from controller.runtime.daemon.sockets import claim, default_socket, hold_rig
from controller.runtime.machine import Machine
from drivers.base import DriverError, explaining
from support.errors import InputError, located
from support.files import check_unused


@dataclass(frozen=True)
class Options:
    duration_s: float = math.inf
    arm: bool | None = None  # unless given, only a simulation arms itself
    out: Path | None = None
    socket: Path | None = None
    fresh: bool = False  # set the checkpoints aside
    start_from: Path | None = None  # learning to start with instead

    def arms(self, config: Config) -> bool:
        return not config.physical if self.arm is None else self.arm


def refuse_early(config: Config, options: Options) -> None:
    """Whatever need not wait for the first start's compilation."""
    check_unused(options.out)
    if config.physical:
        with explaining():
            config.make_driver().check_device()


def run_daemon(machine: Machine, options: Options) -> dict[str, Any]:
    """Run until the end, and return the summary."""
    config = machine.config
    ring = Ring(len(config.axes), config.rate_hz)
    device = config.drivers[config.driver].which_device()
    with (
        claim(options.socket or default_socket(config.identity)) as listener,
        hold_rig(device) if config.physical else nullcontext(),
    ):
        ours, theirs = socket.socketpair()
        signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)  # until each has its handlers
        sys.stdout.flush()
        if (pid := os.fork()) == 0:
            listener.close()
            ours.close()
            _be_the_loop(machine, ring, Link(theirs), options.duration_s, options.arms(config))
        theirs.close()
        # Imported while the loop loads its kernels.
        from controller.runtime.daemon.supervisor import Supervisor

        with ours:
            return Supervisor(machine, ring, Link(ours), pid, options).run(listener)


def _be_the_loop(machine: Machine, ring: Ring, link: Link, seconds: float, arm: bool) -> NoReturn:
    try:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a driver's print must not spoil --json
        loop = Loop(machine, machine.config.make_driver(), ring, link)
        loop.run(seconds, arm)
        link.send("finished", machine.memory.heap, loop.never_armed)
    except (DriverError, InputError) as error:
        link.send("refused", str(error))
    except BaseException as error:
        link.send("crashed", located(error))
    finally:
        link.drain()
        os._exit(0)
