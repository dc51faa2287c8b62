"""Paired statistics: how one controller's figure compares with another's, pair by pair."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from support.errors import InputError
from support.records import Vector

ALPHA = 0.05
MIN_PAIRS = 6  # with fewer, Wilcoxon's two-sided p cannot fall below ALPHA
RESAMPLES = 2000
EXACT_PAIRS = 50


@dataclass(frozen=True)
class Contrast:
    """Below 1, the candidate's figure is the smaller. Pairs with a fault count only in `p`."""

    candidate_mean: float
    baseline_mean: float
    ratio: float
    low: float  # its 95% confidence interval
    high: float
    p: float  # Wilcoxon's signed-rank test, two-sided
    pairs: int  # that both finished
    wins: int
    verdict: str


def check_pairs(count: int, cure: str) -> None:
    if count < MIN_PAIRS:
        raise InputError(
            f"too few pairs ({count}): with fewer than {MIN_PAIRS}, Wilcoxon's test can never "
            f"find a difference at the {ALPHA:.0%} level; {cure}"
        )


def contrast(candidate: Vector, baseline: Vector) -> Contrast:
    """Infinity stands for a fault, which is worse than any figure; NaN for no figure."""
    finished = np.isfinite(candidate) & np.isfinite(baseline)
    a, b = candidate[finished], baseline[finished]
    positive = bool((a > 0).all() and (b > 0).all())
    differences = np.log(a / b) if positive else a - b
    who_faulted = np.isinf(candidate).astype(float) - np.isinf(baseline)  # 0 for both or neither
    heaviest_loss = np.abs(differences).max(initial=0.0) + 1.0
    signed = np.append(differences, heaviest_loss * who_faulted)
    signed = signed[signed != 0]
    p = _wilcoxon(signed)
    if len(a) < MIN_PAIRS:
        ratio = low = high = math.nan
    else:
        ratio, low, high = _geometric(differences) if positive else _of_means(a, b)
    if p < ALPHA:
        verdict = "better" if np.sign(signed) @ stats.rankdata(np.abs(signed)) < 0 else "worse"
    else:
        verdict = "no difference" if len(a) >= MIN_PAIRS else "too few finished"
    mean_a, mean_b = (float(a.mean()), float(b.mean())) if len(a) else (math.nan, math.nan)
    return Contrast(mean_a, mean_b, ratio, low, high, p, len(a), int((signed < 0).sum()), verdict)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, raised so that the chance of any false finding among them stays at ALPHA."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [min(1.0, p) for p in adjusted.tolist()]


def _wilcoxon(differences: Vector) -> float:
    if not len(differences):
        return 1.0
    method = "exact" if len(differences) <= EXACT_PAIRS else "approx"
    return float(stats.wilcoxon(differences, method=method).pvalue)


def _geometric(logs: Vector) -> tuple[float, float, float]:
    """The geometric mean of the ratios, with Student's interval."""
    middle = logs.mean()
    half = stats.t.ppf(1 - ALPHA / 2, len(logs) - 1) * logs.std(ddof=1) / math.sqrt(len(logs))
    return math.exp(middle), math.exp(middle - half), math.exp(middle + half)


def _of_means(a: Vector, b: Vector) -> tuple[float, float, float]:
    """For figures that can be zero, like overshoot: the ratio of the means, bootstrapped."""
    picks = np.random.default_rng(0).integers(len(a), size=(RESAMPLES, len(a)))
    tops, bottoms = (np.append(each.sum(), each[picks].sum(axis=1)) for each in (a, b))
    with np.errstate(all="ignore"):
        ratios = np.where(tops == bottoms, 1.0, tops / bottoms)
    low, high = np.quantile(ratios[1:], [ALPHA / 2, 1 - ALPHA / 2], method="nearest")
    return float(ratios[0]), float(low), float(high)
