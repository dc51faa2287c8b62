import numpy as np
import pytest

from controller.fuzzy.files import load_model, save_model
from controller.lab.scenarios import scenario
from controller.lab.simulation import Simulation
from controller.lab.trials import run_trial
from controller.laws.anfis import HEAD, OFFSET
from controller.learning import online
from controller.runtime.config.reader import load_config, revise
from support.errors import InputError


def learned_model(simulation, axis):
    return simulation.machine.models("anfis")[axis]


def mean_error(rows):
    return np.abs(rows.samples["true"] - rows.samples["ref"]).mean(axis=0)


def test_it_learns_a_motors_own_equation(motor):
    simulation = Simulation(load_config(motor, controller="anfis"))
    simulation.advance(60)
    for rate, accel in (1.5, 0.0), (-1.0, 4.0), (1.0, -3.0):
        volts = (0.01 * accel + 0.05 * (rate + 0.01 * accel)) / 0.1  # with one tick of delay
        learned = learned_model(simulation, "angle").evaluate(np.array([rate, accel, 0.0]))
        assert learned == pytest.approx(volts, abs=0.03)


def test_the_direction_input_learns_dry_friction(motor):
    inputs = {"angle_rate": {"scale": 1}, "angle_accel": {"scale": 8}}
    inputs |= {"angle_direction": {"scale": 1}, "angle_direction_rate": {"scale": 6}}
    waves = [{"amplitude": 1, "hz": 0.2}, {"amplitude": 0.3, "hz": 0.53}]
    changes = {
        "drivers.sim.params": {"friction": 0.04},
        "axes.angle.reference": {"type": "sines", "waves": waves},
        "controllers.anfis.angle.inputs": inputs,
    }
    simulation = Simulation(load_config(motor, controller="anfis", overrides=changes))
    simulation.advance(60)
    backwards, forwards = learned_model(simulation, "angle").evaluate(
        np.outer([-1, 1], [0, 0, 1, 0])
    )
    assert (forwards - backwards) / 2 == pytest.approx(0.04 / 0.1, rel=0.05)


def test_the_exported_model_gives_what_the_learner_does(tmp_path):
    simulation = Simulation(load_config("trms"))
    simulation.advance(60)
    save_model(learned_model(simulation, "yaw"), tmp_path / "yaw.json")
    model, block = load_model(tmp_path / "yaw.json"), simulation.machine.block("anfis", "yaw")
    inputs = simulation.config.controllers["anfis"]["yaw"].inputs.values()
    centres, scales = np.array([(each.centre, each.scale) for each in inputs]).T
    for x in np.random.default_rng(0).uniform(-1.4, 1.4, (20, len(scales))):
        own = online.predict(block[HEAD:], x) + block[OFFSET]
        assert model.evaluate(centres + scales * x) == pytest.approx(own)


def test_a_lesson_changes_the_feedforward_but_not_the_output():
    whole_feedback = load_config("trms", overrides={"controllers.anfis.pitch.inertia": None})
    learning, frozen = (Simulation(whole_feedback) for _ in range(2))
    for each in learning, frozen:
        each.advance(3)
    frozen.machine.learn(False)
    ours, theirs = (each.advance(0.2).samples for each in (learning, frozen))
    lesson = np.argmax(ours["feedforward"][:, 0] != theirs["feedforward"][:, 0])
    assert abs(ours["feedforward"][lesson, 0] - theirs["feedforward"][lesson, 0]) > 1e-4
    assert ours["u"][lesson, 0] == pytest.approx(theirs["u"][lesson, 0], abs=1e-12)


def test_the_rules_learn_nothing_while_the_reference_rests():
    simulation = Simulation(load_config("rov"))
    simulation.advance(60)
    simulation.machine.setpoint("depth", 2.0)
    simulation.advance(30)
    views = simulation.machine.learned("anfis")["depth"]
    before = {name: views[name].copy() for name in ("bells", "consequents", "covariances")}
    simulation.advance(300)
    for name, old in before.items():
        assert np.array_equal(views[name], old)


def test_it_recovers_from_being_leant_on():
    push = [{"at_s": 60, "load": {"pitch": 0.06, "yaw": 0.04}}]
    push += [{"at_s": 70, "load": {"pitch": 0, "yaw": 0}}]
    errors = []
    for controller, changes in ("pid", []), ("anfis", push):
        config = load_config(
            "trms", controller=controller, overrides={"drivers.sim.changes": changes}
        )
        simulation = Simulation(config)
        simulation.advance(80)
        errors.append(mean_error(simulation.advance(90)))
    assert (errors[1] < 0.8 * errors[0]).all()


def test_a_sudden_load_is_taken_up_sooner_than_the_integral_alone_would():
    def lost_metre_seconds(**law):
        changes = {f"controllers.anfis.depth.{key}": value for key, value in law.items()}
        changes["drivers.sim.changes"] = [{"at_s": 90, "load": {"depth": 7}}]
        sines = scenario(load_config("rov"), "sines", 0).stages[0].config
        simulation = Simulation(revise(sines, changes))
        calm = mean_error(simulation.advance(90).where(slice(-2000, None)))[0]
        return calm, 8 * mean_error(simulation.advance(8))[0]

    (calm, quick), (same, slow) = lost_metre_seconds(), lost_metre_seconds(recovery_rate=0)
    assert quick < 0.8 * slow
    assert calm == pytest.approx(same, rel=0.03)


def test_easing_the_feedback_calms_a_rig_that_is_too_lively_for_its_gains():
    def error(inertia):
        changes = {"drivers.sim.params": {"thrust_down": 136, "thrust_up": 175}}
        changes["controllers.anfis.depth.inertia"] = inertia
        return run_trial(load_config("rov", overrides=changes), "anfis", "steps", 0).error[0]

    assert error(0.58) < 0.005 < 0.03 < error(None)


@pytest.mark.parametrize(
    ("rig", "name", "most"),
    [
        *(("trms", name, (0.25, 0.5)) for name in ("sines", "steps")),
        *(("trms", name, (0.35, 0.55)) for name in ("change", "gust", "delay", "noise")),
        ("rov", "sines", 0.7),
        ("rov", "steps", 0.55),
        ("rov", "change", 0.8),
        *(("rov", name, 0.95) for name in ("gust", "delay", "noise")),
    ],
)
def test_the_shipped_gains_beat_the_pid(rig, name, most):
    def logs(controller):
        trials = [run_trial(load_config(rig), controller, name, seed) for seed in range(6)]
        return np.log([(each.error, each.activity) for each in trials]).mean(axis=0)

    error, activity = np.exp(logs("anfis") - logs("pid"))
    assert (error < most).all()
    assert (activity < 1.25).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"controllers.anfis.yaw.inputs.yaw_directon": {"scale": 1}}, "mean 'yaw_direction'"),
        ({"controllers.anfis.yaw.inputs": {"yaw": {"scale": 1}}}, "needs yaw_rate"),
        ({"controllers.anfis.yaw.inputs.yaw_u": {"scale": 1}}, "unknown signal"),
        ({"axes.yaw.shaping_rad_s": None}, "set axes.yaw.shaping_rad_s"),
        ({"controllers.anfis.yaw.memory_s": 0.2}, "memory_s: is shorter"),
    ],
)
def test_a_law_that_cannot_learn_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_config("trms", overrides=changes)


def test_learning_helps_a_law_with_no_integral_too():
    def error(learn):
        law = {"controllers.anfis.pitch.ki": 0, "controllers.anfis.pitch.learn": learn}
        rows = Simulation(load_config("trms", overrides=law)).advance(120).samples[6000:, 0]
        return np.abs(rows["true"] - rows["ref"]).mean()

    assert error(learn=True) < 0.25 * error(learn=False)


def test_it_can_learn_on_every_tick():
    simulation = Simulation(load_config("rov", overrides={"controllers.anfis.depth.lesson_s": 0}))
    simulation.advance(2)
    for _ in range(10):
        before = simulation.machine.learned("anfis")["depth"]["consequents"].copy()
        simulation.advance(0.02)
        assert (simulation.machine.learned("anfis")["depth"]["consequents"] != before).any()
