"""Numba compilation, with a disk cache that cannot serve stale code.

Numba notices an edit to a kernel's own file, but not to the files of the kernels that it calls.
So each module caches in a folder named after its source and all the source that it imports.
"""

import hashlib
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import platformdirs
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

OUR_PACKAGES = {"controller", "drivers", "plants", "support"}
FROM_IMPORT = re.compile(rb"^from ([\w.]+) import", re.MULTILINE)

# Numba imports all of scipy.linalg here, only to learn whether np.convolve may use BLAS. That is
# a fifth of the daemon's start-up, and 25 MB. Kernels that do need BLAS still import it.
if (_BLAS := "scipy.linalg.cython_blas") not in sys.modules:
    sys.modules[_BLAS] = cast(ModuleType, None)
    import numba.np.arraymath

    del sys.modules[_BLAS]

# Numba passes an array as seven words, so a tick takes nearly eighty. LLVM would push them one by
# one, which took a quarter of a simulation's time; plain stores take almost none.
if platform.machine() == "x86_64":
    llvmlite.binding.set_option("", "-no-x86-call-frame-opt")


def kernel(function: Function) -> Function:
    """Compile a function that cannot allocate: Numba's runtime, and its refcounts, are left out."""
    return compiled(_nrt=False)(function)


def inlined(function: Function) -> Function:
    """A kernel that is merged into the kernels that call it. Python cannot call it."""
    return compiled(_nrt=False, forceinline=True, no_cpython_wrapper=True)(function)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Like `numba.njit(**options)`, but cached, free of the GIL, and with IEEE division."""
    defaults = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": True}

    def decorate(function: Function) -> Function:
        with _cache_for(function) as usable:
            return cast(Function, numba.njit(cache=usable, **defaults | options)(function))

    return decorate


def c_function(
    function: Callable[..., Any],
    signature: Any,
    inlining: Sequence[Callable[..., Any]] = (),
    **options: Any,
) -> Any:
    """Compile `function` now; kernels call it through the result's `address`.

    `inlining` are the plain Python functions that it calls, from any module.
    """
    options["error_model"] = "numpy"
    for callee in inlining:
        register_jitable(forceinline=True, **options)(callee)
    with _cache_for(function, *inlining, variant=str(signature)) as usable:
        return numba.cfunc(signature, cache=usable, **options)(function)


def entry_point(function: Function, *examples: Any) -> Function:
    """The machine code for arguments typed exactly like `examples`; it skips the type check."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, examples))))


@contextmanager
def _cache_for(*functions: Callable[..., Any], variant: str = "") -> Iterator[bool]:
    """Point Numba at the cache folder of code made of these, and say whether it can be used."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("anfisd"))
    sources = b"".join(_source_digest(function.__module__) for function in functions)
    key = hashlib.sha256(sources + variant.encode()).hexdigest()
    folder = root / f"{functions[0].__module__}-{key[:16]}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        in_files = all(Path(function.__code__.co_filename).is_file() for function in functions)
        yield in_files and os.access(folder, os.W_OK)
    finally:
        numba.config.CACHE_DIR = previous


@cache
def _source_digest(module_name: str) -> bytes:
    home = Path(getattr(sys.modules[module_name], "__file__", "")).parent
    packages = OUR_PACKAGES | {module_name.partition(".")[0]}
    sources: dict[str, bytes] = {}
    pending = [module_name]
    while pending:
        name = pending.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in sources or file is None:
            continue
        if name.partition(".")[0] in packages or Path(file).parent == home:
            sources[name] = _read(file)
            pending += _imports(sys.modules[name], sources[name])
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).digest()


@cache
def _read(file: str) -> bytes:
    return Path(file).read_bytes()


def _imports(module: ModuleType, source: bytes) -> list[str]:
    if hasattr(module, "__path__"):  # a package holds whichever of its modules happen to be loaded
        return []
    whole = [value.__name__ for value in vars(module).values() if isinstance(value, ModuleType)]
    parts = FROM_IMPORT.findall(source)
    return whole + [resolve_name(name.decode(), module.__package__) for name in parts]
