"""The interface between the loop and a rig."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, Generic, TypeVar

from support.errors import Failure, InputError, located
from support.settings import Settings
from support.yaml_text import Key


class Alarm(IntEnum):
    """What a driver can report. Anything but NONE is a fault while armed, and prevents arming."""

    NONE = 0
    DRIVER_ERROR = 1
    LINK_LOST = 2
    BOARD_RESET = 3
    EMERGENCY_STOP = 4
    LEAK = 5


class DriverError(Exception):
    """A message for the user that names the device, the cause and the cure."""


def in_words(error: Exception) -> str:
    """Whatever a driver raised."""
    return str(error) if isinstance(error, DriverError | InputError) else located(error)


@contextmanager
def explaining() -> Iterator[None]:
    """For commands: whatever a driver raises ends as a message, not as a traceback."""
    try:
        yield
    except DriverError as error:
        raise InputError(str(error)) from None
    except (InputError, Failure):
        raise
    except Exception as error:
        raise Failure(f"the driver failed: {located(error)}") from None


@dataclass(frozen=True)
class Rig:
    """What a driver knows of the config. Measurements and outputs are in the order of `axes`."""

    axes: tuple[str, ...]
    rate_hz: float
    safe_outputs: tuple[float, ...]
    seed: int = 0

    def check_reading(self, reading: Any) -> None:
        """NumPy would give a lone number to every axis."""
        if not hasattr(reading, "__len__") or len(reading) != len(self.axes):
            wanted = f"[{', '.join(self.axes)}] or None"
            raise DriverError(f"its `read` must return {wanted}, but gave {reading!r:.60}")


class DriverSettings(Settings):
    """A driver's section of the config. Subclass it to add keys."""

    type: str
    overrides: dict[str, Any] = {}  # noqa: RUF012 - dotted keys to replace when this driver is used

    def problems(self, rig: Rig) -> Iterator[tuple[Key, str]]:
        """What in this section does not suit the rest of the config: (key, message) pairs."""
        yield from ()

    def which_device(self) -> str:
        """Equal for sections that drive the same hardware, so that only one of them can at once."""
        return repr(self)


AnySettings = TypeVar("AnySettings", bound=DriverSettings)


class Driver(ABC, Generic[AnySettings]):
    """Each tick calls `read`, then `write`. Neither may block, log or touch a disk.

    An exception from either is a fault. Constructing a driver must not touch the hardware.
    """

    Settings: ClassVar[type[DriverSettings]] = DriverSettings
    physical: ClassVar[bool] = True  # a physical rig starts disarmed

    def __init__(self, settings: AnySettings, rig: Rig) -> None:
        self.settings = settings
        self.rig = rig
        self.alarm = Alarm.NONE
        self.alarm_detail = ""  # the cause and the cure, in words
        self.notes: deque[str] = deque(maxlen=100)  # for the log
        self.emulated = False  # set by `connect`; keeps what an emulator taught from the real rig
        self.stored: dict[str, Any] = {}  # JSON; loaded after `connect`, saved after `zero`
        self.truth: Sequence[float] | None = None  # a simulation's exact outputs

    def check_device(self) -> None:
        """Raise DriverError if `connect` is bound to fail. It comes before the slow first start."""

    def connect(self) -> None:
        """Open the link with the outputs safe, or raise DriverError. May take a few seconds."""

    @abstractmethod
    def read(self, t: float) -> Sequence[float] | None:
        """The newest measurement of each axis, or None if none came since the last call."""

    @abstractmethod
    def write(self, outputs: Sequence[float], armed: bool) -> None:
        """Apply the outputs. While not `armed`, they are the safe ones."""

    def close(self) -> None:
        """Release the link. The safe outputs have been written."""

    def refusal(self, closed_loop: bool) -> str | None:
        """Why the rig may not be armed now, if there is a reason."""
        return None

    def zero(self) -> None:
        """Take the present position as zero. The rig is disarmed and still."""
        raise DriverError("this driver has no zero to take")

    def reset(self) -> None:
        """The user acknowledged a fault. An alarm whose cause remains must be raised again."""
        self.alarm, self.alarm_detail = Alarm.NONE, ""

    def make_safe(self) -> None:
        """Force safe outputs from a new process, after the loop's death or for `anfisd safe`."""
        self.connect()
        try:
            self.write(self.rig.safe_outputs, armed=False)
        finally:
            self.close()
