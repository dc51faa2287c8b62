"""Reading a run's folder. Nothing here needs the config, so any later version opens it."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from os.path import getmtime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from controller.runtime.rows import Columns, Rows
from support.errors import InputError
from support.files import read_text

FORMAT = 1
ABOUT, CONFIG, EVENTS, SUMMARY = "run.json", "config.yaml", "events.jsonl", "summary.json"
LEARNED, LEARNED_AT_START = "learned.json", "learned-at-start.json"


def segment_name(first_tick: int) -> str:
    return f"rows-{first_tick:012d}.arrows"


@dataclass(frozen=True)
class Run:
    folder: Path
    about: dict[str, Any]

    @property
    def rate_hz(self) -> float:
        return float(self.about["rate_hz"])

    @property
    def axes(self) -> list[str]:
        return list(self.about["axes"])

    def events(self) -> list[dict[str, Any]]:
        events, path = [], self.folder / EVENTS
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):  # a crash may have cut the last line short
                events.append(json.loads(line))
        return events

    def tables(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[pa.Table]:
        """The rows from `start_s` up to `end_s`, a segment at a time."""
        paths = sorted(self.folder.glob("rows-" + "[0-9]" * 12 + ".arrows"))
        starts = [int(path.stem.removeprefix("rows-")) / self.rate_hz for path in paths]
        for path, begins, ends in zip(paths, starts, [*starts[1:], math.inf], strict=False):
            if begins < end_s and ends > start_s and (table := _read_segment(path)):
                first, last = np.searchsorted(table["t"].to_numpy(), [start_s, end_s])
                if last > first:
                    yield table[first:last]

    def blocks(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[Columns]:
        for table in self.tables(start_s, end_s):
            yield {name: table[name].to_numpy() for name in table.column_names}

    def columns(self, start_s: float = 0.0, end_s: float = math.inf) -> Columns:
        """Every column as an array, by name."""
        blocks = list(self.blocks(start_s, end_s))
        blocks = blocks or [Rows.zeros(0, len(self.axes)).columns(self.axes, simulated=False)]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def nothing_between(self, start_s: float, end_s: float) -> InputError:
        span = f"from {start_s:g} s to {f'{end_s:g} s' if end_s < math.inf else 'its end'}"
        return InputError(f"{self.folder}: there are no rows {span}; check --from and --to")


def runs_under(folder: Path) -> list[Path]:
    return sorted(about.parent for about in folder.glob(f"*/{ABOUT}"))


def open_run(folder: str | PathLike[str]) -> Run:
    path = Path(folder) / ABOUT
    if not path.is_file():
        cure = "give a folder that `anfisd run` or `sim` wrote"
        if inside := runs_under(Path(folder)):
            cure += f", such as the newest in it: {max(inside, key=getmtime)}"
        raise InputError(f"{folder}: not a run; {cure}")
    try:
        about = json.loads(read_text(path, 1_000_000))
        newer = about["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged ({error}); restore it from a copy") from None
    if newer:
        raise InputError(f"{folder}: written by a newer anfisd; upgrade to open it")
    return Run(Path(folder), about)


def _read_segment(path: Path) -> pa.Table | None:
    batches = []
    with suppress(pa.ArrowInvalid, OSError), pa.memory_map(str(path)) as file:
        for batch in pa.ipc.open_stream(file):  # a crash may have cut the last one short
            batches.append(batch)
    return pa.Table.from_batches(batches) if batches else None
