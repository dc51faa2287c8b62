"""Writing a run's folder. A disk that fails ends the recording, and nothing else."""

import errno
import itertools
import json
import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from io import BufferedWriter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import yaml

from controller.fuzzy.files import save_model
from controller.fuzzy.model import ModelError
from controller.runtime.config.resolved import Config
from controller.runtime.machine import Event, Machine
from controller.runtime.rows import Rows
from controller.runtime.storage import runs
from controller.runtime.storage.checkpoints import dump_learning
from controller.runtime.storage.scores import Scores
from support.errors import InputError
from support.files import check_unused, replacing

SEGMENT_ROWS = 360_000


class Recorder:
    """`on_stop` is told why, if the recording has to end early."""

    def __init__(
        self, machine: Machine, folder: Path | None, simulated: bool, on_stop: Callable[[str], None]
    ) -> None:
        config = self.config = machine.config
        self.stopped = ""
        self._simulated, self._on_stop = simulated, on_stop
        self._segment: BufferedWriter | None = None
        self._segment_rows = self._revisions = 0
        self._copies: dict[int, tuple[Path, str]] = {}
        self._held: dict[int, bytes] = {}
        started = datetime.now().astimezone()
        stem = f"{config.name}-{config.controller}-{started:%Y%m%d-%H%M%S}"
        self.folder = folder or Path("runs", stem)
        check_unused(folder)
        try:
            self._create(numbered=folder is None)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                cure = "choose another place with --out"
                raise InputError(
                    f"{self.folder}: cannot create it ({error.strerror}); {cure}"
                ) from None
            self._stop(str(error.strerror))
        self.write_json(runs.ABOUT, self._about(started))
        self._write_config(runs.CONFIG, config)
        if taught := machine.taught():
            self.write_json(runs.LEARNED_AT_START, dump_learning(machine, taught))

    def write_rows(self, rows: Rows) -> None:
        if self.stopped or not len(rows.frames):
            return
        with self._guarded():
            floor_mb = self.config.settings.storage.min_free_mb
            if shutil.disk_usage(self.folder).free < floor_mb * 1e6:
                raise OSError(0, f"the disk is full: less than {floor_mb:g} MB is free")
            batch = _batch(rows, list(self.config.axes), self._simulated)
            if self._segment is None or self._segment_rows >= SEGMENT_ROWS:
                self._close_segment()
                name = runs.segment_name(rows.frames["tick"][0])
                self._segment, self._segment_rows = (self.folder / name).open("xb"), 0
                self._segment.write(batch.schema.serialize())
            self._segment.write(batch.serialize())  # in one piece, so that a kill cannot split it
            self._segment.flush()
            self._segment_rows += batch.num_rows

    def write_event(self, event: Event, revised: Config | None = None) -> None:
        """Events go on after the rows have stopped, as long as the disk takes them."""
        if revised:
            self._revisions += 1
            event = event | {"config": f"config-{self._revisions}.yaml"}
            self._write_config(event["config"], revised)
        with self._guarded(), (self.folder / runs.EVENTS).open("a") as file:
            file.write(json.dumps(event, default=str) + "\n")

    def hold_files(self, config: Config) -> None:
        """Read the config's new files now: they may be changed before they are copied."""
        for path in config.files():
            if id(path) not in self._copies:
                with suppress(OSError):
                    self._held[id(path)] = path.read_bytes()

    def write_json(self, name: str, content: Any) -> None:
        with self._guarded(), replacing(self.folder / name) as scratch:
            scratch.write_text(json.dumps(content, indent=1) + "\n")

    def write_learning(self, machine: Machine) -> list[Path]:
        """Save what has been learned: whole, to start from, and as a model for each axis."""
        paths, taught = [], machine.taught()
        if taught:
            self.write_json(runs.LEARNED, dump_learning(machine, taught))
        with self._guarded(), suppress(ModelError):  # a learner that went wrong makes no model
            for controller in taught:
                for axis, model in machine.models(controller).items():
                    save_model(model, path := self.folder / f"{controller}-{axis}.json")
                    paths.append(path)
        return paths

    def conclude(self, fault: Event | None, scores: Scores, **more: Any) -> dict[str, Any]:
        """Finish the run with its summary, and return that."""
        with self._guarded():
            self._close_segment()
        summary = {
            "ok": fault is None,
            "run": str(self.folder),
            "controller": self.config.controller,
            "fault": fault,
            **scores.summary(),
            **more,
            "recording_stopped": self.stopped or None,
        }
        self.write_json(runs.SUMMARY, summary)
        return summary

    def _create(self, numbered: bool) -> None:
        stem = self.folder
        for attempt in itertools.count(2):
            try:
                self.folder.mkdir(parents=True, exist_ok=not numbered)
                return
            except FileExistsError:
                if not self.folder.exists():
                    raise
                self.folder = stem.with_name(f"{stem.name}-{attempt}")

    def _about(self, started: datetime) -> dict[str, Any]:
        config = self.config
        return {
            "format": runs.FORMAT,
            "rig": config.name,
            "started": started.isoformat(timespec="seconds"),
            "driver": config.driver,
            "controller": config.controller,
            "controllers": list(config.controllers),
            "rate_hz": config.rate_hz,
            "seed": config.settings.seed,
            "axes": {
                name: {"unit": axis.unit, "output_unit": axis.output.unit}
                for name, axis in config.axes.items()
            },
            "versions": {name: version(name) for name in ("anfisd", "numba", "numpy")}
            | {"python": platform.python_version(), "machine": platform.machine()},
        }

    def _write_config(self, name: str, config: Config) -> None:
        with self._guarded(), replacing(self.folder / name) as scratch:
            data = config.as_data()
            data |= {key: self._with_copies(data[key]) for key in data if key != "drivers"}
            data = json.loads(json.dumps(data, default=str))
            scratch.write_text(yaml.safe_dump(data, sort_keys=False, default_flow_style=None))

    def _with_copies(self, value: Any) -> Any:
        """Copy the files that the config names, so that the run does not depend on them."""
        if isinstance(value, dict):
            return {key: self._with_copies(item) for key, item in value.items()}
        if not isinstance(value, Path):
            return value
        if id(value) not in self._copies:  # the same object means the same reading of the file
            name = f"inputs/{len(self._copies) + 1}-{value.name}"
            (self.folder / "inputs").mkdir(exist_ok=True)
            (self.folder / name).write_bytes(self._held.pop(id(value), b"") or value.read_bytes())
            self._copies[id(value)] = value, name
        return self._copies[id(value)][1]

    def _close_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            segment.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, InputError) as error:
            self._stop(getattr(error, "strerror", None) or str(error))

    def _stop(self, reason: str) -> None:
        with suppress(OSError):
            self._close_segment()
        if not self.stopped:
            self.stopped = reason
            self._on_stop(f"{self.folder}: recording stopped ({reason}); control goes on")


def _batch(rows: Rows, axes: list[str], simulated: bool) -> pa.RecordBatch:
    def to_arrow(column: Any) -> pa.Array:  # pa.array would import pandas, where it is installed
        data = np.packbits(column, bitorder="little") if column.dtype == bool else column.copy()
        kind = pa.from_numpy_dtype(column.dtype)
        return pa.Array.from_buffers(kind, len(column), [None, pa.py_buffer(data)])

    columns = rows.columns(axes, simulated)
    return pa.RecordBatch.from_arrays([to_arrow(each) for each in columns.values()], list(columns))
