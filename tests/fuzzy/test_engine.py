import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from controller import load_model
from controller.fuzzy import blocks, engine, evaluator, layout, mamdani, python_call
from controller.fuzzy.explain import membership_curve
from controller.fuzzy.files import model_from_mapping
from controller.fuzzy.gaps import find_gaps
from controller.fuzzy.model import FuzzySet
from controller.fuzzy.packing import pack, unpack
from controller.fuzzy.shapes import bell_with_gradient
from support.errors import InputError

ROWS = np.random.default_rng(0).uniform(0.3, 4.5, (150, 3))


def one_input(sets, results, rules, span=(0, 10), **methods):
    inputs, outputs = (
        {"x": {"range": [0, 1], "sets": sets}},
        {"y": {"range": span, "sets": results}},
    )
    return model_from_mapping({"inputs": inputs, "outputs": outputs, "rules": rules, **methods})


@pytest.mark.parametrize("defuzzifier", layout.DEFUZZIFIERS)
def test_random_models_agree_with_the_definitions(random_model, textbook, defuzzifier):
    picks_peaks = defuzzifier.endswith("om")
    for seed in range(12):
        model = random_model(seed, defuzzifier)
        if picks_peaks:  # a sum has peaks that are flat to within rounding
            model = replace(model, aggregation="max")
        expected = [textbook(model, x) for x in ROWS[:10]]
        assert_allclose(model.evaluate(ROWS[:10]), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("defuzzifier", ["wtaver", "wtsum", "centroid"])
def test_a_batch_is_exactly_its_rows_one_at_a_time(random_model, defuzzifier):
    rows = ROWS.copy()
    rows[[3, 70, 149], [0, 1, 2]] = np.nan, np.inf, -1.0
    for seed in range(10):
        model = random_model(seed, defuzzifier)
        model = replace(model, rules=model.rules[: seed + 1])
        values, unfired = model.evaluate_rows(rows)
        assert_array_equal(values, [model.evaluate(x) for x in rows])
        assert_array_equal(unfired, [model.evaluate_rows(x).unfired[0] for x in rows])
        assert np.flatnonzero(np.isnan(values).all(axis=1)).tolist() == [3, 70, 149]


def test_exp_and_log_hold_over_the_whole_range_of_floats():
    x = np.linspace(-39, 39, 20001)
    gaussian = membership_curve(FuzzySet("", "gaussmf", (1, 0)), x)
    assert_allclose(gaussian, np.exp(-0.5 * x * x), rtol=1e-15, atol=1e-323)
    x = np.logspace(-150, 150, 20001)
    bell = membership_curve(FuzzySet("", "gbellmf", (1, 0.01, 0)), x)
    assert_allclose(bell, 1 / (1 + x**0.02), rtol=3e-15)


@pytest.mark.parametrize(
    ("shape", "params", "expected"),
    [
        ("trimf", (1, 1, 3), [0, 1, 0.5, 0]),
        ("trimf", (0, 2, 2), [0, 0.5, 1, 0]),
        ("trimf", (1, 1, 1), [0, 1, 0, 0]),
        ("trapmf", (1, 1, 2, 2), [0, 1, 1, 0]),
        ("linsmf", (1, 1), [0, 1, 1, 1]),
        ("linzmf", (1, 1), [1, 0, 0, 0]),
        ("smf", (3, 1), [0, 0, 1, 1]),
        ("zmf", (1, 1), [1, 1, 0, 0]),
        ("gbellmf", (1, 0, 1), [0.5, 0.5, 0.5, 0.5]),
        ("gbellmf", (1, -0.5, 1), [0.5, 0, 0.5, 2 / 3]),
        ("sigmf", (1e6, 1), [0, 0.5, 1, 1]),
    ],
)
def test_vertical_edges_follow_matlab(shape, params, expected):
    assert_allclose(membership_curve(FuzzySet("", shape, params), [0, 1, 2, 3]), expected)


@pytest.mark.parametrize(("method", "expected"), [("mom", -5), ("som", -2), ("lom", -8)])
def test_maxima_are_ranked_by_size_as_in_matlab(method, expected):
    sets, results = {"any": [0, 0, 1, 1]}, {"flat": [-10, -8, -2, 2]}
    model = one_input(sets, results, ["if x is any then y is flat"], (-10, 10), defuzzifier=method)
    assert model.evaluate(0.5) == pytest.approx([expected])


@pytest.mark.parametrize("result", [1, [0, 1, 2]])
def test_with_no_rule_firing_the_output_is_mid_range(result):
    model = one_input({"low": [0, 0, 0.5]}, {"one": result}, ["if x is low then y is one"])
    values, unfired = model.evaluate_rows([[0.25], [0.75]])
    assert_allclose(values, [[1], [5]])
    assert unfired.tolist() == [[False], [True]]
    assert engine.evaluate_sample(pack(model), np.array([0.75]), np.zeros(1)) == 1


@pytest.mark.parametrize(
    ("low_ends", "share"), [(0.3, 0.2), (0.5 - 1e-9, 0), (0.5, 0), (0.51, None)]
)
def test_gaps_are_found_however_narrow(low_ends, share):
    sets = {"low": [0, 0, low_ends], "high": [0.5, 1, 1]}
    model = one_input(sets, {"one": 1}, ["if x is low or x is high then y is one"])
    gaps = find_gaps(model)
    assert [gap.share for gap in gaps] == (
        [] if share is None else [pytest.approx(share, abs=0.01)]
    )
    assert all(low_ends <= dict(gap.example)["x"] <= 0.5 for gap in gaps)


@pytest.mark.parametrize("exponent", [2.0, 1.3])
@pytest.mark.parametrize("x", [-1.0, 0.2, 0.7])
def test_the_bells_gradient_matches_finite_differences(x, exponent):
    params = np.array([0.6, exponent, 0.2])
    slopes = [
        (bell_with_gradient(x, *params + step)[0] - bell_with_gradient(x, *params - step)[0]) / 2e-6
        for step in 1e-6 * np.eye(3)
    ]
    assert_allclose(bell_with_gradient(x, *params)[1:], slopes, atol=1e-8)


def test_a_packed_model_can_be_moved_changed_in_place_and_unpacked(textbook):
    sets = {"low": {"gbellmf": [0.5, 2, 0]}, "high": {"gbellmf": [0.5, 2, 1]}}
    rules = ["if x is low then y is a", "if x is high then y is b"]
    model = one_input(sets, {"a": 1, "b": {"linear": [2, 3]}}, rules)
    packed = np.concatenate([np.full(3, np.nan), pack(model), np.full(5, np.nan)])[3:]
    layout.set_parameters(packed)[1, 2] = 0.8
    layout.coefficients(packed)[0, 0] = -4

    learned, y = unpack(packed, model), np.zeros(1)
    assert learned.inputs[0].sets[1].params == (0.5, 2, 0.8)
    assert learned.outputs[0].sets[0] == FuzzySet("a", "linear", (-4, 1))
    engine.evaluate_sample(packed, np.array([0.3]), y)
    assert_allclose(y, textbook(learned, [0.3]))
    assert_array_equal(layout.strengths(packed), layout.memberships(packed))
    assert engine.sugeno_output(packed, 0, np.array([0.0, 0.5]), np.array([10.0])) == (23, 0.5)


def test_threads_share_a_model(random_model, monkeypatch):
    monkeypatch.setattr(evaluator, "_WORK_PER_THREAD", 1)
    rows = np.tile(ROWS, (20, 1))
    for model in random_model(1, "wtaver"), random_model(1, "centroid"):
        expected = model.evaluate_rows(rows, threads=1).values

        def work(threads, model=model):
            if threads:
                return model.evaluate_rows(rows, threads).values
            return [model.evaluate(x) for x in rows]

        with ThreadPoolExecutor(4) as pool:
            for values in pool.map(work, [0, 0, 3, 0, 7, 1]):
                assert_array_equal(values, expected)


def test_a_model_and_its_evaluate_pickle(random_model):
    model = random_model(2, "centroid")
    expected = model.evaluate(ROWS[0])
    assert pickle.loads(pickle.dumps(model)) == model
    assert_array_equal(pickle.loads(pickle.dumps(model.evaluate))(ROWS[0]), expected)


def test_a_sample_may_come_in_any_container(fan_file, textbook):
    model = load_model(fan_file)
    expected, strided = textbook(model, [20, 1]), np.array([20.0, 0, 1])[::2]
    typed = [np.array([20, 1], dtype) for dtype in ("f4", "i8", ">f8")]
    for x in (
        [20, 1],
        (20.0, 1.0),
        [np.float32(20), np.float64(1)],
        strided,
        *typed,
        {"damp": 1, "heat": 20},
        pd.Series([20, 1]),
    ):
        assert_allclose(model.evaluate(x), expected, strict=True)
    for rows in (
        [[20, 1]] * 2,
        np.array([[20, 20], [1, 1]]).T,
        pd.DataFrame({"damp": [1, 1], "heat": 20}),
    ):
        assert_allclose(model.evaluate(rows), [expected] * 2, strict=True)
    assert model.evaluate(np.empty((0, 2))).shape == (0, 1)


@pytest.mark.parametrize(
    "x",
    [
        [1],
        [1, 2, 3],
        np.ones(3),
        np.ones((2, 3)),
        np.ones((1, 1, 2)),
        ["a", 1],
        [10**400, 1],
        {"heat": 1},
    ],
)
def test_a_sample_of_the_wrong_shape_is_refused(fan_file, x):
    with pytest.raises(InputError, match="a number for each of heat, damp"):
        load_model(fan_file).evaluate(x)


def test_new_models_compile_nothing(random_model):
    for seed, defuzzifier in enumerate(layout.DEFUZZIFIERS):
        model = random_model(seed, defuzzifier)
        for x in (
            ROWS,
            ROWS[0],
            ROWS[:1],
            np.asfortranarray(ROWS),
            np.broadcast_to(ROWS[0], (99, 3)),
        ):
            model.evaluate(x)
    kernels = python_call.evaluate_array, evaluator.evaluate_each, blocks.evaluate_blocks
    assert [len(each.signatures) for each in (*kernels, mamdani.sample_curves)] == [1, 1, 1, 1]
