"""The two methods whose models must stay readable."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.fuzzy.mapping import model_from_mapping
from controller.fuzzy.rule_text import RuleText
from controller.learning import InterpretableRegressor, MamdaniRegressor, StreamingAnfis
from controller.learning.descent import differences
from controller.learning.selection import rms
from controller.learning.tunable import Tunable
from support.errors import InputError

EXPERT = model_from_mapping(
    {
        "inputs": {
            "error": {
                "range": [-1, 1],
                "sets": {
                    "low": {"trapmf": [-2, -1.5, -0.8, -0.3]},
                    "small": {"trimf": [-0.4, -0.1, 0.2]},
                    "some": {"pimf": [0.1, 0.3, 0.4, 0.7]},
                    "high": {"smf": [0.6, 0.9]},
                },
            }
        },
        "outputs": {
            "u": {
                "range": [0, 10],
                "sets": {
                    "off": {"gaussmf": [1, 0]},
                    "slow": {"trimf": [1, 3, 5]},
                    "brisk": {"gbellmf": [1, 2, 7]},
                    "full": {"sigmf": [3, 9]},
                },
            }
        },
        "rules": [
            "if error is low then u is off",
            "if error is small then u is slow with 0.5",
            "if error is some then u is brisk",
            "if error is high then u is full",
        ],
    }
)
AXIS = np.linspace(-1, 1, 201)[:, None]


@settings(max_examples=30)
@given(st.data())
def test_no_tuning_can_make_a_mamdani_model_unreadable(data):
    tunable = Tunable(EXPERT)
    point = [data.draw(st.sampled_from([a, 0, b])) for a, b in zip(*tunable.bounds, strict=True)]
    model = tunable.model(np.array(point))
    low, small, some, high = (each.params for each in model.inputs[0].sets)
    off, slow, brisk, full = (each.params for each in model.outputs[0].sets)
    assert -1 < low[2] < small[1] < some[1] < some[2] < high[1] == pytest.approx(0.9)
    assert 0 == off[1] < slow[1] < brisk[2] < full[1] == pytest.approx(9)
    assert all(0 < rule.weight <= 1 for rule in model.rules)
    assert not model.evaluate_rows(AXIS).unfired.any()


def test_mamdani_tuning_keeps_the_experts_words_and_moves_its_weights():
    y = 1.5 + 7 * ((AXIS[:, 0] + 1) / 2) ** 2
    fitted = MamdaniRegressor(init=EXPERT, epochs=15, validation=0).fit(AXIS, y)
    assert rms(fitted.predict(AXIS) - y) < 0.4 * rms(EXPERT.evaluate(AXIS)[:, 0] - y)
    assert [(r.when, r.then) for r in fitted.model_.rules] == [
        (r.when, r.then) for r in EXPERT.rules
    ]
    assert [each.name for each in fitted.model_.inputs[0].sets] == ["low", "small", "some", "high"]
    assert any(fitted.model_.rules[index].weight < 1 for index in (0, 2, 3))


def test_mamdani_refuses_data_that_the_expert_does_not_take():
    with pytest.raises(InputError, match="has the inputs error; choose 1 columns, not 2"):
        MamdaniRegressor(init=EXPERT).fit(np.hstack([AXIS, AXIS**2]), AXIS[:, 0])


def test_mamdani_refuses_data_that_a_log_scale_cannot_take():
    on_logs = replace(EXPERT.inputs[0], range=(0.4, 2.7), transform="log")
    with pytest.raises(InputError, match="'error' is on a log scale, but the data has -1"):
        MamdaniRegressor(init=replace(EXPERT, inputs=[on_logs])).fit(AXIS, AXIS[:, 0] ** 2)


@pytest.mark.parametrize("aggregation", ["max", "sum", "probor"])
@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "width-weighted"])
def test_the_shortcuts_of_tuning_agree_with_whole_models(aggregation, defuzzifier):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (40, 2))
    drawn = MamdaniRegressor(sets=3, output_sets=3, epochs=0, validation=0).fit(x, x**2).model_
    tunable = Tunable(replace(drawn, aggregation=aggregation, defuzzifier=defuzzifier))
    point = 0.3 * random.uniform(*tunable.bounds)
    slowly = differences(lambda each: tunable.model(each).evaluate(x), point)
    assert tunable.jacobian(point, x) == pytest.approx(slowly, abs=1e-9)
    assert tunable.predict(point, x) == pytest.approx(tunable.model(point).evaluate(x))


def test_sets_are_added_until_the_error_target_is_met():
    x = np.random.default_rng(0).uniform(9, 11, (300, 1))
    y, sizes = x[:, 0] ** 2, []
    for target in 0.5, 0.05, 0.01:
        fitted = InterpretableRegressor(target_error=target).fit(x, y)
        sizes.append(len(fitted.model_.inputs[0].sets))
        assert rms(fitted.predict(x) - y) <= target
    # A parabola strays from its best chords of length h by h² / √180.
    assert sizes == [2, 4, 7]


def test_rules_with_one_singleton_merge_into_a_mean():
    x = np.random.default_rng(0).uniform(-1, 1, (300, 1))
    y = (1 - np.abs(x[:, 0])) / (1 - np.abs(x[:, 0]) / 2)
    model = InterpretableRegressor(sets=3).fit(np.vstack([x, [[-1], [1]]]), [*y, 0, 0]).model_
    assert list(map(RuleText(model.inputs, model.outputs).write, model.rules)) == [
        "if mean(x1 is negative, x1 is positive) then y is low",
        "if x1 is about zero then y is high",
    ]
    assert model.evaluate(x)[:, 0] == pytest.approx(y, abs=1e-6)


def test_a_tuned_peak_finds_the_kink():
    x = np.random.default_rng(0).uniform(0, 10, (300, 1))
    fitted = InterpretableRegressor(sets=3, tune_peaks=True).fit(x, np.maximum(x[:, 0], 7))
    assert fitted.model_.inputs[0].sets[1].params[1] == pytest.approx(7, abs=0.1)


def dive(pilot, seconds=40.0, step=0.2):
    """The errors and commands of a small ROV that `pilot` takes from the surface to 1.70 m."""
    depth = speed = 0.0
    errors, commands = [1.7] * 5, [0.0] * 5
    for _ in range(round(seconds / step)):
        errors.append(1.7 - depth)
        commands.append(np.clip(pilot(errors, commands), -1, 1))
        for _ in range(10):
            speed += step / 10 * (40 * commands[-1] - (5 + 37 * abs(speed)) * speed - 2) / 26
            depth += step / 10 * speed
    return np.array(errors), np.array(commands)


@pytest.fixture(scope="module")
def apprentice():
    """Learned from a simulated operator, who reacts late, eases the stick, and trembles."""
    random = np.random.default_rng(0)
    errors, commands = dive(
        lambda e, u: 0.2 * u[-2] + 0.2 * e[-2] + 0.04 + 0.003 * random.normal(), seconds=60
    )
    past = {f"e[k-{n}]": errors[5 - n : -n] for n in (1, 2, 3, 4)}
    past |= {f"u[k-{n}]": commands[5 - n : -n] for n in (1, 2, 3, 4)}
    x = np.column_stack(list(past.values()))
    return InterpretableRegressor().fit(x, commands[5:], input_names=[*past], output_names=["u"])


def test_lag_search_finds_what_the_operator_looked_at_and_the_model_flies_the_dive(apprentice):
    model = apprentice.model_
    assert [each.name for each in model.inputs] == ["e[k-1]", "u[k-2]"]
    assert len(model.rules) <= 5
    errors, _ = dive(lambda e, u: model.evaluate([e[-2], u[-2]])[0], seconds=60)
    assert np.abs(errors[-75:]).max() < 0.05


def test_singletons_go_on_adapting_online(apprentice):
    learner = StreamingAnfis(apprentice.model_)
    low, high = np.transpose([each.range for each in apprentice.model_.inputs])
    x = np.random.default_rng(0).uniform(low, high, (200, 2))
    y = 0.5 * x[:, 0] - 0.1 * x[:, 1]
    for sample in zip(x, y, strict=True):
        learner.learn(*sample)
    assert learner.model.inputs == apprentice.model_.inputs
    assert {each.shape for each in learner.model.outputs[0].sets} == {"constant"}
    assert rms(learner.model.evaluate(x)[:, 0] - y) < 0.05 * y.std()
