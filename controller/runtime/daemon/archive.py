"""The supervisor's thread for the disk: rows, events and scores. It may stall; nothing waits."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from controller.runtime.config.resolved import Config
from controller.runtime.daemon.ring import Ring
from controller.runtime.machine import Event, event
from controller.runtime.rows import Frame, Rows
from controller.runtime.states import MOVING
from controller.runtime.storage.recorder import Recorder
from controller.runtime.storage.scores import Scores

FLUSH_S = 0.5
AFTERMATH_S = 5.0  # full-rate rows go on for this long after the motors stop; then one a second


class Archive(threading.Thread):
    def __init__(
        self, recorder: Recorder, ring: Ring, scores: Scores, tell: Callable[[Event], None]
    ) -> None:
        super().__init__(name="archive", daemon=True)
        self._recorder, self._ring, self._tell = recorder, ring, tell
        self.scores, self.lost_rows = scores, 0
        self._events: queue.SimpleQueue[tuple[Event, Config | None]] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._next_row, self._eventful_t, self._last = 0, 0.0, Frame.new()

    def add_event(self, news: Event, revised: Config | None = None) -> None:
        self._events.put((news, revised))

    def close(self) -> None:
        self._closing.set()
        self.join()
        self._write_events()

    def run(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(FLUSH_S)
            first = self._next_row
            rows, self._next_row = self._ring.read(first)
            if lost := self._next_row - first - len(rows.frames):
                self.lost_rows += lost
                message = f"{lost} rows were not recorded in time; control was not affected"
                self._tell(event("rows lost", rows.frames["t"][0], "warning", message=message))
            self._write_events()
            if len(rows.frames):
                self.scores.add(rows)
                self._recorder.write_rows(self._worth_keeping(rows))

    def _write_events(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._recorder.write_event(*self._events.get_nowait())

    def _worth_keeping(self, rows: Rows) -> Rows:
        t, state = rows.frames["t"], rows.frames["state"]
        changed = np.diff(state, prepend=self._last.state) != 0
        eventful = changed | np.isin(state, MOVING)
        eventful_t = np.maximum.accumulate(np.where(eventful, t, self._eventful_t))
        new_second = np.diff(np.floor(t), prepend=np.floor(self._last.t)) > 0
        self._eventful_t, self._last = eventful_t[-1], rows.frames[-1]
        return rows.where((t - eventful_t < AFTERMATH_S) | new_second)
