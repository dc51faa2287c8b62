"""What the five methods share as scikit-learn estimators: checks, validation and the last fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Self, cast, get_type_hints

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, create_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import ThreadpoolController

from controller.learning.samples import Samples
from controller.learning.selection import FEWEST_ROWS, Candidate, Split, Trial, Validation
from controller.learning.sugeno import linear_candidate
from support.errors import InputError
from support.records import Matrix
from support.settings import Settings, check

Ladder = list[Candidate]  # from simple to rich
Progress = Callable[[float], None]
SetCount = Annotated[int, Field(ge=1, le=50)]
Epochs = Annotated[int, Field(ge=0, le=100_000)]

_thread_pools = cache(ThreadpoolController)


@dataclass(kw_only=True, eq=False, repr=False)
class FuzzyRegressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """After `fit`, `model_` is the fuzzy model, in the units of the data.

    `validation` is the share of rows that each fold holds out; 0 turns validation off. `split`
    keeps those rows in `time` order, or has them `shuffled`; `auto` shuffles only a sweep of
    settings. `trials_` lists the structures that were tried, and `chosen_` is the one that won.
    `linear_model_` is a least-squares fit on the same inputs, to compare with.
    """

    validation: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    split: Split = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    method: ClassVar[str]
    many_outputs: ClassVar[bool] = False
    worthwhile_gain: ClassVar[float] = 0.02  # what a richer structure must take off the error

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
        progress: Progress = lambda _: None,
    ) -> Self:
        """Names default to those of a data frame's columns, and else to `x1`, `x2`, ... and `y`."""
        self._check_options()
        samples = self._samples(X, y, input_names, output_names)
        # These matrices are too small for BLAS threads to pay, and results stay repeatable.
        with _thread_pools().limit(limits=1, user_api="blas"):
            samples = self._choose_inputs(samples)
            candidate, stages = self._choose_structure(samples, progress)
            model = candidate.fit(np.arange(len(samples.x)), stages)
            self.linear_model_ = linear_candidate(samples).fit(np.arange(len(samples.x)))
        facts = {"method": self.method, "structure": candidate.label, "rows": len(samples.x)}
        self.model_ = replace(model, metadata={**model.metadata, **facts})
        self.ignored_ = {samples.input_names[i]: why for i, why in samples.unused.items()}
        return self

    def predict(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        predicted = self.model_.evaluate(x[:, self.columns_])
        return predicted[:, 0] if self._flat_target else predicted

    @abstractmethod
    def _ladders(self, samples: Samples) -> list[Ladder]:
        """The structures to try. Each ladder is climbed until two rungs in a row gain nothing."""

    def _choose_inputs(self, samples: Samples) -> Samples:
        """A method that leaves columns out sets `columns_` here."""
        return samples

    def _may_be_linear(self) -> bool:
        return False

    def _is_good_enough(self, trial: Trial, samples: Samples) -> bool:
        return trial.error < max(1e-6, 1e-4 * self.linear_trial_.error)  # practically exact

    def _choose_structure(
        self, samples: Samples, progress: Progress
    ) -> tuple[Candidate, int | None]:
        ladders, linear = self._ladders(samples), linear_candidate(samples)
        self.trials_: list[Trial] = []
        self.validation_: Validation | None = None
        if not self.validation or len(samples.x) < FEWEST_ROWS:
            if not self.validation and sum(map(len, ladders)) + self._may_be_linear() > 1:
                raise InputError("a structure cannot be chosen with no validation; give its size")
            return linear if self._may_be_linear() else ladders[0][0], None

        self.validation_ = validation = Validation(samples, self.validation, self.split, self.seed)
        self.linear_trial_ = validation.run(linear)
        probed: dict[Candidate, Trial] = {}
        if self.get_params().get("log_inputs") and not validation.feedback:
            logged = samples.on_log_scales()
            if logged.logged:
                others = self._ladders(logged)
                rung = (len(ladders[0]) - 1) // 2
                plain, on_logs = ladders[0][rung], others[0][rung]
                probed = {each: validation.run(each) for each in (plain, on_logs)}
                if probed[on_logs].error < 0.95 * probed[plain].error:
                    ladders = others
        self._climb(ladders, validation, probed, progress)
        self.chosen_ = self._best(validation)
        by_label = {each.label: each for ladder in ([linear], *ladders) for each in ladder}
        return by_label[self.chosen_.label], self.chosen_.stages

    def _climb(
        self,
        ladders: list[Ladder],
        validation: Validation,
        known: dict[Candidate, Trial],
        progress: Progress,
    ) -> None:
        rival = None
        for index, ladder in enumerate(ladders):
            best, failures = np.inf, 0
            for rung, candidate in enumerate(ladder):
                progress(0.9 * (index + rung / len(ladder)) / len(ladders))
                trial = known.get(candidate) or validation.run(candidate, rival)
                self.trials_.append(trial)
                if self._is_good_enough(trial, validation.samples):
                    return
                if (leader := self._best(validation)) is not self.linear_trial_:
                    rival = leader
                failures = 0 if trial.score < (1 - self.worthwhile_gain) * best else failures + 1
                best = min(best, trial.score)
                # Where little is explained yet, a fine pattern may only show with many rules.
                if failures >= 2 and not (self._may_be_linear() and trial.error > 0.8):
                    break
        progress(0.9)

    def _best(self, validation: Validation) -> Trial:
        trials, samples = self.trials_, validation.samples
        if self._may_be_linear():
            trials = [each for each in trials if validation.beats(each, self.linear_trial_)]
            if not trials or self._is_good_enough(self.linear_trial_, samples):
                return self.linear_trial_
        if self._is_good_enough(trials[-1], samples):
            return trials[-1]
        limit = (1 + self.worthwhile_gain) * min(each.score for each in trials)
        close = [each for each in trials if each.score <= limit]
        return min(close, key=lambda each: (len(each.models[-1].rules), each.score))

    def _check_options(self) -> None:
        problems: list[str] = []
        check(
            _schema(cast(Any, type(self))),
            self.get_params(deep=False),
            lambda key, problem: problems.append(f"{key[0]}: {problem}"),
        )
        if problems:
            raise InputError(problems[0])

    def _samples(
        self, X: Any, y: Any, inputs: Sequence[str] | None, outputs: Sequence[str] | None
    ) -> Samples:
        labels = getattr(y, "columns", [getattr(y, "name", None)])
        x, y = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        if y.ndim == 2 and not self.many_outputs:
            if y.shape[1] > 1:
                cure = "train a model for each, or use nnflc"
                raise InputError(f"{self.method} learns one target; {cure}")
            y = column_or_1d(y, warn=True)
        self._flat_target, self.columns_ = y.ndim == 1, list(range(x.shape[1]))
        y = np.asarray(y, dtype=float).reshape(len(y), -1)
        if inputs is None:
            inputs = getattr(self, "feature_names_in_", [f"x{n + 1}" for n in self.columns_])
        if outputs is None:
            numbered = ["y"] if y.shape[1] == 1 else [f"y{n + 1}" for n in range(y.shape[1])]
            outputs = labels if all(isinstance(each, str) for each in labels) else numbered
        if (len(inputs), len(outputs)) != (x.shape[1], y.shape[1]):
            raise InputError(f"give names for {x.shape[1]} inputs and {y.shape[1]} outputs")
        samples = Samples(x, y, tuple(map(str, inputs)), tuple(map(str, outputs)))
        samples.check()
        return samples

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.many_outputs
        return tags


@cache
def _schema(estimator: Any) -> type[Settings]:
    """The estimator's annotations, as a pydantic model that checks its options."""
    hints = get_type_hints(estimator, include_extras=True)
    fields: dict[str, Any] = {name: (hints[name], ...) for name in estimator._get_param_names()}
    return create_model(estimator.__name__, __base__=Settings, **fields)
