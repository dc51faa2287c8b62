"""ANFIS training beside fuzzytool, and an online step beside padasip, on one thread.

    pip install fuzzytool==0.7.0 padasip==1.2.2
    python benchmarks/learning_speed.py

Exits with 1 if our test error is above fuzzytool's, or our recursion disagrees with padasip's.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"  # before they load

import sys
from collections import deque
from itertools import product

import fuzzytool
import numpy as np
import padasip
from timing import best_seconds

from controller.cli.output import print_table
from controller.learning import AnfisRegressor, StreamingAnfis
from controller.learning.selection import rms

RANDOM = np.random.default_rng(0)


def mackey_glass():
    """x(t + 6) from x(t − 18), x(t − 12), x(t − 6) and x(t), for τ = 17: 500 rows, and 500 more."""
    step, delay = 0.01, 1700
    x = [0.0] * delay + [1.2]
    for _ in range(113_000):
        past = x[-1 - delay]
        x.append(x[-1] + step * (0.2 * past / (1 + past**10) - 0.1 * x[-1]))
    table = np.array(x[delay::100])[np.arange(118, 1118)[:, None] + [-18, -12, -6, 0, 6]]
    return table[:500, :4], table[:500, 4], table[500:, :4], table[500:, 4]


def surface(x):
    return np.sin(2 * x[:, 0]) * np.cos(2 * x[:, 1]) + x[:, -2] * np.tanh(3 * x[:, -1])


def many_rows():
    x = RANDOM.uniform(-1, 1, (25_000, 4))
    return x[:20_000], surface(x[:20_000]), x[20_000:], surface(x[20_000:])


def training(case, data, sets, their_epochs):
    """The same grid of Gaussians, for the fewest of our epochs that reach the peer's test error."""
    x, y, test_x, test_y = data

    def theirs():
        return fuzzytool.ANFIS(x.shape[1], n_mf=sets).fit(x, y, epochs=their_epochs)

    def ours(epochs):
        return AnfisRegressor(sets=sets, shape="gaussian", epochs=epochs, validation=0).fit(x, y)

    def ndei(fitted):
        return float(rms(fitted.predict(test_x) - test_y) / test_y.std())

    goal = ndei(theirs())
    epochs = next((n for n in range(30) if ndei(ours(n)) <= goal), 30)
    seconds = best_seconds({"ours": lambda: ours(epochs), "theirs": theirs}, rounds=5)
    times = 1e3 * seconds["ours"], 1e3 * seconds["theirs"], seconds["theirs"] / seconds["ours"]
    return case, f"{epochs} / {their_epochs}", ndei(ours(epochs)), goal, *times


def regressors(x, sets):
    """What padasip is given for free: the normalised firing of the same bells, times x and 1."""
    bells = 1 / (1 + ((x[:, :, None] - np.linspace(-1, 1, sets)) * (sets - 1)) ** 4)
    cells = np.array(list(product(range(sets), repeat=x.shape[1])))
    firing = bells[:, np.arange(x.shape[1]), cells].prod(axis=2)
    terms = np.column_stack([x, np.ones(len(x))]) / firing.sum(axis=1, keepdims=True)
    return (firing[:, :, None] * terms[:, None]).reshape(len(x), -1)


def online(inputs, sets):
    x = RANDOM.uniform(-1, 1, (500, inputs))
    rows, y, given = list(x), surface(x).tolist(), regressors(x, sets)
    ranges, size = [(-1, 1)] * inputs, given.shape[1]

    # With fixed premises and no forgetting, both run the same recursion.
    plain = StreamingAnfis.on_grid(ranges, sets, forgetting=1, rate=0, covariance=1000)
    peer = padasip.filters.FilterRLS(size, mu=1, eps=1 / 1000, w="zeros")
    difference = np.abs(list(map(plain.learn, rows, y)) - peer.run(y, given)[0]).max()

    whole, few = StreamingAnfis.on_grid(ranges, sets), list(given[:20])
    seconds = best_seconds(
        {
            "ours": lambda: deque(map(whole.learn, rows, y), maxlen=0),
            "theirs": lambda: deque(map(peer.adapt, y, few), maxlen=0),
        }
    )
    ours, theirs = seconds["ours"] / len(rows), seconds["theirs"] / len(few)
    return size, float(difference), 1e6 * ours, 1e6 * theirs, theirs / ours


if __name__ == "__main__":
    fits = [
        training("Mackey-Glass, 16 rules", mackey_glass(), sets=2, their_epochs=100),
        training("20,000 rows, 81 rules", many_rows(), sets=3, their_epochs=3),
    ]
    print_table(["training", "epochs", "NDEI", "fuzzytool's", "ms", "fuzzytool's", "ratio"], fits)
    steps = [online(inputs=2, sets=5), online(inputs=4, sets=3)]
    print()
    print_table(["online parameters", "difference", "µs a step", "padasip's", "ratio"], steps)
    sys.exit(any(fit[2] > fit[3] for fit in fits) or any(step[1] > 1e-6 for step in steps))
