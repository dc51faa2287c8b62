"""The supervisor: all the slow work around the loop, from its start to the summary.

Its own thread waits for nothing, so `stop` gets through while the disk or the log is stalled.
"""

import asyncio
import os
import signal
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from controller.runtime.config.resolved import Config
from controller.runtime.daemon.archive import Archive
from controller.runtime.daemon.console import Console, status_line
from controller.runtime.daemon.control import serve
from controller.runtime.daemon.link import Link
from controller.runtime.daemon.loop import ENDING_SIGNALS
from controller.runtime.daemon.loop_handle import LoopHandle
from controller.runtime.daemon.ring import Ring
from controller.runtime.daemon.systemd import notify
from controller.runtime.daemon.verbs import Verbs
from controller.runtime.machine import Event, Machine, event
from controller.runtime.storage.checkpoints import Checkpoints
from controller.runtime.storage.recorder import Recorder
from controller.runtime.storage.scores import Scores
from controller.runtime.storage.store import Store
from controller.runtime.storage.warm_start import start_from
from drivers.base import in_words
from support.errors import Failure, InputError
from support.records import Vector

if TYPE_CHECKING:
    from controller.runtime.daemon.launch import Options

BEAT_S = 0.2
DISTRUST_S = 60.0  # of armed time after a fault of control, before learning is kept again
ECHO_S = 0.2  # `timeout` and the like send one signal twice
ENDING_GRACE_S = 5.0  # beyond the ramp down


class Supervisor:
    def __init__(self, mirror: Machine, ring: Ring, link: Link, pid: int, options: "Options"):
        self.mirror, self.ring = mirror, ring  # the mirror holds copies of the loop's heap
        self.config = mirror.config
        self.fault: Event | None = None
        self.revisions: deque[tuple[Config, dict[str, Any]]] = deque()  # on their way to the loop
        self._link, self._pid, self._options = link, pid, options
        self._console = Console()
        self._connected = self._started = self.stalled = False
        self._ending_since: float | None = None
        self._fallbacks, self._trusted_from = 0, 0.0

    def run(self, listener: socket.socket) -> dict[str, Any]:
        sys.setswitchinterval(0.001)  # a busy thread of ours holds up a command no longer
        try:
            return asyncio.run(self._supervise(listener))
        finally:
            if self._connected:  # if we have failed, the loop makes the outputs safe, and ends
                self._link.hang_up(ENDING_GRACE_S)
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._console.close()

    async def _supervise(self, listener: socket.socket) -> dict[str, Any]:
        self.loop = LoopHandle(self._link, self._pid, self.tell)
        self._saving = asyncio.Lock()
        for number in ENDING_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, self._end, number)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
        await self._start()
        verbs = Verbs(self)
        async with serve(listener, verbs):
            notify("READY=1")
            chores: asyncio.Future[Any] = asyncio.gather(
                self._beat(verbs), self._save_now_and_then()
            )
            await asyncio.wait([self.loop.gone, chores], return_when=asyncio.FIRST_COMPLETED)
            async with self._saving:
                chores.cancel()
            with suppress(asyncio.CancelledError):
                await chores
        return self._conclude()

    async def _start(self) -> None:
        if not await self._wait_for("compiled", timeout_s=1.5):
            message = "compiling for this machine; later starts are quick"
            self._console.log(event("first run", 0, message=message))
            began = time.monotonic()
            while not await self._wait_for("compiled", timeout_s=BEAT_S):
                self._console.show(f"compiling, {time.monotonic() - began:.0f} s of about 15")
            self._console.show("connecting")
        self._connected = await self._wait_for("connected")
        emulated, self.simulated = self.loop.heard("connected")
        self.store = Store(self.config, emulated)
        self._checkpoints = Checkpoints(self.store.folder, self.mirror)
        calibration, source = self.store.load_calibration(), self._options.start_from
        if source:
            start_from(self.mirror, source)
        news = self._checkpoints.restore(fresh=self._options.fresh or source is not None)
        self.recorder = Recorder(
            self.mirror, self._options.out, self.simulated, self._recording_stopped
        )
        scores = Scores(list(self.config.axes), self.config.rate_hz, self.simulated)
        self.archive = Archive(self.recorder, self.ring, scores, self.tell)
        self.loop.send(calibration, self.mirror.memory.heap)
        self._started = True
        self.archive.start()
        about = {"driver": self.config.driver, "run": str(self.recorder.folder)}
        if not self._options.arms(self.config):
            about["message"] = "disarmed; start it with `anfisd ctl arm`"
        for each in event("started", 0, **about, pid=os.getpid(), loop_pid=self._pid), *news:
            self.tell(each)
        began = time.monotonic()
        while not (self.ring.count or self.loop.gone.done()):
            self._check_stalled(since=began)
            await asyncio.sleep(0.001)

    async def _wait_for(self, word: str, timeout_s: float | None = None) -> bool:
        either = [self.loop.said[word], self.loop.gone]
        await asyncio.wait(either, timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        if refused := self.loop.heard("refused"):
            raise InputError(*refused)
        if self.loop.gone.done():
            reason = self.loop.heard("crashed") or ["it was interrupted"]
            raise Failure(f"the loop did not start: {reason[0]}")
        return self.loop.said[word].done()

    def tell(self, news: Event) -> None:
        """Log and record an event."""
        revised = None
        if news.get("verb") == "set":
            revised, news["changes"] = self.revisions.popleft()
            self.config = self.mirror.config = revised
        if news["event"] in ("fault", "disarmed", "armed"):
            self.fault = news if news["event"] == "fault" else None
        self._fallbacks += news["event"] == "fallback"
        if news["event"] == "fallback" or (news["event"] == "fault" and "axis" in news):
            self._trusted_from = self.archive.scores.armed_ticks + DISTRUST_S * self.config.rate_hz
        self._console.log(news)
        self.archive.add_event(news | {"time": datetime.now().astimezone().isoformat()}, revised)

    async def save(self, insist: bool = False) -> list[Path]:
        async with self._saving:
            return await asyncio.to_thread(
                self._write_learning, await self.loop.ask("heap"), insist
            )

    def _write_learning(self, heap: Vector, insist: bool = False) -> list[Path]:
        self.mirror.memory.heap[:] = heap
        trusted = self.archive.scores.armed_ticks >= self._trusted_from
        try:
            paths = self._checkpoints.save(trusted, insist)
        except InputError as error:
            if insist:
                raise Failure(str(error)) from None
            self.tell(event("checkpoint failed", self._t, "warning", message=str(error)))
            return []
        return paths + (self.recorder.write_learning(self.mirror) if insist else [])

    async def _save_now_and_then(self) -> None:
        while True:
            await asyncio.sleep(self.config.settings.storage.checkpoint_s)
            with suppress(Failure):  # the loop has just ended
                await self.save()

    async def _beat(self, verbs: Verbs) -> None:
        """Feed the watchdog only while ticks advance, and keep the status line current."""
        rows, ticked = 0, time.monotonic()
        while True:
            if rows != (rows := self.ring.count):
                self.stalled, ticked = False, time.monotonic()
                state = f"fault: {self.fault['message']}" if self.fault else verbs.state()
                notify("WATCHDOG=1", f"STATUS={state.splitlines()[0]}")
                if self._console.interactive:
                    self._console.show(status_line(verbs.describe()))
            else:
                self._check_stalled(since=ticked)
            await asyncio.sleep(BEAT_S)

    def _check_stalled(self, since: float) -> None:
        if not self.stalled and time.monotonic() - since > 1 + 2 / self.config.rate_hz:
            self.stalled = True
            message = "the loop is not ticking; does the driver's `read` or `write` block?"
            self.tell(event("stalled", self._t, "error", message=message))

    def _end(self, number: int) -> None:
        """A signal ramps down. Pressing Ctrl-C again stops at once."""
        if not self._started:
            self.loop.kill()
        elif self._ending_since is None:
            self._ending_since = time.monotonic()
            notify("STOPPING=1")
            self.loop.send(None, "finish", {})
            patience = self.config.settings.safety.ramp_down_s + 3 / self.config.rate_hz
            asyncio.get_running_loop().call_later(patience + ENDING_GRACE_S, self.loop.kill)
        elif number == signal.SIGINT and time.monotonic() - self._ending_since > ECHO_S:
            self.ring.stops[0] += 1

    def _conclude(self) -> dict[str, Any]:
        heap, never_armed = self.loop.heard("finished") or (None, None)
        if heap is None:
            self._after_a_crash()
        else:
            self._write_learning(heap)
            self.recorder.write_learning(self.mirror)
        if never_armed:
            message = f"cannot arm: {never_armed}"
            self.tell(event("fault", self._t, "error", cause="not_armed", message=message))
        self.archive.close()
        counts = {"fallbacks": self._fallbacks, "lost_rows": self.archive.lost_rows}
        return self.recorder.conclude(self.fault, self.archive.scores, **counts)

    def _after_a_crash(self) -> None:
        reason = self.loop.heard("crashed") or self.loop.heard("refused") or ["it was killed"]
        os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOWAIT)  # its port outlives its link
        try:
            if (driver := self.config.make_driver()).physical:
                driver.make_safe()
            outcome = "the outputs are safe"
        except Exception as error:  # whatever killed the loop may be in the driver
            outcome = f"the outputs could not be made safe ({in_words(error)}); cut the rig's power"
        message = f"the loop process ended: {reason[0]}; {outcome}"
        self.tell(event("fault", self._t, "error", cause="loop_lost", message=message))

    def _recording_stopped(self, message: str) -> None:
        self._console.log(event("recording stopped", self._t, "error", message=message))

    @property
    def _t(self) -> float:
        return float(self.ring.latest(1).frames["t"].max(initial=0.0))
