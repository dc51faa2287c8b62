import json
from pathlib import Path

import pytest
from typer import Typer
from typer.testing import CliRunner

from controller.cli.commands.tune import command
from controller.lab.stability import check_config
from controller.lab.trials import run_trial
from controller.lab.tune.inertia import LEEWAY
from controller.lab.tune.space import Space, louder
from controller.runtime.config.reader import load_config, revise
from support.errors import InputError

QUICK = ("--budget", 16, "--set", "scenarios.duration_s=20")
FUZZY = {
    "type": "fuzzy",
    "ki": 1,
    "kd": 0.5,
    "inputs": {"error": {"range": [-1, 1], "sets": ["negative", "positive"]}},
    "outputs": {"u": {"range": [-1, 1], "sets": ["back", "forth"]}},
    "rules": ["if error is negative then u is back", "if error is positive then u is forth"],
}


def tune(*arguments, status=0):
    """Run the command in this process, which has the kernels loaded."""
    app = Typer()
    app.command()(command)
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def test_an_unstable_start_becomes_a_robust_loop_within_the_activity_limit(anfisd, motor):
    original = motor.read_bytes()
    assert check_config(load_config(motor))
    done = anfisd("tune", motor, "--budget", 96, "--activity", 20, "--out", "new.yaml")
    assert "Wrote new.yaml" in done.stdout
    assert motor.read_bytes() == original
    assert "# what the lab asks for" in Path("new.yaml").read_text()
    tuned = load_config("new.yaml")
    trial = run_trial(tuned, "pid", "sines", 0)
    assert trial.error[0] < 0.01
    assert trial.activity[0] < 22
    assert not check_config(louder(tuned, 1.5))
    assert not check_config(revise(tuned, {"drivers.sim.delay_s": 0.03}))
    assert tuned.controllers["anfis"] == load_config(motor).controllers["anfis"]


def test_the_same_seed_gives_the_same_gains_and_kept_ones_stay(motor):
    reports = [tune(motor, *QUICK, "--keep", "filter_damping", "--out", n) for n in "ab"]
    assert reports[0]["controllers"] == reports[1]["controllers"]
    law = load_config("a").controllers["pid"]["angle"]
    assert law.kp == reports[0]["controllers"]["pid"]["gains"]["angle"]["kp"]
    assert (law.filter_damping, law.kdd, law.b, law.c) == (0.5, 0, 1, 1)


def test_inertia_is_measured_from_the_plant_unless_it_is_kept(motor):
    law = "--controller", "anfis", "--set", "controllers.anfis.angle.inertia=5", "--budget", 16
    measured, kept = (
        tune(motor, *law, *keep, "--out", name)["controllers"]["anfis"]["gains"]["angle"]
        for name, keep in (("a", ()), ("b", ("--keep", "inertia")))
    )
    volts_per_acceleration = (0.01 + 0.05 * 0.01) / 0.1  # (J + B × one tick of delay) / k
    assert measured["inertia"] == pytest.approx(LEEWAY * volts_per_acceleration, rel=0.1)
    assert "inertia" not in kept


def test_the_configs_own_gains_are_a_candidate_however_unusual():
    own = {"kd": 0.02, "ki": 1.6, "filter_damping": 2, "covariance": 5000}
    config = load_config("rov", overrides={f"controllers.anfis.depth.{k}": own[k] for k in own})
    space = Space(config, config.controllers["anfis"]["depth"], "depth", ())
    assert own.items() <= space.gains(space.start).items()


def test_a_term_set_to_zero_stays_off(motor):
    config = load_config(motor, overrides={"controllers.pid.angle.kd": 0})
    paths = Space(config, config.controllers["pid"]["angle"], "angle", ()).paths
    assert "ki" in paths
    assert "kd" not in paths


def test_a_fuzzy_laws_scaling_and_the_fallback_are_tuned(motor):
    law = f"controllers.fuzzy={json.dumps({'angle': FUZZY})}"
    report = tune(motor, *QUICK, "--set", law, "--set", "controller=fuzzy", "--set", "fallback=pid")
    assert list(report["controllers"]) == ["fuzzy", "pid"]
    fuzzy = report["controllers"]["fuzzy"]
    assert fuzzy["before"]["own"]["angle"]["error"] is None  # it faulted
    assert fuzzy["after"]["own"]["angle"]["error"] < 0.3
    written = load_config("motor-tuned.yaml").controllers["fuzzy"]["angle"]
    assert written.outputs["u"].gain == fuzzy["gains"]["angle"]["outputs.u.gain"] != 1


def test_a_drivers_own_gains_are_tuned_among_its_overrides():
    link = "--driver", "ardusub", "--set", "drivers.sim.delay_s=0.5"
    report = tune("rov", *QUICK, *link, "--controller", "pid")
    gains = report["controllers"]["pid"]["gains"]["depth"]
    assert load_config("rov-tuned.yaml", "ardusub").controllers["pid"]["depth"].kp == gains["kp"]
    assert load_config("rov-tuned.yaml").controllers == load_config("rov").controllers


def test_gains_that_fault_are_not_written(motor):
    report = tune(motor, *QUICK, "--set", "axes.angle.watch.max_speed=0.01", status=1)
    assert "still fault" in report["errors"][0]
    assert not Path("motor-tuned.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "mine.yaml"], "already exists"),
        (["--keep", "kpp"], "did you mean 'kp'"),
        (["--activity", "dept=1"], "did you mean 'depth'"),
        (["--activity", "depth=low"], "a number above zero"),
        (["--gain-margin", "nan"], "from 1 to 10"),
        (["--activity-of", "pdi"], "no such controller"),
        (["--driver", "ardusub"], "does not model its link"),
        (["--set", "controllers.m={depth: {type: manual}}", "--controller", "m"], "no gains"),
    ],
)
def test_bad_requests_are_refused_before_any_work(arguments, message):
    Path("mine.yaml").write_text("mine")
    with pytest.raises(InputError, match=message):
        tune("rov", *arguments)
    assert Path("mine.yaml").read_text() == "mine"
