"""The two kinds of error that reach users as a message, never as a traceback."""

import sys
import traceback
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input (exit status 2). Each problem names the file, the place and the cure."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Failure(RuntimeError):
    """The input was fine, but the work ended in a fault or a failed check (exit status 1)."""


def located(error: BaseException) -> str:
    """An unforeseen exception, with the last line on its way that is in no installed library."""
    places = [(at.f_code.co_filename, line) for at, line in traceback.walk_tb(error.__traceback__)]
    own = [place for place in places if not place[0].startswith((sys.prefix, sys.base_prefix, "<"))]
    text = f"{type(error).__name__}: {error}"
    if not places or isinstance(error, SyntaxError):  # which names its own place
        return text
    file, line = (own or places)[-1]
    return f"{text} ({file}, line {line})"


def suggest(wrong: object, known: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest known one, or else all of them."""
    by_folded = {name.casefold(): name for name in known}
    folded = str(wrong).casefold()
    with_unit = [name for name in by_folded if name.startswith(f"{folded} ")]  # "Speed (rad/s)"
    if nearest := with_unit or get_close_matches(folded, by_folded, n=1):
        return f"did you mean '{by_folded[nearest[0]]}'?"
    return f"use one of: {', '.join(by_folded.values())}" if by_folded else "remove it"
