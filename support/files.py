"""Reading users' text, and writing files so that a crash never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file's text, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
        if len(raw) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
        return raw.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write; it takes the place of `path` only once it is complete."""
    scratch = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path}: cannot write it ({reason}); choose another place") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def check_unused(folder: Path | None) -> None:
    """A folder for results may be new or empty."""
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists, and is not overwritten; choose a new --out")
