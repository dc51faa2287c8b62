"""What all five methods promise, and how anfis and ts choose a structure."""

import pickle

import numba
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from controller.fuzzy.files import load_model, save_model
from controller.learning import (
    AnfisRegressor,
    InterpretableRegressor,
    MamdaniRegressor,
    NnflcRegressor,
    TsRegressor,
)
from controller.learning.dynamics import Feedback, find_feedback, free_run
from controller.learning.samples import Samples
from controller.learning.selection import Candidate, Validation, rms
from support.errors import InputError

QUICK = {
    "anfis": lambda: AnfisRegressor(rules=3, epochs=4, validation=0),
    "interpretable": lambda: InterpretableRegressor(sets=4, validation=0),
    "mamdani": lambda: MamdaniRegressor(sets=3, epochs=3, validation=0),
    "nnflc": lambda: NnflcRegressor(sets=4, epochs=8, validation=0),
    "ts": lambda: TsRegressor(rules=4, gamma=10.0, width=2.0, validation=0),
}
every_method = pytest.mark.parametrize("make", QUICK.values(), ids=QUICK)


def bowl(count=150, inputs=2, seed=0):
    x = np.random.default_rng(seed).uniform(-1, 1, (count, inputs))
    return x, x[:, 0] ** 2 + 0.5 * x[:, 1]


def lagged_system(static, count=400, seed=0):
    random = np.random.default_rng(seed)
    u = np.repeat(random.uniform(-1, 1, count // 4), 4)
    y = lfilter([0, 0.3], [1, -0.7], static(u)) + 0.01 * random.normal(size=count)
    return np.column_stack([u[:-1], y[:-1]]), y[1:]


@every_method
def test_works_in_pipelines_and_cross_validation(make):
    assert cross_val_score(make_pipeline(StandardScaler(), make()), *bowl(), cv=2).min() > 0.85


def test_grid_search_data_frames_and_pickle():
    x, y = bowl()
    x, y = pd.DataFrame(x, columns=["flow", "tilt"]), pd.Series(y, name="lift")
    search = GridSearchCV(AnfisRegressor(epochs=2), {"rules": [1, 3]}, cv=2).fit(x, y)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.rules == 3
    assert [each.name for each in best.model_.inputs + best.model_.outputs] == [*x, "lift"]
    assert best.predict(x).tolist() == search.predict(x).tolist()


@every_method
def test_units_do_not_matter_and_the_saved_model_predicts_the_same(make):
    x, y = bowl()
    plain = rms(make().fit(x, y).predict(x) - y)
    x, y = x * [1e-9, 1e3] + [0, 1e9], 1e9 * y
    fitted = make().fit(x, y)
    save_model(fitted.model_, "model.json")
    assert rms(fitted.predict(x) - y) == pytest.approx(1e9 * plain, rel=0.2)
    assert load_model("model.json").evaluate(x)[:, 0].tolist() == fitted.predict(x).tolist()


@every_method
def test_constant_duplicate_and_collinear_columns(make):
    x, y = bowl()
    x = np.column_stack([np.full(len(x), 7.0), x, 3 - 2 * x[:, 0], x.sum(axis=1)])
    fitted = make().fit(x, y, input_names=["still", "a", "b", "copy", "sum"])
    assert fitted.ignored_ == {"still": "never changes", "copy": "repeats 'a'"}
    assert fitted.score(x, y) > 0.85


@every_method
@pytest.mark.parametrize(("rows", "inputs"), [(2, 2), (12, 20)])
def test_fewer_rows_than_parameters_give_a_sound_model(make, rows, inputs):
    fitted = make().set_params(**{"epochs": 1} if "epochs" in make().get_params() else {})
    fitted.fit(*bowl(rows, inputs))
    assert np.abs(fitted.predict(bowl(50, inputs, seed=1)[0])).max() < 20


@pytest.mark.parametrize(
    ("estimator", "x", "y", "words"),
    [
        (AnfisRegressor(sets=3), *bowl(50, 20), "3,486,784,401 rules.*use clusters"),
        (AnfisRegressor(partition="grid"), *bowl(50, 20), "use clusters"),
        (AnfisRegressor(sets=[2, 3, 4]), *bowl(), "3 counts of sets for 2 inputs"),
        (AnfisRegressor(sets=2, rules=4), *bowl(), "one of the two"),
        (AnfisRegressor(shape="round"), *bowl(), "shape: should be 'bell'"),
        (AnfisRegressor(validation=0), *bowl(), "give its size"),
        (AnfisRegressor(partition="grid", validation=0), *bowl(50), "give its size"),
        (TsRegressor(gamma=-1), *bowl(), "gamma"),
        (TsRegressor(), bowl()[0], np.ones(150), "target 'y' never changes"),
        (TsRegressor(), np.ones((150, 1)), bowl()[1], r"no input ever changes \('x1'\)"),
        (TsRegressor(), 1e200 * bowl()[0], bowl()[1], "'x1' has values beyond"),
        (TsRegressor(), bowl()[0], bowl()[0], "use nnflc"),
    ],
)
def test_refusals_name_the_cure(estimator, x, y, words):
    with pytest.raises(InputError, match=words):
        estimator.fit(x, y)


@pytest.mark.parametrize("partition", [{"sets": [4, 3]}, {"rules": 12}])
@pytest.mark.parametrize("shape", ["bell", "gaussian", "triangle"])
@pytest.mark.parametrize("order", [0, 1])
def test_every_kind_of_anfis_learns_and_leaves_no_gap(partition, shape, order):
    fitted = AnfisRegressor(**partition, shape=shape, order=order, epochs=8, validation=0)
    model, (x, y) = fitted.fit(*bowl()).model_, bowl(seed=1)
    assert len(model.rules) == 12
    assert model.outputs[0].sets[0].shape == ("constant", "linear")[order]
    assert fitted.score(x, y) > 0.98
    assert not model.evaluate_rows(2 * x).unfired.any()


def test_the_optimisers_rank_as_their_designs_say():
    x = bowl(200)[0]
    y, error = np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1]), {}
    for name in "lm", "hybrid", "lse", "gradient", "lse-gradient":
        fitted = AnfisRegressor(sets=2, optimiser=name, epochs=60, validation=0).fit(x, y)
        error[name] = rms(fitted.predict(x) - y)
    assert error["lm"] < error["hybrid"] < error["lse-gradient"] < error["lse"]
    assert error["hybrid"] < error["gradient"] < 0.8 * rms(fitted.linear_model_.evaluate(x).T - y)


@pytest.mark.parametrize("method", [AnfisRegressor, TsRegressor])
def test_a_linear_system_gets_exactly_the_linear_fit(method):
    x, y = lagged_system(lambda u: u)
    model = method().fit(x, y).model_
    least_squares = np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), y)[0]
    assert len(model.rules) == 1
    assert model.outputs[0].sets[0].params == pytest.approx(least_squares)


@pytest.mark.parametrize("method", [AnfisRegressor, TsRegressor])
def test_a_nonlinear_system_is_beaten_within_the_data_and_linear_far_beyond(method):
    fitted = method().fit(*lagged_system(np.square))
    (x, y), far = lagged_system(np.square, seed=1), [[50.0, 0.0], [0.0, -50.0]]
    assert rms(fitted.predict(x) - y) < 0.25 * rms(fitted.linear_model_.evaluate(x).T - y)
    assert fitted.model_.evaluate(far) == pytest.approx(fitted.linear_model_.evaluate(far))


def test_a_log_scale_is_taken_only_where_the_input_cannot_reach_zero():
    random = np.random.default_rng(0)
    x = np.column_stack([10 ** random.uniform(1, 4, 200), random.exponential(size=200)])
    y = np.sin(np.log(x[:, 0])) + x[:, 1]
    for allowed, transforms in (True, ["log", "none"]), (False, ["none", "none"]):
        model = TsRegressor(rules=5, width=2.0, log_inputs=allowed).fit(x, y).model_
        assert [each.transform for each in model.inputs] == transforms


def test_a_grid_with_no_room_for_all_inputs_keeps_the_telling_ones():
    x = bowl(300, inputs=8)[0]
    samples = Samples(x, x[:, [2]] * x[:, [5]], tuple("abcdefgh"), ("y",))
    assert samples.grid_counts(5, most_cells=25) == [1, 1, 5, 1, 1, 5, 1, 1]


def test_the_seed_decides_the_model():
    first, again, other = (QUICK["anfis"]().set_params(seed=n).fit(*bowl()) for n in (1, 1, 2))
    assert first.model_ == again.model_ != other.model_


def test_large_data_tunes_on_a_part_and_solves_on_all_rows():
    x, y = bowl(40_000)
    noisy = y + np.random.default_rng(1).normal(size=len(y))
    fitted = AnfisRegressor(rules=2, epochs=3).fit(x, noisy)
    assert rms(fitted.predict(x) - y) < 0.03
    assert np.mean(fitted.predict(x) - noisy) == pytest.approx(0, abs=2e-4)


def as_samples(x, y):
    return Samples(x, y[:, None], tuple("abc"[: x.shape[1]]), ("y",))


@pytest.mark.parametrize("count", [400, 8000])
def test_the_last_fold_tests_the_future(count):
    validation = Validation(as_samples(*lagged_system(np.square, count)), 0.2, "auto", seed=0)
    assert validation.folds[-1].held_out.tolist() == list(range(count * 4 // 5 - 1, count - 1))
    for train, held_out in validation.folds:
        assert not set(train) & set(held_out)
        assert np.mean(np.diff(held_out) == 1) > 0.99


def test_a_sweep_of_settings_is_shuffled_unless_time_is_asked_for():
    x = np.array(list(np.ndindex(5, 5, 8)), dtype=float)
    samples = as_samples(x, np.sin(x).sum(axis=1))
    assert not Validation(samples, 0.2, "auto", seed=0).in_time_order
    assert Validation(samples, 0.2, "time", seed=0).in_time_order


def test_training_stops_soon_after_the_held_out_error_turns():
    (x, y), started = bowl(), []

    def train(rows):
        for offset in 3, 2, 0, 1, 2, 3, 4, 5, 6:
            started.append(offset)
            yield lambda offset=offset: QUICK["ts"]().fit(x[rows], y[rows] + offset).model_

    trial = Validation(as_samples(x, y), 0.5, "time", seed=0).run(Candidate("", train, patience=2))
    assert (trial.stages, len(started)) == (3, 2 * 5)


@pytest.mark.parametrize(("shrink", "stages"), [(0.95, 3), (0.3, 6)])
def test_a_candidate_is_dropped_once_it_cannot_catch_its_rival(shrink, stages):
    x, y = bowl()
    validation = Validation(as_samples(x, y), 0.5, "time", seed=0)

    def missing_by(offsets):
        models = [QUICK["ts"]().fit(x, y + offset).model_ for offset in offsets]
        return Candidate("", lambda _: (lambda each=each: each for each in models))

    rival = validation.run(missing_by([1]))
    assert validation.run(missing_by(100 * shrink ** np.arange(6)), rival).stages == stages


def test_the_number_of_cores_does_not_change_the_model(monkeypatch):
    models = []
    for cores in 1, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        models.append(AnfisRegressor(rules=64, epochs=2).fit(*bowl(5000)).model_)
    assert models[0] == models[1]


def test_free_run_matches_a_filter_and_restarts_after_a_gap():
    x, y = lagged_system(lambda u: u)
    model, feedback = TsRegressor().fit(x, y).linear_model_, find_feedback(x, y[:, None])
    gain, pole, offset = model.outputs[0].sets[0].params
    kept = np.r_[0:100, 150:300]
    expected = [
        lfilter([1], [1, -pole], gain * part[:, 0] + offset, zi=[pole * part[0, 1]])[0]
        for part in (x[:100], x[150:300])
    ]
    assert feedback == [Feedback(input=1, output=0, lag=1)]
    assert free_run(model, x[kept], y[kept, None], feedback)[:, 0] == pytest.approx(
        np.hstack(expected)
    )


def test_nnflc_learns_several_outputs_and_the_engine_agrees_with_the_formula():
    x, y = bowl(300)
    y = np.column_stack([y, 100 * np.sin(2 * x[:, 1])])
    fitted = NnflcRegressor(sets=5, epochs=24, validation=0).fit(x, y)
    model, sample = fitted.model_, x[0]

    def degree(term):
        sigma, centre = model.inputs[term.variable].sets[term.set].params
        return np.exp(-0.5 * ((sample[term.variable] - centre) / sigma) ** 2)

    sigmas, centres = np.transpose([each.params for each in model.outputs[1].sets])
    levels = np.zeros(len(sigmas))
    for rule in model.rules:
        levels[rule.then[1].set] = max(levels[rule.then[1].set], min(map(degree, rule.when)))
    assert fitted.score(x, y) > 0.97
    assert model.evaluate(sample)[1] == pytest.approx(np.average(centres, weights=sigmas * levels))


def test_mackey_glass_with_jangs_sixteen_rules(reference_data):
    train, test = (
        np.loadtxt(
            reference_data / f"datasets/mackey_glass_jang_{n}.csv", delimiter=",", skiprows=1
        )
        for n in ("train", "test")
    )
    fitted = AnfisRegressor(sets=2).fit(train[:, :4], train[:, 4])
    assert rms(fitted.predict(test[:, :4]) - test[:, 4]) / test[:, 4].std() <= 0.006
