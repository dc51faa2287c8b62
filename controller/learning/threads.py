"""Training on all cores. Work is cut up by its size alone, so the cores never change a result."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np

from support.records import Matrix

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_SHARED_WORK = 200_000_000  # multiplications; below it, threads cost more than they save
LEAST_BLOCK, MOST_BLOCKS = 1200, 8


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(function, items))


def inner_products(a: Matrix, b: Matrix) -> Matrix:
    """`a @ b.T`, summed over blocks of columns."""
    count = min(a.shape[1] // LEAST_BLOCK, MOST_BLOCKS)
    if count < 2 or a.size * len(b) < LEAST_SHARED_WORK:
        return a @ b.T
    blocks = list(zip(np.array_split(a, count, 1), np.array_split(b, count, 1), strict=True))
    return np.asarray(sum(in_threads(lambda pair: pair[0] @ pair[1].T, blocks)))
