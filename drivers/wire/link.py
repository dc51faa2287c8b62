"""A conversation with one board: greeting it, hearing its samples, and finding it again."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from drivers.base import DriverError, Rig
from drivers.wire import protocol as wire
from drivers.wire.port import MissingPort, Port
from drivers.wire.protocol import Info, Kind, Sample
from drivers.wire.settings import BoardSettings

BOOT_S = 1.7  # opening the port can reset an Arduino into its bootloader
APPEAR_S = 1.0  # for udev or an emulator to make the port
GREET_EVERY_S = 0.1
REOPEN_EVERY_S = 0.5
POLL_S = 0.002
OTHER_BAUDS = (wire.BAUD, 250_000, 115_200, 57_600)
OTHER_BAUD_S = 0.1
REMEMBERED = 4096  # messages, whose times of sending give the delay


class Clock(Protocol):
    def monotonic(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...


class Link:
    """After `connect`, no method waits for the board."""

    def __init__(self, settings: BoardSettings, rig: Rig) -> None:
        self.settings = settings
        self.clock: Clock = time
        self.open_port = Port
        self.info: Info | None = None  # of the board that we talk to, or last did
        self.sample: Sample | None = None  # the newest, while the link is up
        self.truth = b""  # an emulator's newest message of that type
        self.trouble = "not connected"  # why it is down
        self.age_s = 0.0  # of the last command that the board is known to have
        self.sequence = 0  # of the last message sent
        self.deframer = wire.Deframer()
        self._period_ms = settings.period_ms(rig)
        self._command = wire.COMMAND_LAYOUTS[settings.kind]
        self._stopped = (0,) * wire.OUTPUTS[settings.kind]
        self._port: Port | None = None
        self._greeted = False
        self._heard_at = self._retry_at = 0.0
        self._misfit = ""  # why the board that answered will not do
        self._last_bytes = b""
        self._sent_at = [0.0] * REMEMBERED

    def open_when_there(self) -> None:
        deadline = self.clock.monotonic() + APPEAR_S
        while not self._port:
            try:
                self._port = self.open_port(self.settings.port, self.settings.baud)
            except MissingPort:
                if self.clock.monotonic() > deadline:
                    raise
                self.clock.sleep(GREET_EVERY_S)

    def connect(self) -> None:
        """Return once a disarmed board sends samples, or else say what is at the port."""
        self.open_when_there()
        if self._await_answer(BOOT_S) and self.sample:
            return
        problem = self._misfit or self._diagnose()
        self.close()
        raise DriverError(f"{self.settings.port}: {problem}")

    def poll(self) -> Sample | None:
        """The newest sample, if any came since the last call."""
        now = self.clock.monotonic()
        if not self._greeted and now >= self._retry_at:
            self._retry(now)
        newest = None
        for message in self.deframer.feed(self._receive()):
            if message[0] == wire.SAMPLE and len(message) == wire.SAMPLE_LAYOUT.size:
                newest = message
            elif message[0] == wire.TRUTH and len(message) == wire.TRUTH_LAYOUT.size:
                self.truth = message
            elif message[0] == wire.INFO and len(message) > wire.VERSION_OFFSET:
                self._meet(message, now)
        if not (self._greeted and self.info):
            return None
        sample = newest and Sample._make(wire.SAMPLE_LAYOUT.unpack(newest))
        if sample and sample.boot_id == self.info.boot_id:
            self.sample, self._heard_at = sample, now
            self.age_s = now - self._sent_at[sample.acknowledged % REMEMBERED]
            return sample
        if now - self._heard_at > self.settings.timeout_s:
            self._lose(f"no intact sample for {self.settings.timeout_s:g} s; check the cable")
        return None

    def command(self, outputs: Sequence[int] | None) -> None:
        """Drive the outputs, or with None disarm."""
        if self.sample:
            header = wire.COMMAND, self._next(), self.sample.boot_id, self.sample.time_ms
            self._send(self._command.pack(*header, outputs is not None, *outputs or self._stopped))

    def close(self) -> None:
        if self._port:
            self._port.close()
        self._port = None
        self._lose("not connected")

    def _await_answer(self, seconds: float) -> bool:
        self._retry_at, self._misfit = 0.0, ""
        deadline = self.clock.monotonic() + seconds
        while not (self.poll() or self._misfit):
            if self.clock.monotonic() > deadline:
                return False
            self.clock.sleep(POLL_S)
        return True

    def _diagnose(self) -> str:
        if self.info or not self._port:
            return "the link broke during the handshake; check the cable and the board's supply"
        heard, baud = self._last_bytes, self.settings.baud
        for other in OTHER_BAUDS:
            if other != baud and self._port:
                self._port.set_baud(other)
                if self._await_answer(OTHER_BAUD_S) or self.info:
                    return f"wrong baud rate: the board answers at {other}; set `baud: {other}`"
        flash = f"check `port`, and flash the {self.settings.kind.name.lower()} firmware"
        if heard:
            return f"the device sends {heard!r}, which is not the anfisd protocol; {flash}"
        return f"the device is silent; {flash}"

    def _retry(self, now: float) -> None:
        if not self._port:
            self._retry_at = now + REOPEN_EVERY_S
            with suppress(DriverError):
                self._port = self.open_port(self.settings.port, self.settings.baud)
            return
        self._retry_at = now + GREET_EVERY_S
        nonce = 1 + secrets.randbelow(2**32 - 1)
        timing = round(1000 * self.settings.timeout_s), self._period_ms, self.settings.wait_ms
        self._send(wire.HELLO_LAYOUT.pack(wire.HELLO, self._next(), nonce, *timing))

    def _meet(self, message: bytes, now: float) -> None:
        self._misfit = self._find_misfit(message)
        if self._misfit:
            self._lose(self._misfit)
            return
        info = Info._make(wire.INFO_LAYOUT.unpack(message))
        if self.info and self.info.boot_id != info.boot_id:
            self.sample = None
        if self.info or info.boot_id:
            self.info = info
        if not info.boot_id:  # it has just started, and awaits a HELLO
            self._lose("the board is restarting")
        elif not self._greeted:
            self._greeted, self._heard_at = True, now

    def _find_misfit(self, message: bytes) -> str:
        kind, version = self.settings.kind, message[wire.VERSION_OFFSET]
        cure = f"flash this release's {kind.name.lower()} firmware"
        if version != wire.VERSION or len(message) != wire.INFO_LAYOUT.size:
            age = "old" if version < wire.VERSION else "unknown"
            return f"{age} firmware: it speaks protocol {version}, not {wire.VERSION}; {cure}"
        info = Info._make(wire.INFO_LAYOUT.unpack(message))
        if info.kind != kind:
            found = next((other.name for other in Kind if other == info.kind), "unknown")
            return f"this is the {found} board, not the {kind.name} board; check `port`, or {cure}"
        if (info.inputs, info.outputs) != (wire.INPUTS, wire.OUTPUTS[kind]):
            return f"the board has {info.inputs} inputs and {info.outputs} outputs; {cure}"
        if self.info and (info.traits ^ self.info.traits) & wire.EMULATED:
            return "an emulator and a real board changed places; restart the daemon"
        return ""

    def _lose(self, trouble: str) -> None:
        self.sample, self._greeted, self.trouble = None, False, trouble

    def _next(self) -> int:
        self.sequence = (self.sequence + 1) & 0xFFFF
        self._sent_at[self.sequence % REMEMBERED] = self.clock.monotonic()
        return self.sequence

    def _receive(self) -> bytes:
        try:
            data = self._port.read() if self._port else b""
        except OSError:
            self._unplugged()
            return b""
        if data and not self.info:
            self._last_bytes = (self._last_bytes + data[-32:])[-32:]
        return data

    def _send(self, message: bytes) -> None:
        try:
            if self._port:
                self._port.write(wire.frame(message))
        except OSError:
            self._unplugged()

    def _unplugged(self) -> None:
        self.close()
        self.trouble = "the board was unplugged; plug it in again"
